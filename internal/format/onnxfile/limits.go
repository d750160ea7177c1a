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

// checkCounts refuses an oversized graph before any of it is decoded.
func (d *decoder) checkCounts(start, end int64) error {
	if end-start <= smallestField*MaxNodes {
		return nil
	}
	var counts [32]int
	return d.eachField(start, end, func(f field) error {
		count := &counts[min(int(f.number), len(counts)-1)]
		*count++
		if *count > MaxNodes {
			return fmt.Errorf("the graph has more than %s nodes or tensors, which is the limit; "+
				"export loops as Loop nodes instead of unrolling them", text.Number(MaxNodes))
		}
		return nil
	})
}

// checkAttributes refuses a model with too many attributes before any of it is decoded.
func (d *decoder) checkAttributes(model protoreflect.MessageDescriptor) error {
	if d.size <= smallestField*MaxAttributes {
		return nil
	}
	return d.countAttributes(model, 0, d.size, 0, new(int))
}

func (d *decoder) countAttributes(message protoreflect.MessageDescriptor, start, end int64, depth int, count *int) error {
	if message.Name() == "Tensor" || depth > maxMessageDepth { // decoding refuses the latter
		return nil
	}
	return d.eachField(start, end, func(f field) error {
		descriptor := message.Fields().ByNumber(f.number)
		if descriptor == nil || f.wireType != protowire.BytesType || !mayHoldTensors(descriptor) {
			return nil
		}
		if descriptor.Message().Name() == "Attribute" || message.Name() == "Attribute" && descriptor.IsList() {
			*count++
		}
		if *count > MaxAttributes {
			return fmt.Errorf("the model has more than %s attributes, which is the limit; "+
				"store long lists as tensors, and export loops as Loop nodes", text.Number(MaxAttributes))
		}
		return d.countAttributes(descriptor.Message(), f.body, f.end, depth+1, count)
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
