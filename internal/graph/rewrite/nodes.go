package rewrite

import (
	"cmp"
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// nodeKey is equal for nodes that compute the same from the same operands.
func nodeKey(n *onnxpb.Node, operands []string) string {
	var key []byte
	add := func(part string) {
		key = binary.AppendUvarint(key, uint64(len(part)))
		key = append(key, part...)
	}
	add(ir.Domain(n.GetDomain()))
	add(n.GetOpType())
	key = binary.AppendUvarint(key, uint64(len(n.GetOutput())))
	key = binary.AppendUvarint(key, uint64(len(operands)))
	for _, operand := range operands {
		add(operand)
	}
	byName := func(a, b *onnxpb.Attribute) int { return cmp.Compare(a.GetName(), b.GetName()) }
	for _, a := range slices.SortedFunc(slices.Values(n.GetAttribute()), byName) {
		encoded, _ := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(a) // it was decoded, so it encodes
		add(string(encoded))
	}
	return string(key)
}
