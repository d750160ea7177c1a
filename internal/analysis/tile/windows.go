package tile

import (
	"math/bits"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// windows is a number of windows along a direction, spread evenly.
type windows struct {
	*direction
	count   int64
	lacking []int64 // by branch
}

func (d *direction) divide(count int64) *windows {
	return &windows{direction: d, count: count, lacking: lists.Map(d.branches, func(b branch) int64 { return b.lacking(count) })}
}

func (w *windows) Count() int64                        { return w.count }
func (w *windows) Lengths(id ir.NodeID) *model.Lengths { return w.proof.spelled[id] }

func (w *windows) Window(v ir.ValueID) (axis int, length int64, sliced bool) {
	i, sliced := w.indexOf(v)
	if !sliced {
		return 0, 0, false
	}
	return w.sliced[i].axis, w.sliced[i].length - w.lacking[w.strides.branch[i]]*w.strides.of[i], true
}

// Places passes from one window to the next in the middle of what is right in both.
func (w *windows) Places(v ir.ValueID) (starts []int64, keep [][2]int64) {
	i, _ := w.indexOf(v)
	_, length, _ := w.Window(v)
	for k := range w.count {
		starts = append(starts, share(w.lacking[w.strides.branch[i]], k, w.count-1)*w.strides.of[i])
	}
	covered := int64(0)
	for k, start := range starts {
		end := start + length
		if k+1 < len(starts) {
			end = (end - w.halos[i].after + starts[k+1] + w.halos[i].before) / 2
		}
		keep = append(keep, [2]int64{covered - start, end - start})
		covered = end
	}
	return starts, keep
}

// share is total * part / parts, rounded down, without overflow. part is at most parts.
func share(total, part, parts int64) int64 {
	high, low := bits.Mul64(uint64(total), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(parts))
	return int64(quotient)
}
