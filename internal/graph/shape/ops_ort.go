package shape

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// ortDefaultOps are what ONNX Runtime adds to the standard domain.
var ortDefaultOps = family{
	"SimplifiedLayerNormalization": {infer: typedAs(1, layerNorm)},
	"MemcpyFromHost MemcpyToHost":  {infer: identity},
	"EfficientNMS_TRT":             {infer: efficientNMS},
}

// ortOps are the com.microsoft domain, apart from attention.
var ortOps = family{
	"GatedAdd GatedRMSNorm MRotaryEmbedding ScaledSiLU":    {infer: same},
	"BiasAdd BiasGelu BiasSoftmax FastGelu Gelu QuickGelu": {infer: same},
	"GroupNorm Inverse MoE QMoE RotaryEmbedding Trilu":     {infer: same},

	"BiasSplitGelu":             {infer: halved},
	"SwiGLU":                    {infer: gatedHalves},
	"BiasDropout":               {infer: func(c *call) { dropout(c); c.setType(1, dtype.Bool) }},
	"ComplexMul ComplexMulConj": {infer: broadcastAll},
	"GemmaRotaryEmbedding":      {infer: like(1, 3)},
	"NGramRepeatBlock":          {infer: like(1)},

	"SkipGroupNorm": {infer: like(0, 0)},
	"SkipLayerNormalization SkipSimplifiedLayerNormalization": {infer: skipLayerNorm},
	"EmbedLayerNormalization":                                 {infer: embedLayerNorm(2)},
	"QEmbedLayerNormalization":                                {infer: embedLayerNorm(8)},

	"FusedMatMul FusedMatMulActivation TransposeMatMul": {infer: fusedMatMul},
	"DynamicQuantizeMatMul GemmFastGelu":                {infer: matMul(1)},

	"MatMulIntegerToFloat": {infer: typedAs(2, matMul(1))},
	"MatMulInteger16":      {infer: typed(dtype.Int32, matMul(1))},
	"MatMulNBits":          {infer: func(c *call) { c.set(0, withLast(c.atLeast(0, 1), c.positive("N"))...) }},
	"MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight": {infer: matMulByRows},

	"MatMulBnb4": {infer: matMulBnb4},
	"FusedGemm":  {infer: gemm(1)},
	"GemmFloat8": {infer: func(c *call) { gemm(1)(c); c.setType(0, c.attrType("dtype", dtype.Float32)) }},
	"QGemm":      {infer: func(c *call) { gemm(3)(c); c.setType(0, cmp.Or(c.typeOf(8), dtype.Float32)) }},
	"CDist":      {infer: func(c *call) { c.set(0, c.ranked(0, 2)[0], c.ranked(1, 2)[0]) }},

	"FusedConv NhwcFusedConv":      {infer: conv(1)},
	"NhwcConv":                     {infer: nhwcConv},
	"NhwcMaxPool MaxpoolWithMask":  {infer: pool},
	"ConvTransposeWithDynamicPads": {infer: func(c *call) { convTranspose(c, c.list("pads", 2)) }},
	"GridSample":                   {infer: gridSample},
	"CropAndResize":                {infer: func(c *call) { c.setImage(c.ranked(1, 2)[0], c.ranked(0, 4)[1], c.shapeIn(3)) }},

	"QuantizeLinear":   {infer: quantize},
	"DequantizeLinear": {infer: typedAs(1, same)},

	"QLinearLeakyRelu QLinearSigmoid QLinearSoftmax": {infer: same},
	"QLinearAdd QLinearMul":                          {infer: broadcastOf(0, 3)},

	"QLinearWhere":             {infer: typedAs(1, broadcastOf(0, 1, 4))},
	"QLinearConcat":            {infer: typedAs(1, qLinearConcat)},
	"QLinearConv":              {infer: typedAs(7, conv(3))},
	"QLinearAveragePool":       {infer: pool},
	"QLinearGlobalAveragePool": {infer: globalPool},
	"QLinearReduceMean":        {infer: reduceByAttribute},
	"ReduceSumInteger":         {infer: reduceSumInteger},
	"MulInteger":               {infer: typed(dtype.Int32, broadcastOf(0, 2))},
	"GatherBlockQuantized":     {infer: typedAs(2, gatherBlockQuantized)},

	"DynamicQuantizeLSTM": {infer: recurrent},

	"ExpandDims":     {infer: func(c *call) { c.set(0, dims.Inserted(c.dims(0), c.axis(c.int(1), c.rank(0)+1), 1)...) }},
	"GatherND":       {infer: gatherND},
	"Pad":            {infer: pad},
	"Range":          {infer: arange},
	"TorchEmbedding": {infer: gather},
	"UnfoldTensor":   {infer: unfold},
	"MurmurHash3":    {infer: murmurHash},

	"Unique":                       {infer: dataDependent(dtype.Float32, dtype.Int64, dtype.Int64)},
	"Tokenizer":                    {infer: dataDependent(dtype.String)},
	"DynamicTimeWarping":           {infer: dataDependent(dtype.Int32)},
	"GreedySearch Sampling":        {infer: dataDependent(dtype.Int32, dtype.Float32)},
	"BeamSearch WhisperBeamSearch": {infer: dataDependent(dtype.Int32, dtype.Float32, dtype.Float32)},
}

// nchwcOps are the blocked layout that ONNX Runtime's highest optimisation level writes for x86. The tensors keep
// the shape [batch, channel, ...], with the channels padded to whole blocks.
var nchwcOps = family{
	"Conv":                            {infer: conv(1)},
	"AveragePool MaxPool":             {infer: pool},
	"GlobalAveragePool GlobalMaxPool": {infer: globalPool},
	"ReorderInput":                    {infer: reorderInput},
	"ReorderOutput":                   {infer: func(c *call) { x := c.atLeast(0, 3); c.setImage(x[0], c.positive("channels"), x[2:]) }},
	"Upsample":                        {infer: func(c *call) { c.set(0, repeated(c, c.attrInts("scales"))...) }},
}

