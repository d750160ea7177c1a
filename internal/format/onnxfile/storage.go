package onnxfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/text"
)

// storage holds the elements of a tensor that are not in its message: an ownFields, an externalRange, a view or a recipe.
//
// The tensor's DataLocation says which: -1 is the first of File.storages, -2 the second, and so on. A copy of the
// message, renamed or reshaped, therefore keeps its elements. No such number is ever written.
type storage interface {
	// check fails if the elements cannot be had.
	check() error
}

// inFile is the fields that the decoder left in the model's own file. Adjacent fields with one number are joined
// into a run, whose body is that of the first.
type inFile []field

// ownFields is an inFile with its file.
type ownFields struct {
	source *os.File
	runs   inFile
}

func (ownFields) check() error { return nil }

// raw finds the raw_data. As for any field that does not repeat, the last one counts.
func (runs inFile) raw() (field, bool) {
	for _, run := range slices.Backward(runs) {
		if run.number == rawData {
			return run, true
		}
	}
	return field{}, false
}

func (f *File) attach(t *onnxpb.Tensor, s storage) *onnxpb.Tensor {
	f.storages = append(f.storages, s)
	t.DataLocation = new(-int32(len(f.storages)))
	return t
}

// Adopt takes over the tensors of another file's model. From then on only f reads them, while other stays open.
func (f *File) Adopt(other *File) {
	anyTensor(other.Model, func(t *onnxpb.Tensor) bool {
		if s := other.storageOf(t); s != nil {
			f.attach(t, s)
		}
		return false
	})
}

// storageOf is nil for a tensor whose elements are in its message.
func (f *File) storageOf(t *onnxpb.Tensor) storage {
	index := -int(t.GetDataLocation()) - 1
	if index < 0 || index >= len(f.storages) {
		return nil
	}
	return f.storages[index]
}

// CheckTensor fails if the elements of t cannot be had: its data file is missing, or it has no storage at all.
func (f *File) CheckTensor(t *onnxpb.Tensor) error {
	if s := f.storageOf(t); s != nil {
		return s.check()
	}
	if !f.HasStorage(t) {
		return fmt.Errorf("tensor %s has a shape but no data; export the model again, with its weights", text.Quote(t.GetName()))
	}
	return nil
}

// HasStorage reports whether t says where its elements are, even if that is a data file that is absent.
func (f *File) HasStorage(t *onnxpb.Tensor) bool {
	count, _ := dtype.Elements(t.GetDims())
	inMessage := len(t.GetRawData()) + len(t.GetFloatData()) + len(t.GetDoubleData()) + len(t.GetInt32Data()) +
		len(t.GetInt64Data()) + len(t.GetUint64Data()) + len(t.GetStringData())
	return count == 0 || inMessage > 0 || f.storageOf(t) != nil
}

// IsAtHand reports whether the elements of t are in its message or in the model's own file.
func (f *File) IsAtHand(t *onnxpb.Tensor) bool {
	s := f.storageOf(t)
	_, own := s.(ownFields)
	return own || s == nil && f.HasStorage(t)
}

// elements is the packed little-endian form of a tensor of the given size.
func (f *File) elements(t *onnxpb.Tensor, size int64) piece {
	s := f.storageOf(t)
	if packed, ok := s.(piece); ok {
		return packed
	}
	own, _ := s.(ownFields)
	runs := own.runs
	if raw, ok := runs.raw(); ok {
		return ownRange{own.source, raw.body, raw.end - raw.body}
	}
	if len(runs) == 1 && runs[0].number == floatData && runs[0].end-runs[0].body == size {
		return ownRange{own.source, runs[0].body, size} // one packed field, which is laid out as raw_data is
	}
	if len(t.GetRawData()) > 0 {
		return literal(t.GetRawData())
	}
	return typedFields{own.source, t, runs, size}
}

// randomAccess reads a piece at any offset. One that can only be streamed is loaded first.
func randomAccess(p piece, out *output) (io.ReaderAt, error) {
	switch p := p.(type) {
	case literal:
		return bytes.NewReader(p), nil
	case ownRange:
		return io.NewSectionReader(p.source, p.offset, p.length), nil
	case externalRange:
		source, err := p.open(out)
		return io.NewSectionReader(source, p.offset, p.length), err
	case *view:
		return p.reader(out)
	}
	loaded := bytes.NewBuffer(make([]byte, 0, min(p.size(), viewChunk)))
	err := contentOf(p).Write(loaded, nil)
	return bytes.NewReader(loaded.Bytes()), err
}
