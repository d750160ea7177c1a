package shape

import "github.com/onnxcut/onnxcut/internal/graph/op"

// multiplyAdds counts the work of a node that has been inferred, with that of its bodies.
func (c *call) multiplyAdds() int64 {
	if work := c.node.Operator.Work; work != nil {
		return work(op.Use{In: c.dimsIn, Out: c.dimsOut, Int: c.attrInt, Text: c.attrString})
	}
	if c.inner != nil {
		return c.inner.MACs
	}
	return 0
}

func (c *call) dimsIn(position int) []int64 {
	if !c.has(position) {
		return nil
	}
	return c.in[position].Dims
}

func (c *call) dimsOut(position int) []int64 {
	if !c.wants(position) {
		return nil
	}
	return c.scope.values[c.node.Outputs[position]].Dims
}
