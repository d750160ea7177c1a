package model

import (
	"cmp"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// UnknownSizeError names the place where sizes stop being known.
type UnknownSizeError struct {
	Node, Tensor string
	message      error
}

func (e *UnknownSizeError) Error() string { return fmt.Sprint(e.message) }

// Unwrap leads to the message, which holds the options that it names.
func (e *UnknownSizeError) Unwrap() error { return e.message }

// WordedAs is e with the message of an error that wraps it.
func (e *UnknownSizeError) WordedAs(whole error) *UnknownSizeError {
	return &UnknownSizeError{e.Node, e.Tensor, whole}
}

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
	err := m.explain(first)
	// The other shapes are asked for at once, so that the user need not meet them one by one.
	const mostListed = 200
	var others []*text.Message
	for _, missing := range m.Shapes.Missing {
		if unsized[missing.Node] && missing.Name != err.Tensor {
			others = append(others, shapeOption(missing.Name, missing.Pattern))
		}
	}
	if len(others) > mostListed {
		others = append(others[:mostListed], text.Messagef("and %d more", len(others)-mostListed))
	}
	if len(others) > 0 {
		err.message = text.Messagef("%s; these need a shape or a bound too: %s", err.message, text.JoinMessages(others, " "))
	}
	return err
}

func shapeOption(name, pattern string) *text.Message {
	return text.Messagef("%s %s", option.Shapes, text.ShellWord(text.Shorten(name, 200)+"="+cmp.Or(pattern, "NxNx...")))
}

// explain words a gap with its remedies.
func (m *Model) explain(gap *shape.Gap) *UnknownSizeError {
	err := &UnknownSizeError{}
	subject := "a tensor"
	if gap.Value != ir.None {
		err.Tensor = m.Value(gap.Value).Name
		subject = text.Quote(err.Tensor)
	}
	if gap.Cause == shape.Unbound {
		err.message = text.Messagef("%s", m.Shapes.Unbound)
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
	remedy := text.Messagef("give its shape with %s, or %s", shapeOption(err.Tensor, gap.Pattern), extract)
	switch {
	case gap.Value == ir.None || gap.Cause == shape.Unsized:
		remedy = text.Messagef("%s", extract)
	case gap.Cause == shape.DependsOnData:
		remedy = text.Messagef("bound it with %s (the largest shape that you expect), or %s", shapeOption(err.Tensor, gap.Pattern), extract)
	}
	err.message = text.Messagef("the size of %s is unknown: %s; %s", subject, gap.Detail, remedy)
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
