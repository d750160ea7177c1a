package rotary

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// move gives a result of a node that only copies elements. It must leave the row axes alone.
func (t *tracer) move(n *ir.Node, rowAxes, result int) formula {
	if n.IsOp("Expand") {
		return t.broadcast(n.Input(0), n.Output(0), rowAxes)
	}
	shape := t.shape(n.Input(0))
	if len(shape) <= rowAxes || !slices.Equal(shape[:rowAxes], t.shape(n.Output(0))[:rowAxes]) {
		return nil
	}
	x, view := t.formulas[n.Input(0)], strided.Dense(shape[rowAxes:])
	axis := dims.Axis(n.Int("axis", 0), len(shape)) - rowAxes
	switch {
	case n.IsOp("Slice"):
		return t.slice(n, x, view, rowAxes)
	case n.IsOp("Transpose"):
		perm := attr.Perm(n, len(shape))
		if !slices.Equal(perm[:rowAxes], lists.Range(0, int64(rowAxes))) {
			return nil
		}
		oneRow := strided.Dense(dims.Padded(view.Dims, len(shape)))
		return strided.Pick(x, oneRow.Transposed(perm))
	case axis < 0:
		return nil
	case n.IsOp("Gather"):
		return t.gather(n, x, view, axis)
	case n.IsOp("Concat"):
		parts := lists.Map(n.Inputs, func(v ir.ValueID) formula { return t.formulas[v] })
		return concat(parts, dims.Count(view.Dims[:axis]))
	case n.IsOp("Split"):
		length := func(v ir.ValueID) int64 { return t.shape(v)[rowAxes+axis] }
		start := lists.Sum(n.Outputs[:result], length)
		return strided.Pick(x, view.Slice(axis, start, start+length(n.Output(result))))
	}
	return nil
}

func (t *tracer) slice(n *ir.Node, x formula, view strided.View, rowAxes int) formula {
	ranges, ok := emit.Ranges(t.e, n)
	if !ok {
		return nil
	}
	for _, r := range ranges {
		if r.Axis < rowAxes {
			return nil
		}
		view = view.Stepped(r.Axis-rowAxes, r.Start, r.Step, r.Count)
	}
	return strided.Pick(x, view)
}

func (t *tracer) gather(n *ir.Node, x formula, view strided.View, axis int) formula {
	indices, _ := t.e.Ints(n.Input(1))
	length := int(view.Dims[axis])
	var parts []formula
	for _, index := range indices {
		if !dims.HasAxis(index, length) {
			return nil
		}
		start := int64(dims.Axis(index, length))
		parts = append(parts, strided.Pick(x, view.Slice(axis, start, start+1)))
	}
	return concat(parts, dims.Count(view.Dims[:axis]))
}

// concat joins formulas along an axis, before which there are so many positions. It is nil if one of them is.
func concat(parts []formula, positions int64) formula {
	var joined formula
	for position := range positions {
		for _, part := range parts {
			if part == nil {
				return nil
			}
			length := int64(len(part)) / positions
			joined = append(joined, part[position*length:][:length]...)
		}
	}
	return joined
}
