package respell

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// longestSequence is how many tensors a sequence may hold, if each is to become a node.
const longestSequence = 1024

// item writes a tensor of a sequence, when it is wanted. It may keep an axis of length 1 that the sequence drops.
type item func() emit.Tensor

// Sequence writes what is read from a sequence, such as that of PyTorch's chunk and unbind, with Slice and Concat.
func Sequence(w Writer, n *ir.Node) bool {
	if !n.IsOp("SequenceAt") && !n.IsOp("ConcatFromSequence") {
		return false
	}
	items, ok := w.items(n.Input(0), longestSequence)
	if !ok || len(items) == 0 {
		return false
	}
	if n.IsOp("SequenceAt") {
		position, ok := w.position(n.Input(1), len(items))
		if !ok || position == len(items) {
			return false
		}
		w.Define(n.Output(0), items[position]())
		return true
	}
	shape := w.Dims(n.Output(0))
	axis := dims.Axis(n.Int("axis", 0), len(shape))
	parts := lists.Map(items, func(take item) emit.Tensor {
		part := take()
		length := dims.Count(part.Dims) / dims.Count(dims.Without(shape, axis))
		return part.Reshape(dims.With(shape, axis, length)...)
	})
	w.Define(n.Output(0), w.Concat(axis, parts...))
	return true
}

// position reads a constant place in a sequence, which may be its end.
func (w Writer) position(v ir.ValueID, length int) (int, bool) {
	values, ok := w.Editor.Ints(v)
	if !ok || len(values) != 1 {
		return 0, false
	}
	return dims.Axis(values[0], length), dims.HasAxis(values[0], length) || values[0] == int64(length)
}

// items lists what a sequence holds, if at most so many nodes make it.
func (w Writer) items(sequence ir.ValueID, nodes int) (items []item, ok bool) {
	n := w.Model.Graph.Producer(sequence)
	switch {
	case n == nil || nodes == 0:
		return nil, false
	case n.IsOp("SplitToSequence"):
		return w.splitItems(n)
	case n.IsOp("SequenceConstruct"):
		return w.inserted(nil, 0, n.Inputs...)
	case !n.IsOp("SequenceInsert"):
		return nil, n.IsOp("SequenceEmpty")
	}
	items, ok = w.items(n.Input(0), nodes-1)
	position := len(items)
	if ok && n.Input(2) != ir.None {
		position, ok = w.position(n.Input(2), len(items))
	}
	if !ok {
		return nil, false
	}
	return w.inserted(items, position, n.Input(1))
}

func (w Writer) inserted(items []item, position int, values ...ir.ValueID) ([]item, bool) {
	for i, v := range values {
		items = slices.Insert(items, position+i, func() emit.Tensor { return w.Tensor(v) })
	}
	return items, !slices.ContainsFunc(values, func(v ir.ValueID) bool { return !w.isSized(v) })
}

func (w Writer) splitItems(n *ir.Node) (items []item, ok bool) {
	lengths := []int64{1}
	if n.Input(1) != ir.None {
		lengths, _ = w.Editor.Ints(n.Input(1))
	}
	if len(lengths) == 0 || slices.Min(lengths) <= 0 || !w.isSized(n.Input(0)) || !dims.HasAxis(n.Int("axis", 0), len(w.Dims(n.Input(0)))) {
		return nil, false
	}
	x := w.Tensor(n.Input(0))
	axis := dims.Axis(n.Int("axis", 0), len(x.Dims))
	for end := int64(0); end < x.Dims[axis] && len(items) <= longestSequence; {
		start := end
		count := min(lengths[len(items)%len(lengths)], x.Dims[axis]-start) // one length serves for all parts
		items = append(items, func() emit.Tensor { return w.part(x, axis, start, count) })
		end += count
	}
	return items, len(items) <= longestSequence
}
