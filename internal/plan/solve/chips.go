package solve

import (
	"iter"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/plan/row"
)

// Chips is the hardware that a pipeline runs on.
type Chips struct {
	TOPS      []float64 // of each chip; the last serves all later ones
	LinkSpeed int64     // 0 if traffic takes no time
	FloatBits int       // 0 if floats travel as they are stored
}

// macsPerTOPS follows the vendors, who count a multiply-add as two operations.
const macsPerTOPS = 1e12 / 2

// Speed is the multiply-adds a second of the chip at an index.
func (c *Chips) Speed(chip int) float64 {
	return c.TOPS[min(max(chip, 0), len(c.TOPS)-1)] * macsPerTOPS
}

// Fastest is the highest Speed.
func (c *Chips) Fastest() float64 { return slices.Max(c.TOPS) * macsPerTOPS }

// LinkSeconds is the time that bytes take to or from a chip.
func (c *Chips) LinkSeconds(bytes int64) float64 {
	if c.LinkSpeed == 0 {
		return 0
	}
	return float64(bytes) / float64(c.LinkSpeed)
}

// BytesOnLink is the size of a tensor once its floats have the device's width.
func (c *Chips) BytesOnLink(t dtype.Type, stored int64) int64 {
	if c.FloatBits == 0 || !t.IsFloat() {
		return stored
	}
	return int64(float64(stored) * float64(c.FloatBits) / float64(t.Bits()))
}

// timing says how long the segments between some cuts take. The host's time is not known, and counts as none.
func (c *Chips) timing(r *row.Row, cuts []int) search.Timing {
	onHost := func(stretch int) bool { return r.Host[r.Timeline.Steps[cuts[stretch]]] }
	work := make([]int64, len(cuts))
	hostSegments := make([]int, len(cuts)) // before each cut; they take no place among the chips
	for i := range len(cuts) - 1 {
		work[i+1] = work[i]
		hostSegments[i+1] = hostSegments[i]
		if !onHost(i) {
			for _, id := range r.Timeline.Steps[cuts[i]:cuts[i+1]] {
				work[i+1] = op.Plus(work[i+1], r.Model.MACs(id, nil))
			}
		} else if i == 0 || !onHost(i-1) {
			hostSegments[i+1]++
		}
	}
	timing := search.Timing{
		Work:     work,
		Slowness: func(segment, from int) float64 { return c.Fastest() / c.Speed(segment-hostSegments[from]) },
		Traffic:  func(from int) iter.Seq2[int64, int64] { return c.traffic(r, cuts[from:]) },
	}
	if c.LinkSpeed > 0 {
		timing.Floor = c.trafficFloor(r, cuts)
	}
	return timing
}

// linkTime is the time that bytes take, in the multiply-adds that the fastest chip could do meanwhile.
func (c *Chips) linkTime(bytes int64) int64 {
	return search.Rounded(c.LinkSeconds(bytes) * c.Fastest())
}

// traffic yields the link's time for the segment from the first of some cuts to each of the others, and the
// part of it that a longer segment has too.
func (c *Chips) traffic(r *row.Row, cuts []int) iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		counts := c.LinkSpeed > 0 && !r.Host[r.Timeline.Steps[cuts[0]]]
		ends := c.endsFrom(r, cuts[0])
		for _, to := range cuts[1:] {
			if counts {
				ends.growTo(to)
			}
			if !yield(c.linkTime(ends.taken+ends.returned), c.linkTime(ends.taken+ends.final)) {
				return
			}
		}
	}
}

// trafficFloor rests on this: a segment takes all that its first stretch takes, and returns all that its last returns.
func (c *Chips) trafficFloor(r *row.Row, cuts []int) func(isFirst, isLast bool) int64 {
	// The least of each, by whether the stretch is the first, or the last, of the row.
	taken, returned := map[bool]int64{}, map[bool]int64{}
	lower := func(least map[bool]int64, atEnd bool, bytes int64) {
		if before, ok := least[atEnd]; !ok || bytes < before {
			least[atEnd] = bytes
		}
	}
	for i := range len(cuts) - 1 {
		if !r.Host[r.Timeline.Steps[cuts[i]]] {
			ends := c.endsFrom(r, cuts[i])
			ends.growTo(cuts[i+1])
			lower(taken, i == 0, ends.taken)
			lower(returned, i == len(cuts)-2, ends.returned)
		}
	}
	return func(isFirst, isLast bool) int64 { return c.linkTime(taken[isFirst] + returned[isLast]) }
}

// segmentEnds follows the inputs and outputs of a segment as it grows.
type segmentEnds struct {
	chips           *Chips
	steps           *timeline.Timeline
	from, to        int
	counted         map[ir.ValueID]bool
	taken, returned int64 // bytes on the link
	final           int64 // those of returned that are outputs of the model
}

func (c *Chips) endsFrom(r *row.Row, cut int) *segmentEnds {
	return &segmentEnds{chips: c, steps: r.Timeline, from: cut, to: cut, counted: map[ir.ValueID]bool{}}
}

func (e *segmentEnds) growTo(cut int) {
	m := e.steps.Model
	size := func(v ir.ValueID) int64 { return e.chips.BytesOnLink(m.Info(v).DType, m.Info(v).Bytes) }
	for ; e.to < cut; e.to++ {
		step := e.steps.Step(e.to)
		for _, read := range step.Reads {
			v := m.Carrier(read)
			producer := m.Value(v).Producer
			isInput := producer == ir.None || int(e.steps.Position[producer]) < e.from
			if isInput && !m.Static[v] && !e.counted[v] {
				e.counted[v] = true
				e.taken += size(v)
			} else if !isInput && e.counted[v] && !e.steps.Leaves(v, e.to+1) {
				delete(e.counted, v)
				e.returned -= size(v)
			}
		}
		for _, v := range step.Outputs {
			if v != ir.None && e.steps.Leaves(v, e.to+1) {
				e.counted[v] = true
				e.returned += size(v)
			}
			if v != ir.None && m.Value(v).IsOutput {
				e.final += size(v)
			}
		}
	}
}
