package tile

import (
	"slices"
	"sort"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// sliceFamily is the Family of equal slices along the axis of one proof.
type sliceFamily struct {
	proof *Proof
	from  int
	part  *model.Part // made when first needed; its nodes do not depend on the number of runs
}

func (f *sliceFamily) Finest() Candidate { return f.candidateWith(f.proof.at(f.from).commonLength) }

// Quick gives the one candidate worth having, since equal slices do not overlap: that with the fewest runs.
func (f *sliceFamily) Quick(fits func(Candidate) bool) []Candidate {
	runs := f.proof.PossibleRuns(f.from)
	fewest := sort.Search(len(runs)-1, func(i int) bool { return fits(f.candidateWith(runs[i])) })
	return []Candidate{f.candidateWith(runs[fewest])}
}

func (f *sliceFamily) Thorough(fits func(Candidate) bool) []Candidate { return f.Quick(fits) }

func (f *sliceFamily) candidateWith(runs int64) Candidate {
	span := f.proof.Span(f.from, runs)
	if f.part == nil {
		f.part = f.proof.tiler.timeline.Part(span)
	}
	part := *f.part
	part.Tiling = span.Tiling
	return Candidate{Span: span, Part: &part, Repeated: f.proof.at(f.from).repeated}
}

// PossibleRuns lists the numbers of runs on equal slices that the span starting at from can have, from the fewest up.
func (p *Proof) PossibleRuns(from int) []int64 { return Divisors(p.at(from).commonLength) }

// Span is the span starting at from, in so many runs on equal slices.
func (p *Proof) Span(from int, runs int64) timeline.Span {
	return timeline.Span{
		From: from, To: p.to, Fed: p.fedFrom(from),
		Tiling: &model.Tiling{Divisions: []model.Division{equalSlices{p, runs}}},
	}
}

// equalSlices divides every value that a proof slices into the same number of slices.
type equalSlices struct {
	proof *Proof
	runs  int64
}

func (e equalSlices) Count() int64                        { return e.runs }
func (e equalSlices) Lengths(id ir.NodeID) *model.Lengths { return e.proof.spelled[id] }

func (e equalSlices) Window(v ir.ValueID) (axis int, length int64, sliced bool) {
	needed, known := e.proof.needs[v]
	if !known || needed.axis == whole {
		return 0, 0, false
	}
	return needed.axis, e.proof.sliced[needed.index].length / e.runs, true
}

func (e equalSlices) Places(v ir.ValueID) (starts []int64, keep [][2]int64) {
	_, length, _ := e.Window(v)
	for run := range e.runs {
		starts = append(starts, run*length)
		keep = append(keep, [2]int64{0, length})
	}
	return starts, keep
}

// Divisors lists the numbers of runs, from 2 up, that divide length.
func Divisors(length int64) []int64 {
	const mostTried = 1 << 20 // beyond it, only the cofactors of smaller divisors are found
	divisors := []int64{length}
	for d := int64(2); d <= min(length/d, mostTried); d++ {
		if length%d == 0 {
			divisors = append(divisors, d, length/d)
		}
	}
	slices.Sort(divisors)
	return slices.Compact(divisors)
}
