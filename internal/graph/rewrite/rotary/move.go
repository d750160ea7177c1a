package rotary

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// move follows a node that only copies elements. It must leave the row axes alone.
func (t *tracer) move(n *ir.Node, rowAxes int) []formula {
	if n.IsOp("Expand") {
		return single(t.broadcast(n.Input(0), n.Output(0), rowAxes))
	}
	dims := t.dims(n.Input(0))
	if len(dims) <= rowAxes || !slices.Equal(dims[:rowAxes], t.dims(n.Output(0))[:rowAxes]) {
		return nil
	}
	x := row{t.formulas[n.Input(0)], dims[rowAxes:]}
	axis := emit.Axis(n.Int("axis", 0), len(dims)) - rowAxes
	switch {
	case n.IsOp("Slice"):
		return single(t.slice(n, x, rowAxes))
	case n.IsOp("Transpose"):
		return single(x.transpose(emit.Perm(n, len(dims)), rowAxes))
	case axis < 0:
		return nil
	case n.IsOp("Gather"):
		return single(t.gather(n, x, axis))
	case n.IsOp("Concat"):
		return single(t.concat(n, x, axis))
	case n.IsOp("Split"):
		var parts []formula
		var start int64
		for _, v := range n.Outputs {
			length := t.dims(v)[rowAxes+axis]
			parts = append(parts, x.take(axis, counting(start, 1, length)).formula)
			start += length
		}
		return parts
	}
	return nil
}

func single(f formula) []formula {
	if f == nil {
		return nil
	}
	return []formula{f}
}

func (t *tracer) slice(n *ir.Node, x row, rowAxes int) formula {
	ranges, ok := emit.Ranges(t.e, n)
	if !ok {
		return nil
	}
	for _, r := range ranges {
		if r.Axis < rowAxes {
			return nil
		}
		x = x.take(r.Axis-rowAxes, counting(r.Start, r.Step, r.Count))
	}
	return x.formula
}

func (t *tracer) gather(n *ir.Node, x row, axis int) formula {
	given, ok := t.e.Ints(n.Input(1))
	if !ok {
		return nil
	}
	indices := make([]int64, len(given))
	for i, index := range given {
		indices[i] = int64(emit.Axis(index, int(x.dims[axis])))
		if indices[i] < 0 || indices[i] >= x.dims[axis] {
			return nil
		}
	}
	return x.take(axis, indices).formula
}

func (t *tracer) concat(n *ir.Node, first row, axis int) formula {
	var joined formula
	blocks := int(emit.Count(first.dims[:axis]))
	for block := range blocks {
		for _, v := range n.Inputs {
			part := t.formulas[v]
			if part == nil {
				return nil
			}
			length := len(part) / blocks
			joined = append(joined, part[block*length:][:length]...)
		}
	}
	return joined
}

// row is a formula in the shape that its tensor has within one row.
type row struct {
	formula formula
	dims    []int64
}

// take picks positions along an axis.
func (x row) take(axis int, indices []int64) row {
	inner := emit.Count(x.dims[axis+1:])
	var taken formula
	for outer := range emit.Count(x.dims[:axis]) {
		for _, index := range indices {
			taken = append(taken, x.formula[(outer*x.dims[axis]+index)*inner:][:inner]...)
		}
	}
	return row{taken, emit.With(x.dims, axis, int64(len(indices)))}
}

func (x row) transpose(perm []int64, rowAxes int) formula {
	if !slices.Equal(perm[:rowAxes], counting(0, 1, int64(rowAxes))) {
		return nil
	}
	var within []int64
	for _, axis := range perm[rowAxes:] {
		within = append(within, axis-int64(rowAxes))
	}
	return x.formula.pick(places(emit.Permute(x.dims, within), emit.Permute(strides(x.dims), within)))
}

// broadcastPlaces gives, for each element of the shape to, the element of the shape from that it repeats.
func broadcastPlaces(from, to []int64) []int32 {
	steps := strides(from)
	for axis := range from {
		if from[axis] == 1 {
			steps[axis] = 0
		}
	}
	return places(to, steps)
}

// places walks a shape in order, and gives the offset of each element.
func places(dims, strides []int64) []int32 {
	offsets := []int32{0}
	for axis, length := range dims {
		next := make([]int32, 0, int64(len(offsets))*length)
		for _, offset := range offsets {
			for i := range length {
				next = append(next, offset+int32(i*strides[axis]))
			}
		}
		offsets = next
	}
	return offsets
}

func strides(dims []int64) []int64 {
	steps := make([]int64, len(dims))
	for axis := range dims {
		steps[axis] = emit.Count(dims[axis+1:])
	}
	return steps
}

func counting(start, step, count int64) []int64 {
	values := make([]int64, count)
	for i := range values {
		values[i] = start + int64(i)*step
	}
	return values
}
