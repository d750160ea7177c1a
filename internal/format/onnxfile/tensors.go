package onnxfile

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/text"
)

// anyTensor reports whether test holds for a tensor anywhere in m.
func anyTensor(m proto.Message, test func(*onnxpb.Tensor) bool) bool {
	switch m := m.(type) {
	case *onnxpb.Model:
		return anyTensor(m.GetGraph(), test) || anyOf(m.GetFunctions(), test)
	case *onnxpb.Function:
		return anyOf(m.GetNode(), test) || anyOf(m.GetAttributeProto(), test)
	case *onnxpb.Graph:
		return anyOf(m.GetInitializer(), test) || anyOf(m.GetSparseInitializer(), test) || anyOf(m.GetNode(), test)
	case *onnxpb.Node:
		return anyOf(m.GetAttribute(), test)
	case *onnxpb.Attribute:
		return anyTensor(m.GetT(), test) || anyTensor(m.GetG(), test) || anyTensor(m.GetSparseTensor(), test) ||
			anyOf(m.GetTensors(), test) || anyOf(m.GetGraphs(), test) || anyOf(m.GetSparseTensors(), test)
	case *onnxpb.SparseTensor:
		return anyTensor(m.GetValues(), test) || anyTensor(m.GetIndices(), test)
	case *onnxpb.Tensor:
		return m != nil && test(m)
	}
	return false
}

// eachTensor visits the tensors anywhere in m until a visit fails.
func eachTensor(m proto.Message, visit func(*onnxpb.Tensor) error) (err error) {
	anyTensor(m, func(t *onnxpb.Tensor) bool {
		err = visit(t)
		return err != nil
	})
	return err
}

// CheckData fails if a data file is missing or too short for the weights in it, or a weight has no data at all.
func (f *File) CheckData() error { return eachTensor(f.Model, f.CheckTensor) }

func anyOf[M proto.Message](messages []M, test func(*onnxpb.Tensor) bool) bool {
	return slices.ContainsFunc(messages, func(m M) bool { return anyTensor(m, test) })
}

// attachStorages holds each tensor's stored size against its shape, and tells it where its elements lie.
func (f *File) attachStorages(skipped map[*onnxpb.Tensor]inFile) error {
	folder := newDataFolder(f.Path)
	return eachTensor(f.Model, func(t *onnxpb.Tensor) error {
		if err := f.attachStorage(t, skipped[t], folder); err != nil {
			return fmt.Errorf("tensor %s: %w", text.Quote(t.GetName()), err)
		}
		return nil
	})
}

func (f *File) attachStorage(t *onnxpb.Tensor, skipped inFile, folder *dataFolder) error {
	elementType := dtype.Type(t.GetDataType())
	size, sized := elementType.Bytes(t.GetDims())
	if _, counted := dtype.Elements(t.GetDims()); !counted || !sized && elementType.Bits() > 0 {
		return fmt.Errorf("the size of shape %s is negative or overflows; the file is damaged, so export it again",
			text.Shorten(text.Shape(t.GetDims()), 100))
	}
	if t.GetDataLocation() == onnxpb.LocationExternal {
		where, err := folder.locate(t, size, sized)
		t.ExternalData = nil
		f.attach(t, where)
		return err
	}
	if t.GetDataLocation() < 0 { // it means nothing in a file, and would be taken for one of our storages
		t.DataLocation = nil
	}
	stored := int64(len(t.GetRawData()))
	if raw, ok := skipped.raw(); ok {
		stored = raw.end - raw.body
	}
	if sized && stored != 0 && stored != size {
		return sizeMismatch(stored, size)
	}
	if skipped != nil {
		f.attach(t, ownFields{f.source, skipped})
	}
	return nil
}

func sizeMismatch(stored, size int64) error {
	return fmt.Errorf("it holds %d bytes, but its shape needs %d; the file is damaged, so export it again", stored, size)
}

// Read returns the packed little-endian elements of a tensor, however it is stored. It is for small tensors.
func (f *File) Read(t *onnxpb.Tensor) ([]byte, error) {
	size, sized := dtype.Type(t.GetDataType()).Bytes(t.GetDims())
	if sized && f.storageOf(t) == nil && int64(len(t.GetRawData())) == size {
		return t.GetRawData(), nil
	}
	var buffer bytes.Buffer
	err := f.Stream(&buffer, t, nil)
	return buffer.Bytes(), err
}

// Stream sends to w what Read returns, without holding it. It treats advance as Content.Write does.
func (f *File) Stream(w io.Writer, t *onnxpb.Tensor, advance func(bytes int64) error) error {
	size, sized := dtype.Type(t.GetDataType()).Bytes(t.GetDims())
	if !sized {
		return fmt.Errorf("tensor %s has no fixed element size", text.Quote(t.GetName()))
	}
	return contentOf(f.elements(t, size)).Write(w, advance)
}

// SameTensor reports whether x, of file a, and y, of file b, have the same type, shape and elements. It streams them.
// Elements of no fixed size, such as strings, are not compared.
func SameTensor(ctx context.Context, a *File, x *onnxpb.Tensor, b *File, y *onnxpb.Tensor) (bool, error) {
	if x.GetDataType() != y.GetDataType() || !slices.Equal(x.GetDims(), y.GetDims()) {
		return false, nil
	}
	if dtype.Type(x.GetDataType()).Bits() == 0 {
		return true, nil
	}
	var sumX, sumY maphash.Hash
	sumY.SetSeed(sumX.Seed())
	cancelled := func(int64) error { return ctx.Err() }
	if err := a.Stream(&sumX, x, cancelled); err != nil {
		return false, err
	}
	if err := b.Stream(&sumY, y, cancelled); err != nil {
		return false, err
	}
	return sumX.Sum64() == sumY.Sum64(), nil
}
