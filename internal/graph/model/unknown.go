package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/text"
)

// UnknownSizeError names the place where sizes stop being known.
type UnknownSizeError struct {
	Node, Tensor string
	Message      string
}

func (e *UnknownSizeError) Error() string { return e.Message }

// GapAt is the reason why something that a node reads, makes or holds has no known size, or nil.
func (m *Model) GapAt(id ir.NodeID) *shape.Gap { return m.gapAt(id, nil) }

func (m *Model) gapAt(id ir.NodeID, spared func(ir.NodeID, *shape.Gap) bool) *shape.Gap {
	counts := func(gap *shape.Gap) bool { return gap != nil && (spared == nil || !spared(id, gap)) }
	n := m.Node(id)
	for _, values := range [][]ir.ValueID{n.Reads, n.Outputs} {
		for _, v := range values {
			if v != ir.None && counts(m.Info(v).Gap) {
				return m.Info(v).Gap
			}
		}
	}
	if gap := m.Shapes.Inner[id].Gap; counts(gap) {
		return gap
	}
	return nil
}

// CheckSized fails unless everything that segments would hold has a known size. The error asks for all the shapes that
// are missing.
func (m *Model) CheckSized() error { return m.CheckSizedExcept(nil) }

// CheckSizedExcept is CheckSized, but passes over the gaps at a node for which spared is true. An output of the model
// counts as lying at its producer, which may be ir.None.
func (m *Model) CheckSizedExcept(spared func(id ir.NodeID, gap *shape.Gap) bool) error {
	var first *shape.Gap
	unsized := map[ir.NodeID]bool{}
	for i, role := range m.Roles {
		if role != Step && role != Attached {
			continue
		}
		if err := m.Shapes.Failures[ir.NodeID(i)]; err != nil {
			return err
		}
		if gap := m.gapAt(ir.NodeID(i), spared); gap != nil {
			first = cmp.Or(first, gap)
			unsized[ir.NodeID(i)] = true
		}
	}
	for _, v := range m.Graph.Outputs {
		if gap := m.Info(v).Gap; gap != nil && (spared == nil || !spared(m.Value(v).Producer, gap)) {
			first = cmp.Or(first, gap)
		}
	}
	if first == nil {
		return nil
	}
	err := m.Explain(first)
	err.Message += askFor(slices.DeleteFunc(slices.Clone(m.Shapes.Missing), func(missing shape.Missing) bool {
		return !unsized[missing.Node] || missing.Name == err.Tensor
	}))
	return err
}

// askFor words the shapes that are missing besides the first, so that the user need not meet them one by one.
func askFor(others []shape.Missing) string {
	const mostListed = 200
	if len(others) == 0 {
		return ""
	}
	var options []string
	for _, missing := range others[:min(len(others), mostListed)] {
		options = append(options, shapeOption(missing.Name, missing.Pattern))
	}
	if len(others) > mostListed {
		options = append(options, fmt.Sprintf("and %d more", len(others)-mostListed))
	}
	return "; these need a shape or a bound too: " + strings.Join(options, " ")
}

func shapeOption(name, pattern string) string {
	return "Options.Shapes " + text.ShellWord(text.Shorten(name, 200)+"="+cmp.Or(pattern, "NxNx..."))
}

// Explain words a gap with its remedies.
func (m *Model) Explain(gap *shape.Gap) *UnknownSizeError {
	err := &UnknownSizeError{}
	subject, option := "a tensor", ""
	if gap.Value != ir.None {
		err.Tensor = m.Value(gap.Value).Name
		subject = text.Quote(err.Tensor)
		option = shapeOption(err.Tensor, gap.Pattern)
	}
	if gap.Cause == shape.Unbound {
		err.Message = m.Shapes.Unbound.Error()
		return err
	}
	extract := "take out the static part of the model with `onnxcut extract`"
	if gap.Node != ir.None {
		n := m.Node(gap.Node)
		err.Node = n.Name
		if gap.Value == ir.None {
			subject += " inside " + n.String()
		} else {
			subject += ", made by " + n.String() + ","
		}
		extract = "take out the static part before it with `onnxcut extract" + m.endsBefore(n) + "`"
	}
	remedy := extract
	switch {
	case option == "" || gap.Cause == shape.Unsized:
	case gap.Cause == shape.DependsOnData:
		remedy = "bound it with " + option + " (the largest shape that you expect), or " + extract
	default:
		remedy = "give its shape with " + option + ", or " + extract
	}
	err.Message = fmt.Sprintf("the size of %s is unknown: %s; %s", subject, gap.Detail, remedy)
	return err
}

// endsBefore is the flags of extract that stop just short of n.
func (m *Model) endsBefore(n *ir.Node) (flags string) {
	listed := 0
	for _, v := range n.Reads {
		if !m.Static[v] && m.Value(v).Origin == ir.Computed && m.Info(v).Gap == nil && listed < 4 {
			flags += " --outputs " + text.ShellWord(text.Shorten(m.Value(v).Name, 200))
			listed++
		}
	}
	if flags != "" {
		flags = " MODEL -o FILE" + flags
	}
	return flags
}
