package shape

import "github.com/onnxcut/onnxcut/internal/graph/op"

// multiplyAdds counts the work of a node that has been inferred, with that of its bodies.
func (c *call) multiplyAdds() int64 {
	if c.inner != nil && c.node.Operator.Work == nil {
		return c.inner.MACs
	}
	if c.node.Operator.Work == nil {
		return 0
	}
	return c.node.Operator.Work(inferredNode{c})
}

// repeatWork counts the work of a body once for each time that it runs.
func (c *call) repeatWork(times ...int64) {
	if c.inner != nil {
		c.inner.MACs = op.Times(c.inner.MACs, op.Times(times...))
	}
}

// inferredNode shows a call to the table of operators.
type inferredNode struct{ c *call }

func (n inferredNode) In(position int) []int64 {
	if !n.c.has(position) {
		return nil
	}
	return n.c.in[position].Dims
}

func (n inferredNode) Out(position int) []int64 {
	if !n.c.wants(position) {
		return nil
	}
	return n.c.scope.values[n.c.node.Outputs[position]].Dims
}

func (n inferredNode) Int(attribute string, fallback int64) int64 {
	return n.c.attrInt(attribute, fallback)
}

func (n inferredNode) Text(attribute, fallback string) string {
	return n.c.attrString(attribute, fallback)
}
