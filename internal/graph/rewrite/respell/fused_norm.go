package respell

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// layerNormOpset brought LayerNormalization into the standard. ONNX Runtime writes it into older models too.
const layerNormOpset = 17

// isCentred tells a LayerNorm from an RMSNorm.
func isCentred(n *ir.Node) bool {
	return !strings.Contains(n.Op, "Simplified") && n.Op != "RMSNormalization"
}

func plainNorm(w Writer, n *ir.Node) []emit.Tensor {
	x, isStandard := w.Tensor(n.Input(0)), isCentred(n) && w.Model.Opset() >= layerNormOpset
	if isStandard || !dims.HasAxis(n.Int("axis", -1), len(x.Dims)) || w.typeOf(n.Input(0)) != w.typeOf(n.Input(1)) {
		return nil
	}
	return []emit.Tensor{w.normalised(n, x, n.Input(1), n.Input(2), 1e-5)}
}

func skipNorm(w Writer, n *ir.Node) []emit.Tensor {
	bias, inputBias := n.Input(3), n.Input(4)
	if !isCentred(n) {
		bias, inputBias = ir.None, n.Input(3)
	}
	sum := w.plus(w.plus(w.Tensor(n.Input(0)), inputBias), n.Input(1))
	return []emit.Tensor{0: w.normalised(n, sum, n.Input(2), bias, 1e-12), 3: sum}
}

func embedNorm(w Writer, n *ir.Node) []emit.Tensor {
	const ids, segmentIDs, words, positions, segments, gain, bias, mask, positionIDs = 0, 1, 2, 3, 4, 5, 6, 7, 8
	shape, places, hasPositionIDs := w.Dims(n.Output(0)), w.Dims(n.Input(positions)), w.isSized(n.Input(positionIDs))
	if len(places) != 2 || shape[1] > places[0] && !hasPositionIDs || w.isSized(n.Input(segmentIDs)) != w.isSized(n.Input(segments)) {
		return nil
	}
	lookUp := func(table, indices int) emit.Tensor {
		return w.Op("Gather", []string{w.NameOf(n.Input(table)), w.NameOf(n.Input(indices))}, slices.Concat(w.Dims(n.Input(indices)), shape[2:]))
	}
	sum := lookUp(words, ids)
	if hasPositionIDs {
		sum = w.each("Add", sum, lookUp(positions, positionIDs))
	} else {
		sum = w.each("Add", sum, w.part(w.Tensor(n.Input(positions)), 0, 0, shape[1]))
	}
	if w.isSized(n.Input(segments)) {
		sum = w.each("Add", sum, lookUp(segments, segmentIDs))
	}
	var lengths emit.Tensor
	if w.isSized(n.Input(mask)) && len(w.Dims(n.Input(mask))) == 2 {
		isToken := w.each("Equal", w.Tensor(n.Input(mask)), w.int32s(nil, 1))
		lengths = w.reduce("ReduceSum", w.cast(isToken, dtype.Bool, dtype.Int32), []int{1})
	}
	return []emit.Tensor{w.normalised(n, sum, n.Input(gain), n.Input(bias), 1e-12), lengths, sum}
}

// normalised applies to x the norm that the attributes of n describe.
func (w Writer) normalised(n *ir.Node, x emit.Tensor, gain, bias ir.ValueID, defaultEpsilon float64) emit.Tensor {
	axis, epsilon := n.Int("axis", -1), floatAttribute(n, "epsilon", defaultEpsilon)
	if isCentred(n) && w.Model.Opset() >= layerNormOpset {
		operands := w.Names(x, w.Tensor(gain))
		if bias != ir.None {
			operands = append(operands, w.NameOf(bias))
		}
		return w.Op("LayerNormalization", operands, x.Dims, rewrite.Attr("axis", axis), rewrite.Attr("epsilon", epsilon))
	}
	own, wide := w.typeOf(gain), w.typeOf(gain)
	if own == dtype.Float16 { // the fused operator squares in float32 too
		wide = dtype.Float32
	}
	x = w.cast(x, own, wide)
	axes := dims.AxesFrom(dims.Axis(axis, len(x.Dims)), len(x.Dims))
	if isCentred(n) {
		x = w.each("Sub", x, w.reduce("ReduceMean", x, axes))
	}
	variance := w.reduce("ReduceMean", w.each("Pow", x, w.scalar(wide, 2)), axes)
	x = w.each("Div", x, w.each("Sqrt", w.each("Add", variance, w.scalar(wide, epsilon))))
	return w.plus(w.each("Mul", w.cast(x, wide, own), w.Tensor(gain)), bias)
}
