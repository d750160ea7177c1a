package onnxfile

import (
	"encoding/binary"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

// window reads small pieces of a file through one buffer, so that a skipped payload costs no reading.
type window struct {
	source io.ReaderAt
	size   int64
	start  int64
	buffer []byte
}

const windowSize = 16 << 10

// bytes returns [from, to), valid until the next call.
func (w *window) bytes(from, to int64) ([]byte, error) {
	if from < w.start || to > w.start+int64(len(w.buffer)) {
		length := min(max(to-from, windowSize), w.size-from)
		if int64(cap(w.buffer)) < length {
			w.buffer = make([]byte, length)
		}
		w.start, w.buffer = from, w.buffer[:length]
		if n, err := w.source.ReadAt(w.buffer, from); n < len(w.buffer) {
			w.buffer = nil
			return nil, fmt.Errorf("reading at byte %d: %w", from, err)
		}
	}
	return w.buffer[from-w.start : to-w.start], nil
}

// field is one protobuf field in the file.
type field struct {
	number           protowire.Number
	wireType         protowire.Type
	start, body, end int64 // of the tag, of the value after any length, and past the value
}

// field reads the header of the field at start, which must end by limit.
func (w *window) field(start, limit int64) (field, error) {
	head, err := w.bytes(start, min(start+2*binary.MaxVarintLen64, limit))
	if err != nil {
		return field{}, err
	}
	number, wireType, tagLength := protowire.ConsumeTag(head)
	if tagLength < 0 || wireType == protowire.StartGroupType {
		return field{}, malformed(start)
	}
	f := field{number: number, wireType: wireType, start: start, body: start + int64(tagLength)}
	if wireType != protowire.BytesType {
		length := protowire.ConsumeFieldValue(number, wireType, head[tagLength:])
		if length < 0 {
			return field{}, malformed(start)
		}
		f.end = f.body + int64(length)
		return f, nil
	}
	length, prefixLength := protowire.ConsumeVarint(head[tagLength:])
	if prefixLength < 0 {
		return field{}, malformed(start)
	}
	f.body += int64(prefixLength)
	if length <= uint64(limit-f.body) {
		f.end = f.body + int64(length)
		return f, nil
	}
	if limit < w.size || start == 0 {
		return field{}, malformed(start)
	}
	return field{}, &FormatError{Offset: start, Reason: fmt.Sprintf(
		"the file is truncated, or is not an ONNX model: a part at byte %d needs %d bytes, but only %d follow; "+
			"download or export it again", start, length, limit-f.body)}
}

func malformed(offset int64) error {
	return &FormatError{Offset: offset, Reason: fmt.Sprintf(
		"it is not an ONNX model, or is damaged or truncated near byte %d; download or export it again", offset)}
}
