package onnxfile

import (
	"errors"
	"io"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

// InlineLimit is the largest model that is written as one file. Protobuf stops at 2 GiB.
const InlineLimit = 2_000_000_000

// dataAlignment lets a runtime map weights from a data file.
const dataAlignment = 4096

var padding [dataAlignment]byte

// Content is the bytes of a file that is yet to be written.
type Content struct {
	pieces []piece
	size   int64
}

func contentOf(p piece) *Content { return &Content{[]piece{p}, p.size()} }

// Size is the length of the file.
func (c *Content) Size() int64 { return c.size }

func (c *Content) add(pieces ...piece) {
	for _, p := range pieces {
		c.pieces = append(c.pieces, p)
		c.size += p.size()
	}
}

func (c *Content) addField(number protowire.Number, body Content) {
	header := protowire.AppendTag(nil, number, protowire.BytesType)
	c.add(literal(protowire.AppendVarint(header, uint64(body.size))))
	c.add(body.pieces...)
}

// Write sends the content to w. It tells advance, which may be nil, of each step, and stops if that fails.
func (c *Content) Write(w io.Writer, advance func(bytes int64) error) error {
	var reported int64
	if advance == nil {
		advance = func(int64) error { return nil }
	}
	out := newOutput(w, c.size, func(n int64) error {
		reported += n
		return advance(n)
	})
	defer out.release()
	for _, p := range c.pieces {
		if err := p.writeTo(out); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return advance(c.size - reported)
}

// Arrangement is a model arranged for writing.
type Arrangement struct {
	Model Content
	Data  Content // empty unless the model is too large for one file
}

// Arrange readies m, whose tensors are those of f or are held in memory. If m is larger than inlineLimit, its
// weights go to a data file that it calls dataName. It fails if a weight that m needs is missing.
func (f *File) Arrange(m *onnxpb.Model, dataName string, inlineLimit int64) (*Arrangement, error) {
	e := &encoder{file: f}
	model := e.message(m)
	if e.err == nil && model.size > inlineLimit {
		e = &encoder{file: f, dataName: dataName}
		model = e.message(m)
	}
	if e.err == nil && model.size > InlineLimit {
		e.err = errors.New("the graph is over 2 GB even without its weights; cut it into more segments")
	}
	return &Arrangement{Model: model, Data: e.data}, e.err
}

type encoder struct {
	file     *File
	dataName string // empty while weights stay inline
	data     Content
	err      error
}

// needsEncoding reports whether marshalling t would leave out its elements, or copy many of them for each segment.
func (e *encoder) needsEncoding(t *onnxpb.Tensor) bool {
	return e.file.storageOf(t) != nil || !e.file.HasStorage(t) || len(t.GetRawData()) > smallMessage
}

func (e *encoder) marshal(m proto.Message) (c Content) {
	encoded, err := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(m)
	if err != nil {
		e.err = err
	}
	c.add(literal(encoded))
	return c
}

func (e *encoder) message(m proto.Message) Content {
	if !anyTensor(m, e.needsEncoding) {
		return e.marshal(m)
	}
	if t, ok := m.(*onnxpb.Tensor); ok {
		return e.tensor(t)
	}
	whole, plain := m.ProtoReflect(), onnxpb.ShallowCopy(m).ProtoReflect()
	var nested Content
	fields := whole.Descriptor().Fields()
	for i := range fields.Len() {
		descriptor := fields.Get(i)
		if !mayHoldTensors(descriptor) || !whole.Has(descriptor) {
			continue
		}
		plain.Clear(descriptor)
		for _, inner := range children(whole, descriptor) {
			nested.addField(descriptor.Number(), e.message(inner))
		}
	}
	c := e.marshal(plain.Interface())
	c.add(nested.pieces...)
	return c
}

func children(m protoreflect.Message, descriptor protoreflect.FieldDescriptor) []proto.Message {
	if !descriptor.IsList() {
		return []proto.Message{m.Get(descriptor).Message().Interface()}
	}
	list := m.Get(descriptor).List()
	messages := make([]proto.Message, list.Len())
	for i := range messages {
		messages[i] = list.Get(i).Message().Interface()
	}
	return messages
}

func (e *encoder) tensor(t *onnxpb.Tensor) Content {
	header := onnxpb.ShallowCopy(t)
	header.DataLocation, header.ExternalData, header.RawData = nil, nil, nil
	if e.err == nil {
		e.err = e.file.CheckTensor(t)
	}
	size, sized := dtype.Type(t.GetDataType()).Bytes(t.GetDims())
	// Small tensors stay inline, where other tools' shape inference can read them.
	if e.dataName != "" && sized && size > smallMessage {
		e.data.add(literal(padding[:-e.data.size&(dataAlignment-1)]))
		header.DataLocation = new(onnxpb.LocationExternal)
		header.ExternalData = []*onnxpb.Entry{
			{Key: new("location"), Value: &e.dataName},
			{Key: new("offset"), Value: new(strconv.FormatInt(e.data.size, 10))},
			{Key: new("length"), Value: new(strconv.FormatInt(size, 10))},
		}
		e.data.add(e.file.elements(t, size))
		return e.marshal(header)
	}
	c := e.marshal(header)
	switch s := e.file.storageOf(t).(type) {
	case nil:
		c.addField(rawData, *contentOf(literal(t.GetRawData())))
	case piece:
		c.addField(rawData, *contentOf(s))
	case ownFields:
		for _, run := range s.runs {
			c.add(ownRange{s.source, run.start, run.end - run.start})
		}
	}
	return c
}
