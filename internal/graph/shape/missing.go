package shape

import "github.com/onnxcut/onnxcut/internal/graph/ir"

// Missing is a tensor that needs an entry in Options.Shapes, whatever is given for the tensors before it.
type Missing struct {
	Name    string    // in the main graph, or in a body
	Node    ir.NodeID // of the main graph: it makes the tensor, or holds the body
	Pattern string    // as in Gap
}

// noteMissing lists the results of a node that has a reason of its own not to know their size.
func (s *scope) noteMissing(c *call) {
	for i, id := range c.node.Outputs {
		if id == ir.None {
			continue
		}
		v, value := &s.values[id], &s.graph.Values[id]
		if v.Gap == nil || v.Gap.Cause == Unsized || v.Container || !c.ownsGap && v.Gap.at != c.node {
			continue
		}
		// The declaration of what an unknown operator returns is used as soon as its operands have sizes.
		declared := value.Declared.GetType().GetTensorType().GetShape()
		_, resolved := s.symbols.shape(declared)
		if resolved && c.lacksRule || s.isMissing[value.Name] {
			continue
		}
		missing := Missing{Name: value.Name, Node: s.node}
		if i == 0 && c.pattern != nil {
			missing.Pattern = pattern(c.pattern)
		} else if c.lacksRule {
			missing.Pattern = s.symbols.pattern(declared)
		}
		s.isMissing[value.Name] = true
		s.missing = append(s.missing, missing)
	}
}
