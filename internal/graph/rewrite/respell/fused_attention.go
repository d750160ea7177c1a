package respell

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// projectingAttention has its own weights, and one cache of [2, batch, heads, sequence, head size].
func projectingAttention(w Writer, n *ir.Node) []emit.Tensor {
	const weights, bias, mask, past, scoreBias = 1, 2, 3, 4, 5
	x, matrix := w.Tensor(n.Input(0)), w.Tensor(n.Input(weights))
	if n.Int("do_rotary", 0) != 0 || n.Int("past_present_share_buffer", 0) != 0 || len(matrix.Dims) != 2 {
		return nil
	}
	widths, err := attr.Filled(n, "qkv_hidden_sizes", 3, matrix.Dims[1]/3)
	if err != nil || slices.Min(widths) <= 0 || widths[0]+widths[1]+widths[2] != matrix.Dims[1] {
		return nil
	}
	var qkv, cache [3]emit.Tensor
	var start int64
	for i, width := range widths {
		qkv[i] = w.Op("MatMul", w.Names(x, w.part(matrix, 1, start, width)), dims.With(x.Dims, 2, width))
		start += width
	}
	if v := n.Input(past); w.isSized(v) && len(w.Dims(v)) == 5 {
		shape := w.Dims(v)[1:]
		both := w.Tensor(v).Reshape(dims.With(shape, 0, 2*shape[0])...)
		cache[1], cache[2] = w.part(both, 0, 0, shape[0]), w.part(both, 0, shape[0], shape[0])
	}
	results := w.attend(n, w.heads(n, qkv, cache, n.Input(bias)), n.Input(mask), n.Input(scoreBias))
	if results == nil || !slices.Equal(results[1].Dims, results[2].Dims) {
		return results[:min(len(results), 1)]
	}
	return []emit.Tensor{results[0], w.Concat(0, results[1:]...)}
}

func multiHeadAttention(w Writer, n *ir.Node) []emit.Tensor {
	const bias, mask, scoreBias, pastKey, filled = 3, 4, 5, 6, 8
	// ONNX Runtime ignores a past that has no present, and lays a causal mask over other tokens' keys in its own way.
	dropsPast := w.isSized(n.Input(pastKey)) && (n.Output(1) == ir.None || n.Output(2) == ir.None)
	isCross := !slices.Equal(w.Dims(n.Input(0)), w.Dims(n.Input(1)))
	if n.Input(filled) != ir.None || dropsPast || isCross && n.Int("unidirectional", 0) != 0 {
		return nil
	}
	var cache [3]emit.Tensor
	if w.isSized(n.Input(pastKey)) && w.isSized(n.Input(pastKey+1)) {
		cache[1], cache[2] = w.Tensor(n.Input(pastKey)), w.Tensor(n.Input(pastKey+1))
	}
	qkv := [3]emit.Tensor{w.Tensor(n.Input(0)), w.Tensor(n.Input(1)), w.Tensor(n.Input(2))}
	return w.attend(n, w.heads(n, qkv, cache, n.Input(bias)), n.Input(mask), n.Input(scoreBias))
}

// attend gives the result, and the keys and values with their past. The mask and scoreBias may be omitted.
func (w Writer) attend(n *ir.Node, heads []emit.Tensor, mask, scoreBias ir.ValueID) []emit.Tensor {
	if heads == nil {
		return nil
	}
	q, k, v, t := heads[0], heads[1], heads[2], w.typeOf(n.Output(0))
	scores := w.Op("MatMul", w.Names(q, w.Transpose(k, 0, 1, 3, 2)), dims.With(q.Dims, 3, k.Dims[2]))
	scores = w.times(scores, t, cmp.Or(floatAttribute(n, "scale", 0), 1/math.Sqrt(float64(q.Dims[3]))))
	scores, ok := w.masked(n, w.plus(scores, scoreBias), mask)
	if !ok {
		return nil
	}
	weights := w.Op("Softmax", w.Names(scores), scores.Dims, rewrite.Attr("axis", 3))
	mixed := w.Op("MatMul", w.Names(weights, v), dims.With(q.Dims, 3, v.Dims[3]))
	return []emit.Tensor{w.Transpose(mixed, 0, 2, 1, 3), k, v}
}

// heads gives the query, the keys and the values as [batch, heads, sequence, head size], each after its cache if it has
// one. The bias, which may be omitted, is for the three side by side. The result is nil for operands of another form.
func (w Writer) heads(n *ir.Node, qkv, cache [3]emit.Tensor, bias ir.ValueID) (heads []emit.Tensor) {
	count, start := n.Int("num_heads", 0), int64(0)
	for i, x := range qkv {
		if len(x.Dims) != 3 || count <= 0 || x.Dims[2]%count != 0 {
			return nil
		}
		if bias != ir.None {
			if len(w.Dims(bias)) != 1 || w.Dims(bias)[0] < start+x.Dims[2] {
				return nil
			}
			x = w.each("Add", x, w.part(w.Tensor(bias), 0, start, x.Dims[2]))
			start += x.Dims[2]
		}
		x = w.Ordered(w.Transpose(x.Reshape(x.Dims[0], x.Dims[1], count, x.Dims[2]/count), 0, 2, 1, 3))
		if len(cache[i].Dims) == 4 {
			x = w.Concat(2, cache[i], x)
		}
		heads = append(heads, x)
	}
	return heads
}

// masked adds the padding mask, which is one length for each sample or a flag for each key, and the causal one.
func (w Writer) masked(n *ir.Node, scores emit.Tensor, mask ir.ValueID) (emit.Tensor, bool) {
	batch, queries, keys := scores.Dims[0], scores.Dims[2], scores.Dims[3]
	isCausal := n.Int("unidirectional", 0) != 0 && queries > 1
	if mask == ir.None && !isCausal {
		return scores, true
	}
	if keys > rewrite.MaxConstant/4 { // their positions would not fit in a constant
		return scores, false
	}
	t := w.typeOf(n.Output(0))
	key, added := w.int32s([]int64{keys}, 0), w.scalar(t, 0)
	if mask != ir.None {
		var isOpen emit.Tensor
		switch given := w.Tensor(mask); {
		case slices.Equal(given.Dims, []int64{batch}):
			isOpen = w.each("Less", key, given.Reshape(batch, 1, 1, 1))
		case slices.Equal(given.Dims, []int64{batch, keys}), slices.Equal(given.Dims, []int64{batch, queries, keys}):
			isOpen = w.each("Greater", given.Reshape(batch, 1, dims.Count(given.Dims)/batch/keys, keys), w.int32s(nil, 0))
		default:
			return scores, false
		}
		added = w.each("Where", isOpen, added, w.scalar(t, max(floatAttribute(n, "mask_filter_value", -10000), lowest(t))))
	}
	if isCausal {
		isAhead := w.each("Greater", key, w.int32s([]int64{queries, 1}, keys-queries))
		added = w.each("Where", isAhead, w.scalar(t, lowest(t)), added)
	}
	return w.each("Add", scores, added), true
}

// int32s stores a tensor that counts up from first.
func (w Writer) int32s(shape []int64, first int64) emit.Tensor {
	values := lists.Range(first, first+dims.Count(shape))
	return emit.Named(w.Editor.AddWeight("positions", rewrite.IntTensor(dtype.Int32, shape, values)), shape)
}
