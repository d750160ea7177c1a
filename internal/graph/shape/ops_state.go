package shape

import "github.com/onnxcut/onnxcut/internal/graph/dims"

// stateOps are the layers that carry a state of fixed size from call to call, in place of a growing cache.
var stateOps = family{
	"CausalConvWithState": {infer: causalConv},
	"LinearAttention":     {infer: linearAttention},
}

// ortStateOps are ONNX Runtime's earlier forms of the same. Their other layouts are left to the file's declarations.
var ortStateOps = family{
	"CausalConvWithState": {infer: unless(causalConv,
		"channels_last", "state_channels_last", "state_window", "state_length", "input_channels", "state_update_capacity")},
	"LinearAttention":     {infer: unless(linearAttention, "state_window")},
	"LinearAttentionGate": {infer: like(0, 0)},
}

// unless is a rule that does not cover nodes which set any of the attributes.
func unless(shape rule, attributes ...string) rule {
	return func(c *call) {
		for _, name := range attributes {
			if c.attrInt(name, 0) > 0 {
				c.fail("it sets %s", name)
			}
		}
		shape(c)
	}
}

// causalConv keeps as many of the latest samples as the kernel reaches back.
func causalConv(c *call) {
	x, kernel := c.atLeast(0, 3), dims.Last(c.atLeast(1, 3))
	c.set(0, x...)
	c.set(1, withLast(x, c.mul(kernel-1, c.attrInt("dilation", 1)))...)
}

func linearAttention(c *call) {
	const pastState = 3
	query, value := c.ranked(0, 3), c.ranked(2, 3)
	batch, length := query[0], query[1]
	queryHeads, stateHeads := c.positive("q_num_heads"), c.positive("kv_num_heads")
	if c.attrInt("v_num_heads", 0) != 0 {
		stateHeads = c.positive("v_num_heads")
	}
	keyWidth, valueWidth := c.div(query[2], queryHeads), c.div(value[2], stateHeads)
	stateType := c.typeOf(0)
	if c.has(pastState) {
		stateType = c.typeOf(pastState)
	}
	c.set(0, batch, length, c.mul(max(queryHeads, stateHeads), valueWidth))
	c.setTyped(1, stateType, batch, stateHeads, keyWidth, valueWidth)
	c.setTyped(2, stateType, batch, length, stateHeads, keyWidth, valueWidth)
}
