package ir

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

const (
	// nodeMetadataField is left undecoded, since it mostly holds long stack traces that nothing reads.
	nodeMetadataField = 9
	scopesKey         = "pkg.torch.onnx.name_scopes"
)

// ModulePath is the PyTorch module that a node came from, as named_modules() has it: "layer1.0.conv1".
// It is empty for a node of the top module, and if the exporter does not say.
func (n *Node) ModulePath() string {
	if path := n.RecordedModulePath(); path != "" {
		return path
	}
	return modulePathInName(n.Proto.GetName())
}

// RecordedModulePath is ModulePath where the name does not show it. PyTorch's default exporter calls a node
// "node_add_129", and records a Python list of its modules, the outermost first and the node's own name last.
func (n *Node) RecordedModulePath() string {
	list := strings.TrimSuffix(n.metadata(scopesKey), "]")
	scopes := strings.Split(list, ", ")
	if len(scopes) < 2 {
		return ""
	}
	return strings.Trim(scopes[len(scopes)-2], `['"`)
}

// modulePathInName reads the names of the older exporter, such as "/layer1/layer1.0/conv1/Conv".
// The child of a numbered container repeats the container's name.
func modulePathInName(name string) string {
	if !strings.HasPrefix(name, "/") {
		return ""
	}
	scopes := strings.Split(name[1:], "/")
	scopes = scopes[:len(scopes)-1]
	var path []string
	for i, scope := range scopes {
		repeatedByChild := i+1 < len(scopes) && strings.HasPrefix(scopes[i+1], scope+".")
		if !repeatedByChild {
			path = append(path, scope)
		}
	}
	return strings.Join(path, ".")
}

// metadata is the value that the node records under a key, or "".
func (n *Node) metadata(key string) string {
	fields := []byte(n.Proto.ProtoReflect().GetUnknown())
	for len(fields) > 0 {
		number, wireType, length := protowire.ConsumeField(fields)
		if length < 0 {
			return ""
		}
		if number == nodeMetadataField && wireType == protowire.BytesType {
			encoded, _ := protowire.ConsumeBytes(fields[protowire.SizeTag(number):])
			var entry onnxpb.Entry
			err := proto.Unmarshal(encoded, &entry)
			if err == nil && entry.GetKey() == key {
				return entry.GetValue()
			}
		}
		fields = fields[length:]
	}
	return ""
}
