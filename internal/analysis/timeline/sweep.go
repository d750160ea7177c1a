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
	run := func(id ir.NodeID) {
		for _, m := range meters {
			if floor && t.shared[id] {
				m.Assume(id)
			} else {
				m.Run(id)
			}
		}
	}
	return func(yield func(int) bool) {
		t.epoch++
		for _, m := range meters {
			m.Reset(nil)
		}
		for p := from; p < t.Len(); p++ {
			t.attach(t.Step(p).Reads, nil, run)
			run(t.Steps[p])
			for _, m := range meters {
				t.pinWhatLaterStepsNeed(p, m)
			}
			if p+1 == t.Len() {
				t.attach(t.StaticOutputs, nil, run)
				for _, m := range meters {
					for _, v := range t.StaticOutputs {
						m.Pin(v)
					}
				}
			}
			if !yield(p + 1) {
				return
			}
		}
	}
}

func (t *Timeline) pinWhatLaterStepsNeed(p int, m *meter.Meter) {
	n := t.Step(p)
	for _, v := range n.Outputs {
		if v != ir.None && t.Leaves(v, p+1) {
			m.Pin(v)
		}
	}
	for _, v := range n.Reads {
		if t.attachedBy[v] != ir.None {
			v = t.Model.Carrier(v)
		}
		if !t.Leaves(v, p+1) {
			m.Unpin(v)
		}
	}
}
