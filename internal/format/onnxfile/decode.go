package onnxfile

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

const (
	// smallMessage is the size up to which a message is decoded whole, payload and all.
	smallMessage = 1 << 10
	// maxMessageDepth leaves room for the nesting that the graph allows, at three messages a level.
	maxMessageDepth = 256

	trainingInfoField = 20
)

// Numbers of the fields of a Tensor that hold its elements.
const (
	floatData  protowire.Number = 4
	int32Data  protowire.Number = 5
	stringData protowire.Number = 6
	int64Data  protowire.Number = 7
	rawData    protowire.Number = 9
	doubleData protowire.Number = 10
	uint64Data protowire.Number = 11
)

type decoder struct {
	window
	skipped map[*onnxpb.Tensor]inFile
}

// message decodes [start, end) into m, going round the payloads of large tensors.
func (d *decoder) message(m protoreflect.Message, start, end int64, depth int) error {
	if depth > maxMessageDepth {
		return fmt.Errorf("graphs are nested too deeply near byte %d; flatten the control flow", start)
	}
	if end-start <= smallMessage && depth > 0 {
		whole, err := d.bytes(start, end)
		if err != nil {
			return err
		}
		return merge(m, whole, start)
	}
	tensor, isTensor := m.Interface().(*onnxpb.Tensor)
	var plain []byte
	err := d.eachField(start, end, func(f field) error {
		descriptor := m.Descriptor().Fields().ByNumber(f.number)
		switch {
		case isTensor && isPayload(f.number):
			d.skip(tensor, f)
			return nil
		case depth == 0 && f.number == trainingInfoField: // it holds weights, and describes no part of the model
			return nil
		case descriptor != nil && f.wireType == protowire.BytesType && mayHoldTensors(descriptor):
			return d.message(child(m, descriptor), f.body, f.end, depth+1)
		}
		encoded, err := d.bytes(f.start, f.end)
		plain = append(plain, encoded...)
		return err
	})
	if err != nil {
		return err
	}
	return merge(m, plain, start)
}

func (d *decoder) skip(tensor *onnxpb.Tensor, f field) {
	runs := d.skipped[tensor]
	if last := len(runs) - 1; last >= 0 && runs[last].number == f.number && runs[last].end == f.start && f.number != rawData {
		runs[last].end = f.end
		return
	}
	d.skipped[tensor] = append(runs, f)
}

func merge(m protoreflect.Message, encoded []byte, offset int64) error {
	if (proto.UnmarshalOptions{Merge: true, AllowPartial: true}).Unmarshal(encoded, m.Interface()) != nil {
		return malformed(offset)
	}
	return nil
}

func child(m protoreflect.Message, descriptor protoreflect.FieldDescriptor) protoreflect.Message {
	if descriptor.IsList() {
		return m.Mutable(descriptor).List().AppendMutable().Message()
	}
	return m.Mutable(descriptor).Message()
}

func isPayload(number protowire.Number) bool {
	return slices.Contains([]protowire.Number{floatData, int32Data, stringData, int64Data, rawData, doubleData, uint64Data}, number)
}

func mayHoldTensors(descriptor protoreflect.FieldDescriptor) bool {
	holders := []protoreflect.Name{"Graph", "Function", "Node", "Attribute", "SparseTensor", "Tensor"}
	return descriptor.Message() != nil && slices.Contains(holders, descriptor.Message().Name())
}
