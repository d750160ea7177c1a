package model

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// NameError reports a name that the model lacks.
type NameError struct {
	Name    string
	Nearest []string
	Message string
}

func (e *NameError) Error() string { return e.Message }

// FindTensor looks up a value by its name.
func (m *Model) FindTensor(name string) (ir.ValueID, error) {
	if v, ok := m.Graph.Lookup(name); ok {
		return v, nil
	}
	if id, ok := m.findNode(name); ok {
		made := m.valueNames(m.Node(id).Outputs)
		return ir.None, &NameError{name, made, fmt.Sprintf(
			"%s is a node's name, not a tensor's; give the tensor that it makes: %s", text.Quote(name), text.List(made, 3))}
	}
	return ir.None, m.notFound("tensor", name)
}

// FindNode looks up a node by the name that it has in segments, which is the file's unless that is empty or repeated.
func (m *Model) FindNode(name string) (ir.NodeID, error) {
	if id, ok := m.findNode(name); ok {
		return id, nil
	}
	v, ok := m.Graph.Lookup(name)
	if !ok {
		return ir.None, m.notFound("node", name)
	}
	message, related := text.Quote(name)+" is a tensor's name, not a node's", []string{}
	if producer := m.Graph.Producer(v); producer != nil {
		related = append(related, producer.Name)
		message += "; it is made by " + text.Quote(producer.Name)
	}
	if readers := m.NodeNames(m.Value(v).Readers); len(readers) > 0 {
		related = append(related, readers...)
		message += "; it is read by " + text.List(readers, 3)
	}
	return ir.None, &NameError{name, related, message + "; give a node's name, or use the option for tensors"}
}

func (m *Model) findNode(name string) (ir.NodeID, bool) {
	id := slices.IndexFunc(m.Graph.Nodes, func(n ir.Node) bool { return n.Name == name })
	return ir.NodeID(id), id >= 0
}

func (m *Model) notFound(kind, name string) error {
	names := map[string][]string{}
	for i := range m.Graph.Nodes {
		names["node"] = append(names["node"], m.Graph.Nodes[i].Name)
	}
	for i := range m.Graph.Values {
		names["tensor"] = append(names["tensor"], m.Graph.Values[i].Name)
	}
	err := &NameError{Name: name, Message: fmt.Sprintf("the model has no %s named %s", kind, text.Quote(name))}
	for _, candidates := range []string{kind, map[string]string{"node": "tensor", "tensor": "node"}[kind]} {
		if nearest := text.Nearest(name, names[candidates], 3); len(nearest) > 0 {
			err.Nearest = append(err.Nearest, nearest...)
			err.Message += fmt.Sprintf("; the nearest %s names are %s", candidates, text.List(nearest, 3))
		}
	}
	if len(err.Nearest) == 0 {
		err.Message += "; `onnxcut inspect --json` lists the tensors"
	}
	return err
}
