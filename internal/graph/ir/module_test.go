package ir_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestModulePathInANodesName(t *testing.T) {
	for name, want := range map[string]string{
		"/layer1/layer1.0/conv1/Conv":             "layer1.0.conv1",
		"/model.22/cv2.0/cv2.0.2/Conv":            "model.22.cv2.0.2",
		"/model/layers.3/self_attn/q_proj/MatMul": "model.layers.3.self_attn.q_proj",
		"/Add_1":  "",
		"Conv_12": "",
		"":        "",
	} {
		node := ir.Node{Proto: &onnxpb.Node{Name: &name}}
		assert.Equal(t, want, node.ModulePath(), name)
	}
}

func TestModulePathThatTheExporterRecorded(t *testing.T) {
	built, err := ir.Build(onnxtest.Stored(t, "resnet50"))
	require.NoError(t, err)
	nodes := built.Graph.Nodes
	assert.Equal(t, "bn1", nodes[0].ModulePath())
	assert.Equal(t, "layer1.0.bn1", nodes[3].ModulePath())
	assert.Equal(t, "fc", nodes[len(nodes)-1].ModulePath())
}
