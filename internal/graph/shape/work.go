package shape

// multiplyAdds counts the work of a node that has been inferred, with that of its bodies.
func (c *call) multiplyAdds() int64 {
	if work := c.node.Operator.Work; work != nil {
		return work(inferredNode{c})
	}
	if c.inner != nil {
		return c.inner.MACs
	}
	return 0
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
