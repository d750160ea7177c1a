package shape

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// networkOps are the layers of neural networks that are not convolutions: norms, recurrences, attention and losses.
var networkOps = family{
	"Hardmax LogSoftmax Softmax RotaryEmbedding":                                             {infer: same},
	"GroupNormalization InstanceNormalization LpNormalization LRN MeanVarianceNormalization": {infer: same},

	"BatchNormalization": {infer: like(0, 3, 4, 3, 4)},
	"LayerNormalization": {infer: layerNorm},
	"RMSNormalization":   {infer: typedAs(1, same)},

	"RNN GRU LSTM": {infer: recurrent},
	"GRUUnit":      {infer: same},
	"Attention":    {infer: since(23, attention)},

	"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": {infer: loss},
}

// previewOps are on trial for the standard.
var previewOps = family{
	"FlexAttention": {infer: flexAttention},
}

// optimizerOps update tensors and their state.
var optimizerOps = family{
	"Adagrad Adam Momentum": {infer: optimizer},
}

// optimizer takes a rate, a count, and equal runs of tensors, gradients and states. It returns all but the gradients.
func optimizer(c *call) {
	const settings = 2
	tensors := len(c.in) - settings - len(c.out)
	if !c.require(tensors > 0, "it has too many results for its operands") {
		return
	}
	for i := range c.out {
		operand := settings + i%tensors
		c.setTyped(i, c.typeOf(operand), c.dims(operand)...)
	}
}

// flexAttention hands its scores to bodies that keep their shape.
func flexAttention(c *call) {
	q, keys := c.ranked(0, 4), c.ranked(1, 4)[2]
	c.set(0, withLast(q, c.ranked(2, 4)[3])...)
	scoreType := dtype.Float32
	if c.typeOf(0) == dtype.Float64 {
		scoreType = dtype.Float64
	}
	scores := c.sized(Info{DType: c.attrType("softmax_precision", scoreType), Dims: withLast(q, keys), shaped: true})
	for _, body := range c.node.Bodies {
		if c.ok() {
			c.keep(c.enter(body.Graph, []Info{scores}))
		}
	}
}

// wants reports whether the node uses a result.
func (c *call) wants(i int) bool { return c.node.Output(i) != ir.None }

// layerNorm gives the result, then statistics that keep the normalised axes with size 1.
func layerNorm(c *call) {
	x, axis := c.along(-1)
	c.set(0, x...)
	for i := 1; i < len(c.out); i++ {
		c.setTyped(i, c.attrType("stash_type", dtype.Float32), slices.Concat(x[:axis], dims.Repeat(1, len(x)-axis))...)
	}
}

func recurrent(c *call) {
	x, directions, hidden := c.ranked(0, 3), int64(1), c.attrInt("hidden_size", 0)
	if c.attrString("direction", "forward") == "bidirectional" {
		directions = 2
	}
	if hidden == 0 {
		hidden = c.ranked(2, 3)[2]
	}
	all, state := []int64{x[0], directions, x[1], hidden}, []int64{directions, x[1], hidden}
	if c.flag("layout") {
		all = []int64{x[0], x[1], directions, hidden}
		state = []int64{x[0], directions, hidden}
	}
	c.set(0, all...)
	c.set(1, state...)
	c.set(2, state...)
}

// heads is the shape of an operand of attention as [batch, heads, sequence, head size].
func (c *call) heads(operand int, countAttribute string) []int64 {
	if c.rank(operand) != 3 {
		return c.ranked(operand, 4)
	}
	x, n := c.dims(operand), c.positive(countAttribute)
	return []int64{x[0], n, x[1], c.div(x[2], n)}
}

func attention(c *call) {
	q, k, v := c.heads(0, "q_num_heads"), c.heads(1, "kv_num_heads"), c.heads(2, "kv_num_heads")
	total := k[2]
	if c.has(4) {
		total = c.add(total, c.ranked(4, 4)[2])
	}
	if c.rank(0) == 3 {
		c.set(0, q[0], q[2], c.mul(q[1], v[3]))
	} else {
		c.set(0, withLast(q, v[3])...)
	}
	c.set(1, dims.With(k, 2, total)...)
	c.setTyped(2, c.typeOf(2), dims.With(v, 2, total)...)
	c.set(3, withLast(q, total)...)
}

func loss(c *call) {
	c.set(0)
	if c.attrString("reduction", "mean") == "none" {
		c.set(0, c.dims(1)...)
	}
	if c.wants(1) {
		c.set(1, c.dims(0)...)
	}
}