func broadcastOf(operands ...int) rule {
	return func(c *call) {
		var dims []int64
		for _, operand := range operands {
			dims = c.broadcast(dims, c.dims(operand))
		}
		c.set(0, dims...)
	}
}

func efficientNMS(c *call) {
	batch, boxes := c.atLeast(0, 1)[0], c.positive("max_output_boxes")
	c.setTyped(0, dtype.Int32, batch, 1)
	c.set(1, batch, boxes, 4)
	c.set(2, batch, boxes)
	c.setTyped(3, dtype.Int32, batch, boxes)
}

func skipLayerNorm(c *call) {
	x := c.atLeast(0, 1)
	c.set(0, x...)
	c.setTyped(1, dtype.Float32, withLast(x, 1)...)
	c.setTyped(2, dtype.Float32, withLast(x, 1)...)
	c.set(3, x...)
}

// embedLayerNorm takes the element type of its results from an operand.
func embedLayerNorm(typeOperand int) rule {
	return func(c *call) {
		ids, hidden := c.ranked(0, 2), c.ranked(2, 2)[1]
		c.setTyped(0, c.typeOf(typeOperand), ids[0], ids[1], hidden)
		c.setTyped(1, dtype.Int32, ids[0])
		c.setTyped(2, c.typeOf(typeOperand), ids[0], ids[1], hidden)
	}
}

func fusedMatMul(c *call) {
	matrix := func(operand int, name string) []int64 {
		x := c.atLeast(operand, 1)
		if n := len(x); n > 2 && c.flag("transBatch"+name) {
			x = dims.Inserted(x[1:], n-2, x[0])
		}
		return c.swapped(x, "trans"+name)
	}
	c.set(0, c.product(matrix(0, "A"), matrix(1, "B"))...)
}

// matMulByRows is for weights that have one row, however it is packed, for each column of the result.
func matMulByRows(c *call) { c.set(0, withLast(c.atLeast(0, 1), c.ranked(1, 2)[0])...) }

func halved(c *call) {
	x := c.atLeast(0, 1)
	c.set(0, withLast(x, c.div(dims.Last(x), 2))...)
}

// gatedHalves takes a gate and a value, or both in one operand.
func gatedHalves(c *call) {
	if c.has(1) {
		same(c)
	} else {
		halved(c)
	}
}

func matMulBnb4(c *call) {
	columns := "N"
	if c.attrInt("transB", 1) == 0 {
		columns = "K"
	}
	c.set(0, withLast(c.atLeast(0, 1), c.positive(columns))...)
}

func nhwcConv(c *call) {
	x := c.image()
	filters := c.ranked(1, len(x))
	convolve(c, x, dims.Inserted(filters[:len(x)-1], 1, dims.Last(filters)))
}

func qLinearConcat(c *call) {
	shapes := [][]int64{c.dims(2)}
	for i := 5; i < len(c.in); i += 3 {
		shapes = append(shapes, c.dims(i))
	}
	c.set(0, c.join(shapes, c.needAttr("axis").GetI())...)
}

func reduceByAttribute(c *call) {
	c.set(0, reduced(c, c.axes(c.attrInts("axes"), c.rank(0)), c.attrInt("keepdims", 1) != 0)...)
}

func reduceSumInteger(c *call) {
	reduceByAttribute(c)
	c.setType(0, dtype.Uint32)
	if c.typeOf(0).IsSigned() {
		c.setType(0, dtype.Int32)
	}
}

func gatherBlockQuantized(c *call) {
	x := c.atLeast(0, 1)
	axis := c.axis(c.attrInt("gather_axis", 0), len(x))
	if c.typeOf(0) == dtype.Uint8 { // several elements to a byte
		x = withLast(x, c.mul(dims.Last(x), c.div(8, c.attrInt("bits", 4))))
	}
	c.set(0, slices.Concat(x[:axis], c.dims(1), x[axis+1:])...)
}

func unfold(c *call) {
	x, size, step := c.atLeast(0, 1), c.positive("size"), c.attrInt("step", 1)
	if axis := c.axis(c.attrInt("dim", -1), len(x)); c.require(step > 0 && size <= x[axis], "the slices do not fit the operand") {
		c.set(0, append(dims.With(x, axis, (x[axis]-size)/step+1), size)...)
	}
}

func murmurHash(c *call) {
	c.setTyped(0, dtype.Uint32, c.dims(0)...)
	if c.attrInt("positive", 1) == 0 {
		c.setType(0, dtype.Int32)
	}
}

// reorderInput pads the channels to the block size of the processor that optimised the model. The file does not
// record it, but the weights of a convolution that reads the result were padded likewise. Other readers get whole blocks.
func reorderInput(c *call) {
	x, g := c.image(), c.scope.graph
	if c.wants(0) {
		readers := g.Values[c.node.Outputs[0]].Readers
		for _, id := range readers[:min(len(readers), tinyElements)] {
			n := &g.Nodes[id]
			if n.Op != "Conv" || n.Input(0) != c.node.Outputs[0] || n.Input(1) == ir.None {
				continue
			}
			if filters := c.scope.values[n.Input(1)].Dims; len(filters) > 1 {
				x = dims.With(x, 1, c.mul(filters[1], n.Int("group", 1)))
			}
		}
	}
	c.set(0, x...)
}
