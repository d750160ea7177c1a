package respell

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// layerNormOpset brought LayerNormalization into the standard. ONNX Runtime writes it into older models too.
const layerNormOpset = 17

// norm is a LayerNorm, or an RMSNorm if it is not centred, over the axes from one on.
type norm struct {
	axis       int64
	epsilon    float64
	centred    bool
	gain, bias ir.ValueID
}

func plainNorm(w Writer, n *ir.Node) []emit.Tensor {
	x, axis, centred := w.Tensor(n.Input(0)), n.Int("axis", -1), n.Op == "LayerNormalization"
	if centred && w.Model.Opset() >= layerNormOpset || !dims.HasAxis(axis, len(x.Dims)) || w.typeOf(n.Input(0)) != w.typeOf(n.Input(1)) {
		return nil
	}
	return []emit.Tensor{w.normalised(x, norm{axis, floatAttribute(n, "epsilon", 1e-5), centred, n.Input(1), n.Input(2)})}
}

func skipNorm(w Writer, n *ir.Node) []emit.Tensor {
	form, inputBias := norm{-1, floatAttribute(n, "epsilon", 1e-12), true, n.Input(2), n.Input(3)}, n.Input(4)
	if n.Op == "SkipSimplifiedLayerNormalization" {
		form.centred, form.bias, inputBias = false, ir.None, n.Input(3)
	}
	sum := w.plus(w.plus(w.Tensor(n.Input(0)), inputBias), n.Input(1))
	return []emit.Tensor{0: w.normalised(sum, form), 3: sum}
}

func embedNorm(w Writer, n *ir.Node) []emit.Tensor {
	const ids, segmentIDs, words, positions, segments, gain, bias, mask, positionIDs = 0, 1, 2, 3, 4, 5, 6, 7, 8
	shape, places := w.Dims(n.Output(0)), w.Dims(n.Input(positions))
	if len(places) != 2 || w.isSized(n.Input(segmentIDs)) != w.isSized(n.Input(segments)) {
		return nil
	}
	lookUp := func(table, indices int) emit.Tensor {
		return w.Op("Gather", []string{w.NameOf(n.Input(table)), w.NameOf(n.Input(indices))}, slices.Concat(w.Dims(n.Input(indices)), shape[2:]))
	}
	sum := lookUp(words, ids)
	switch {
	case w.isSized(n.Input(positionIDs)):
		sum = w.each("Add", sum, lookUp(positions, positionIDs))
	case shape[1] <= places[0]:
		sum = w.each("Add", sum, w.part(w.Tensor(n.Input(positions)), 0, 0, shape[1]))
	default:
		return nil
	}
	if w.isSized(n.Input(segments)) {
		sum = w.each("Add", sum, lookUp(segments, segmentIDs))
	}
	var lengths emit.Tensor
	if w.isSized(n.Input(mask)) && len(w.Dims(n.Input(mask))) == 2 {
		isToken := w.each("Equal", w.Tensor(n.Input(mask)), w.int32s(nil, 1))
		lengths = w.reduce("ReduceSum", w.cast(isToken, dtype.Bool, dtype.Int32), []int{1})
	}
	form := norm{-1, floatAttribute(n, "epsilon", 1e-12), true, n.Input(gain), n.Input(bias)}
	return []emit.Tensor{w.normalised(sum, form), lengths, sum}
}

func (w Writer) normalised(x emit.Tensor, form norm) emit.Tensor {
	if form.centred && w.Model.Opset() >= layerNormOpset {
		operands := w.Names(x, w.Tensor(form.gain))
		if form.bias != ir.None {
			operands = append(operands, w.NameOf(form.bias))
		}
		return w.Op("LayerNormalization", operands, x.Dims, rewrite.Attr("axis", form.axis), rewrite.Attr("epsilon", form.epsilon))
	}
	own, wide := w.typeOf(form.gain), w.typeOf(form.gain)
	if own == dtype.Float16 { // the fused operator squares in float32 too
		wide = dtype.Float32
	}
	x = w.cast(x, own, wide)
	axes := dims.AxesFrom(dims.Axis(form.axis, len(x.Dims)), len(x.Dims))
	if form.centred {
		x = w.each("Sub", x, w.reduce("ReduceMean", x, axes))
	}
	variance := w.reduce("ReduceMean", w.each("Pow", x, w.scalar(wide, 2)), axes)
	x = w.each("Div", x, w.each("Sqrt", w.each("Add", variance, w.scalar(wide, form.epsilon))))
	return w.plus(w.each("Mul", w.cast(x, wide, own), w.Tensor(form.gain)), form.bias)
}
