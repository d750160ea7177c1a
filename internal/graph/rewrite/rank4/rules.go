package rank4

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// rule lowers one operator.
type rule struct {
	lower     func(call) []emit.Tensor             // the results, each with the right elements in any shape
	constants []int                                // operands that must be known integers, if they are given
	accepts   func(*rewrite.Editor, *ir.Node) bool // nil accepts all
}

var rules = op.Rules[rule]{}.Add(op.Standard, map[string]rule{
	"Flatten Identity Reshape Squeeze Unsqueeze": {lower: lowerView},

	"Transpose": {lower: lowerTranspose},
	"Slice":     {lower: lowerSlice, constants: []int{1, 2, 3, 4}},
	"Split":     {lower: lowerSplit, accepts: namesEveryResult},
	"Concat":    {lower: lowerConcat},
	"Gather":    {lower: lowerGather},
	"Expand":    {lower: lowerExpand},
	"Tile":      {lower: lowerTile},
	"Pad":       {lower: lowerPad, constants: []int{1, 3}},
	"Trilu":     {lower: lowerTrilu},

	"GatherND":                       {lower: lowerGatherND, accepts: canListTuples},
	"ScatterND":                      {lower: lowerScatterND, accepts: canListTuples},
	"GatherElements ScatterElements": {lower: lowerByElement, accepts: indexesEveryRow},

	"CastLike":                        {lower: lowerCastLike},
	"QuantizeLinear DequantizeLinear": {lower: alongAxis(1), accepts: hasNoBlocks},

	"AveragePool LpPool MaxPool": {lower: lowerPool, accepts: poolsEachFrame},
	"Resize":                     {lower: lowerResize, accepts: resizesEachFrame},

	"MatMul": {lower: lowerMatMul},
	"Einsum": {lower: lowerEinsum, accepts: isPlainProduct},

	`ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
	 ReduceSumSquare`: {lower: lowerReduction, accepts: reducesSomething},
	"ArgMax ArgMin":                       {lower: alongAxis(0)},
	"LpNormalization TopK":                {lower: alongAxis(-1)},
	"Softmax LogSoftmax Hardmax":          {lower: lowerSoftmax},
	"CumSum":                              {lower: lowerCumSum, accepts: namesOneAxis},
	"LayerNormalization RMSNormalization": {lower: lowerLayerNorm, accepts: scalesWholeRows},

	`BatchNormalization GlobalAveragePool GlobalLpPool GlobalMaxPool GroupNormalization
	 InstanceNormalization`: {lower: lowerPerChannel, accepts: treatsPixelsAlike},
})

// ruleFor returns a rule whose lower is nil if there is none.
func ruleFor(m *model.Model, n *ir.Node) rule {
	if emit.IsElementwise(m, n) && !n.Is(op.View) {
		return rule{lower: lowerElementwise}
	}
	return rules[n.OpName()]
}

func canLower(e *rewrite.Editor, n *ir.Node) bool {
	m := e.Model()
	if m.Opset() < 7 || !emit.IsPlain(m, n) {
		return false
	}
	if n.Is(op.ReadsShape) {
		_, known := m.Shapes.Ints(n.Output(0))
		return known && (n.IsOp("Shape") || n.IsOp("Size"))
	}
	r := ruleFor(m, n)
	unknown := slices.ContainsFunc(r.constants, func(position int) bool {
		_, ok := attr.List(attr.With(n, e.Ints), "", position)
		return !ok
	})
	return r.lower != nil && !unknown && (r.accepts == nil || r.accepts(e, n))
}

func one(x emit.Tensor) []emit.Tensor { return []emit.Tensor{x} }
