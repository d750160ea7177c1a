package model

import (
	"cmp"
	"fmt"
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
func (m *Model) GapAt(id ir.NodeID) *shape.Gap {
	n := m.Node(id)
	for _, values := range [][]ir.ValueID{n.Reads, n.Outputs} {
		for _, v := range values {
			if v != ir.None && m.Info(v).Gap != nil {
				return m.Info(v).Gap
			}
		}
	}
	return m.Shapes.Inner[id].Gap
}

// CheckSized fails unless everything that segments would hold has a known size.
func (m *Model) CheckSized() error {
	var gaps []*shape.Gap
	for id, role := range m.Roles {
		if role == Step || role == Attached {
			if gap := m.GapAt(ir.NodeID(id)); gap != nil {
				gaps = append(gaps, gap)
			}
		}
	}
	for _, v := range m.Graph.Outputs {
		if gap := m.Info(v).Gap; gap != nil {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) == 0 {
		return nil
	}
	err := m.Explain(gaps[0])
	err.Message += m.furtherBounds(gaps)
	return err
}

// furtherBounds words the bounds that the gaps after the first need, so that the user need not meet them one by one.
func (m *Model) furtherBounds(gaps []*shape.Gap) string {
	const listed = 24
	var flags []string
	seen := map[ir.ValueID]bool{ir.None: true, gaps[0].Value: true}
	for _, gap := range gaps {
		if gap.Cause == shape.DependsOnData && !seen[gap.Value] {
			seen[gap.Value] = true
			flags = append(flags, m.boundFlag(gap))
		}
	}
	if len(flags) == 0 {
		return ""
	}
	if len(flags) > listed {
		flags = append(flags[:listed], fmt.Sprintf("and %d more", len(flags)-listed))
	}
	return "; later sizes depend on data too: " + strings.Join(flags, " ")
}

func (m *Model) boundFlag(gap *shape.Gap) string {
	return "--shape " + text.ShellWord(text.Shorten(m.Value(gap.Value).Name, 200)+"="+cmp.Or(gap.Pattern, "NxNx..."))
}

// Explain words a gap with its remedies.
func (m *Model) Explain(gap *shape.Gap) *UnknownSizeError {
	err := &UnknownSizeError{}
	subject, bound := "a tensor", ""
	if gap.Value != ir.None {
		err.Tensor = m.Value(gap.Value).Name
		subject = text.Quote(err.Tensor)
		bound = m.boundFlag(gap)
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
	case bound == "" || gap.Cause == shape.Unsized:
	case gap.Cause == shape.DependsOnData:
		remedy = "bound it with " + bound + " (the largest shape that you expect), or " + extract
	default:
		remedy = "give its shape with " + bound + ", or " + extract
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
