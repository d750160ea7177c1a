package tile

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// A step whose results only later segments read leaves the axis open, so a proof branches there. These bound the work.
const (
	mostProofs       = 32
	largestBranching = 1024 // values in a proof
)

// Prover works back from the end of a segment, keeping every way to slice it.
type Prover struct {
	tiler    *Tiler
	position int
	open     []*Proof
}

// Prove starts at the position to. With feedConstants, a constant that varies along the axis becomes a sliced input.
func (t *Tiler) Prove(to int, feedConstants bool) *Prover {
	prover := &Prover{tiler: t, position: to}
	if to < t.timeline.Len() || len(t.timeline.StaticOutputs) == 0 { // a constant output has no slices to join
		prover.open = []*Proof{{
			tiler: t, to: to, feedConstants: feedConstants,
			needs: map[ir.ValueID]need{}, spelled: map[ir.NodeID]*model.Lengths{},
		}}
	}
	return prover
}

// BackTo extends the open proofs as far as the position from. Those that do not get there are dropped.
func (p *Prover) BackTo(from int) {
	for p.position > from && len(p.open) > 0 {
		p.position--
		p.extendOver(p.tiler.timeline.Steps[p.position])
	}
}

// Position is that of the last step that was tried. If no proof is open, it is the step that ended the last ones.
func (p *Prover) Position() int { return p.position }

func (p *Prover) extendOver(id ir.NodeID) {
	var extended []*Proof
	for _, proof := range p.open {
		ways := proof.waysThrough(id)
		if len(proof.needs) > largestBranching {
			ways = ways[:min(len(ways), 1)]
		}
		for _, way := range ways {
			branch := proof
			if len(ways) > 1 {
				branch = proof.clone()
			}
			if branch.extend(visit{id, way}) {
				extended = append(extended, branch)
			}
		}
	}
	if len(extended) > mostProofs {
		slices.SortStableFunc(extended, p.byPromise)
		extended = extended[:mostProofs]
	}
	p.open = extended
}

// byPromise puts the proofs first that are likeliest to go on, or to allow many runs.
func (p *Prover) byPromise(a, b *Proof) int {
	longer := cmp.Compare(b.current.commonLength, a.current.commonLength)
	if !p.tiler.windows {
		return longer
	}
	return cmp.Or(cmp.Compare(a.mismatches(), b.mismatches()), longer)
}

// mismatches counts how often one output of the segment is sliced along another axis, or another length, than the
// next. A proof that takes the height of one output and the width of another ends where their branches meet.
func (p *Proof) mismatches() int {
	count := 0
	var previous slicedValue
	for _, v := range p.sliced {
		if !v.isOutput {
			continue
		}
		if v.axis != previous.axis {
			count++
		}
		if v.length != previous.length {
			count++
		}
		previous = v
	}
	return count
}

// Open lists the proofs that got as far as the last BackTo.
func (p *Prover) Open() []*Proof { return p.open }
