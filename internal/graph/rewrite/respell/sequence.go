package respell

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// longestSequence is how many tensors a sequence may hold, if each is to become a node.
const longestSequence = 1024

// item is a tensor in a sequence: a range of the value whole, or all of it if the range is empty.
type item struct {
	whole ir.ValueID
	part  emit.Range
	dims  []int64
}

// Sequence writes what is read from a sequence, such as that of PyTorch's chunk and unbind, with Slice and Concat.
func Sequence(w Writer, n *ir.Node) bool {
	if !n.IsOp("SequenceAt") && !n.IsOp("ConcatFromSequence") {
		return false
	}
	items := w.items(n.Input(0))
	if len(items) == 0 {
		return false
	}
	if n.IsOp("SequenceAt") {
		position, ok := w.position(n.Input(1), len(items))
		if !ok || position == len(items) {
			return false
		}
		w.Define(n.Output(0), w.take(items[position]))
		return true
	}
	axis := dims.Axis(n.Int("axis", 0), len(w.Dims(n.Output(0))))
	parts := make([]emit.Tensor, len(items))
	for i, it := range items {
		parts[i] = w.take(it)
		if n.Int("new_axis", 0) != 0 {
			parts[i] = parts[i].Reshape(dims.Inserted(it.dims, axis, 1)...)
		}
	}
	w.Define(n.Output(0), w.Concat(axis, parts...))
	return true
}

func (w Writer) take(it item) emit.Tensor {
	if it.part.Count == 0 {
		return w.Tensor(it.whole)
	}
	return w.Slice(w.Tensor(it.whole), it.part).Reshape(it.dims...)
}

// position reads a constant place in a sequence, which may be its end.
func (w Writer) position(v ir.ValueID, length int) (int, bool) {
	values, ok := w.Editor.Ints(v)
	if !ok || len(values) != 1 {
		return 0, false
	}
	position := fromFront(values[0], int64(length))
	return int(position), 0 <= position && position <= int64(length)
}

// items lists what a sequence holds. It is nil if that is not known.
func (w Writer) items(sequence ir.ValueID) []item {
	var insertions []*ir.Node
	n := w.Model.Graph.Producer(sequence)
	for n != nil && n.IsOp("SequenceInsert") && len(insertions) < longestSequence {
		insertions = append(insertions, n)
		n = w.Model.Graph.Producer(n.Input(0))
	}
	items, ok := w.firstItems(n)
	for _, insertion := range slices.Backward(insertions) {
		position, placed := len(items), true
		if insertion.Input(2) != ir.None {
			position, placed = w.position(insertion.Input(2), len(items))
		}
		if !placed || !w.isSized(insertion.Input(1)) {
			return nil
		}
		items = slices.Insert(items, position, item{whole: insertion.Input(1), dims: w.Dims(insertion.Input(1))})
	}
	if !ok {
		return nil
	}
	return items
}

// firstItems reads a node that starts a sequence.
func (w Writer) firstItems(n *ir.Node) (items []item, ok bool) {
	switch {
	case n == nil || slices.ContainsFunc(n.Reads, func(v ir.ValueID) bool { return !w.isSized(v) }):
		return nil, false
	case n.IsOp("SplitToSequence") && n.Input(0) != ir.None:
		return w.splitItems(n)
	case n.IsOp("SequenceConstruct") && !slices.Contains(n.Inputs, ir.None):
		for _, v := range n.Inputs {
			items = append(items, item{whole: v, dims: w.Dims(v)})
		}
		return items, true
	}
	return nil, n.IsOp("SequenceEmpty")
}

func (w Writer) splitItems(n *ir.Node) (items []item, ok bool) {
	shape, lengths := w.Dims(n.Input(0)), []int64{1}
	if n.Input(1) != ir.None {
		lengths, _ = w.Editor.Ints(n.Input(1))
	}
	if len(lengths) == 0 || slices.Min(lengths) <= 0 || !dims.HasAxis(n.Int("axis", 0), len(shape)) {
		return nil, false
	}
	axis := dims.Axis(n.Int("axis", 0), len(shape))
	for start := int64(0); start < shape[axis]; {
		if len(items) == longestSequence {
			return nil, false
		}
		count := min(lengths[len(items)%len(lengths)], shape[axis]-start) // one length serves for all parts
		it := item{n.Input(0), emit.Range{Axis: axis, Start: start, Step: 1, Count: count}, dims.With(shape, axis, count)}
		if n.Input(1) == ir.None && n.Int("keepdims", 1) == 0 {
			it.dims = dims.Without(shape, axis)
		}
		items = append(items, it)
		start += count
	}
	return items, true
}
