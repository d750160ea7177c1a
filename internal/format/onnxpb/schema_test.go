package onnxpb_test

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// describeSchema prints, under our names for the messages, the number and type of each field in the onnx package.
const describeSchema = `
import json, onnx as o
messages = dict(Model=o.ModelProto, Opset=o.OperatorSetIdProto, Entry=o.StringStringEntryProto, Graph=o.GraphProto,
    Annotation=o.TensorAnnotation, Function=o.FunctionProto, Node=o.NodeProto, Attribute=o.AttributeProto,
    Tensor=o.TensorProto, SparseTensor=o.SparseTensorProto, ValueInfo=o.ValueInfoProto, Type=o.TypeProto,
    TensorType=o.TypeProto.Tensor, ContainerType=o.TypeProto.Sequence, Shape=o.TensorShapeProto,
    Dimension=o.TensorShapeProto.Dimension)
print(json.dumps({name: {f.name: [f.number, f.TYPE_INT32 if f.type == f.TYPE_ENUM else f.type]
    for f in m.DESCRIPTOR.fields} for name, m in messages.items()}))
`

func TestFieldsAgreeWithTheOnnxPackage(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "python3", "-c", describeSchema).Output()
	onnxtest.Need(t, "Python with onnx", err)
	var official map[string]map[string][2]int
	require.NoError(t, json.Unmarshal(out, &official))

	messages := onnxpb.File_internal_onnxpb_schema_proto.Messages()
	for i := range messages.Len() {
		for message, j := messages.Get(i), 0; j < message.Fields().Len(); j++ {
			field := message.Fields().Get(j)
			assert.Equal(t, official[string(message.Name())][string(field.Name())], [2]int{int(field.Number()), int(field.Kind())}, field.FullName())
		}
	}
}
