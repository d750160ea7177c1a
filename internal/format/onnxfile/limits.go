package onnxfile

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/onnxcut/onnxcut/internal/text"
)

// A message that takes two bytes in a file takes hundreds once decoded, so their numbers are limited.
const (
	// MaxNodes is the most nodes, weights or declarations that one graph may have.
	MaxNodes = 4_000_000
	// MaxAttributes is the most attributes in a model. A tensor or a graph in an attribute's list counts as one more.
	MaxAttributes = 2_000_000

	smallestField = 2
)

// checkLimits refuses an oversized model before any of it is decoded.
func (d *decoder) checkLimits(model protoreflect.MessageDescriptor) error {
	if d.size <= smallestField*min(MaxNodes, MaxAttributes) {
		return nil
	}
	return d.count(model, 0, d.size, 0, new(int))
}

// count walks the message in [start, end), and adds its attributes to those seen so far.
func (d *decoder) count(message protoreflect.MessageDescriptor, start, end int64, depth int, attributes *int) error {
	if message.Name() == "Tensor" || depth > maxMessageDepth { // decoding refuses the latter
		return nil
	}
	var repeats [32]int // by field number
	return d.eachField(start, end, func(f field) error {
		slot := min(int(f.number), len(repeats)-1)
		repeats[slot]++
		if repeats[slot] > MaxNodes && message.Name() == "Graph" {
			return fmt.Errorf("the graph has more than %s nodes or tensors, which is the limit; "+
				"export loops as Loop nodes instead of unrolling them", text.Number(MaxNodes))
		}
		descriptor := message.Fields().ByNumber(f.number)
		if descriptor == nil || f.wireType != protowire.BytesType || !mayHoldTensors(descriptor) {
			return nil
		}
		if descriptor.Message().Name() == "Attribute" || message.Name() == "Attribute" && descriptor.IsList() {
			*attributes++
		}
		if *attributes > MaxAttributes {
			return fmt.Errorf("the model has more than %s attributes, which is the limit; "+
				"store long lists as tensors, and export loops as Loop nodes", text.Number(MaxAttributes))
		}
		return d.count(descriptor.Message(), f.body, f.end, depth+1, attributes)
	})
}

func (w *window) eachField(start, end int64, visit func(field) error) error {
	for at := start; at < end; {
		f, err := w.field(at, end)
		if err != nil {
			return err
		}
		if err := visit(f); err != nil {
			return err
		}
		at = f.end
	}
	return nil
}
