package timeline

import (
	"iter"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Sweep grows a segment from a position, step by step, and yields each end while the meters describe the segment
// that stops there. Their figures never fall.
//
// They are the figures of the Part, except that an integer tensor whose DequantizeLinear has several readers stays
// counted until the last of them, as it must be while a cut between them is still possible.
func (t *Timeline) Sweep(from int, meters ...*meter.Meter) iter.Seq[int] {
	return t.sweep(from, false, meters)
}

// SweepFloor is like Sweep, but its figures are also at most those of any segment that contains the one described.
// Sweep's may not be: a constant that several steps share is computed at another moment in a longer segment.
func (t *Timeline) SweepFloor(from int, meters ...*meter.Meter) iter.Seq[int] {
	return t.sweep(from, true, meters)
}

// FloorIsExact reports whether SweepFloor and Sweep always agree.
func (t *Timeline) FloorIsExact() bool { return !t.hasShared }

func (t *Timeline) sweep(from int, floor bool, meters []*meter.Meter) iter.Seq[int] {
	return func(yield func(int) bool) {
		segment := t.startMetering(from, floor, meters)
		for p := from; p < t.Len(); p++ {
			segment.step(p)
			for _, m := range meters {
				t.pinWhatLaterStepsNeed(p, m)
			}
			if p+1 == t.Len() {
				segment.returnStaticOutputs()
			}
			if !yield(p + 1) {
				return
			}
		}
	}
}

// Measure is m.Part(t.Part(s)), but does not walk a long chain of constants again for each span that needs it.
func (t *Timeline) Measure(s Span, m *meter.Meter) meter.Usage {
	if s.Tiling != nil || len(s.Fed)+len(s.Exports) > 0 {
		return m.Part(t.Part(s))
	}
	segment := t.startMetering(s.From, false, []*meter.Meter{m})
	for p := s.From; p < s.To; p++ {
		segment.step(p)
	}
	if s.To == t.Len() {
		segment.returnStaticOutputs()
	}
	for p := s.From; p < s.To; p++ {
		t.pinResults(p, s.To, m)
	}
	return m.Usage()
}

// metering passes the nodes of an untiled segment to some meters.
type metering struct {
	*Timeline
	from   int
	floor  bool // nodes that several steps share are only assumed to have run
	meters []*meter.Meter
}

func (t *Timeline) startMetering(from int, floor bool, meters []*meter.Meter) *metering {
	if t.trees == nil {
		t.trees = findTrees(t)
	}
	t.epoch++
	for _, m := range meters {
		m.Reset(nil)
	}
	return &metering{Timeline: t, from: from, floor: floor, meters: meters}
}

func (r *metering) step(p int) {
	r.attach(r.Step(p).Reads, nil, r.node, r.wholeTree)
	r.node(r.Steps[p])
}

func (r *metering) returnStaticOutputs() {
	r.attach(r.StaticOutputs, nil, r.node, r.wholeTree)
	for _, m := range r.meters {
		for _, v := range r.StaticOutputs {
			m.Pin(v)
		}
	}
}

func (r *metering) node(id ir.NodeID) {
	for _, m := range r.meters {
		if r.floor && r.shared[id] {
			m.Assume(id)
		} else {
			m.Run(id)
		}
	}
}

// wholeTree counts root and the nodes behind it at once, if that gives the same figures as counting each.
func (r *metering) wholeTree(root ir.NodeID) bool {
	tree, isAssumed := r.trees[root], r.floor && r.shared[root]
	if tree.nodes < smallestTree || int(tree.lastLeak) >= r.from || r.floor && tree.hasShared && !isAssumed {
		return false
	}
	for _, m := range r.meters {
		if !m.Summarizes(root) {
			return false
		}
	}
	for _, m := range r.meters {
		if isAssumed {
			m.AssumeTree(root)
		} else {
			m.RunTree(root)
		}
	}
	return true
}

// pinResults pins what the step at p makes for the steps from end on, or for the model's caller.
func (t *Timeline) pinResults(p, end int, m *meter.Meter) {
	for _, v := range t.Step(p).Outputs {
		if v != ir.None && t.Leaves(v, end) {
			m.Pin(v)
		}
	}
}

func (t *Timeline) pinWhatLaterStepsNeed(p int, m *meter.Meter) {
	t.pinResults(p, p+1, m)
	for _, v := range t.Step(p).Reads {
		if t.attachedBy[v] != ir.None {
			v = t.Model.Carrier(v)
		}
		if !t.Leaves(v, p+1) {
			m.Unpin(v)
		}
	}
}
