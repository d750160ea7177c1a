package onnxgo

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/owulveryck/onnx-go"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Load builds the graph of part in backend. The inputs and outputs of the result are in the order of the part's.
// onnx-go knows only the types and operators of early ONNX, and fails on others.
func Load(part *onnxio.Part, backend onnx.Backend) (loaded *onnx.Model, err error) {
	if part == nil {
		return nil, errors.New("there is no part to load; take one from a plan that Split returned, or from Extract")
	}
	m, p := model.PartOf(part)
	messages := m.Assemble(p)
	messages.Graph.ValueInfo = nil // onnx-go would allocate every tensor that is declared
	exposeOutputs(m, messages.Graph)
	var encoded bytes.Buffer
	if _, err := m.Stream(messages, &encoded); err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause != nil { // its decoder panics on some valid models
			loaded, err = nil, unsupported(fmt.Errorf("%v", cause))
		}
	}()
	loaded = onnx.NewModel(backend)
	if err := loaded.UnmarshalBinary(encoded.Bytes()); err != nil {
		return nil, unsupported(err)
	}
	return loaded, nil
}

// exposeOutputs copies each output that a node of the part also reads, such as a skip connection. onnx-go's executor
// fills only the outputs that nothing reads, and leaves zeros in the others without an error. Its Identity shares a
// buffer that a later node may overwrite, so a float is negated twice instead.
func exposeOutputs(m *model.Model, graph *onnxpb.Graph) {
	read := map[string]bool{}
	for _, node := range graph.GetNode() {
		for _, name := range node.GetInput() {
			read[name] = true
		}
	}
	for _, output := range graph.GetOutput() {
		if !read[output.GetName()] {
			continue
		}
		ops := []string{"Identity"}
		if dtype.Type(output.GetType().GetTensorType().GetElemType()).IsFloat() {
			ops = []string{"Neg", "Neg"}
		}
		for _, op := range ops {
			from := output.GetName()
			output.Name = new(m.FreshName(from + "_copy"))
			graph.Node = append(graph.Node, &onnxpb.Node{OpType: &op, Input: []string{from}, Output: []string{output.GetName()}})
		}
	}
}

func unsupported(cause error) error {
	return fmt.Errorf("onnx-go cannot load this part: %w; write it to a file and use another runtime", cause)
}
