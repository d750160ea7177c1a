package onnxfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/text"
)

// piece is a run of bytes to be written, whose length is known before they are read.
type piece interface {
	size() int64
	writeTo(*output) error
}

// literal is bytes in memory.
type literal []byte

func (l literal) size() int64 { return int64(len(l)) }

func (l literal) writeTo(out *output) error {
	_, err := out.Write(l)
	return err
}

// ownRange is bytes of the model's own file.
type ownRange struct {
	source         *os.File
	offset, length int64
}

func (r ownRange) size() int64               { return r.length }
func (r ownRange) writeTo(out *output) error { return out.copyRange(r.source, r.offset, r.length) }

func (r externalRange) size() int64 { return r.length }

func (r externalRange) open(out *output) (*os.File, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return out.open(r.file.path)
}

func (r externalRange) writeTo(out *output) error {
	source, err := r.open(out)
	if err != nil {
		return err
	}
	return out.copyRange(source, r.offset, r.length)
}

// typedFields packs a tensor that is stored as numbers, in float_data, int32_data and the like.
type typedFields struct {
	source  *os.File
	tensor  *onnxpb.Tensor
	skipped inFile
	length  int64
}

func (p typedFields) size() int64 { return p.length }

func (p typedFields) writeTo(out *output) error {
	t := p.tensor
	integerWidth := min(max(dtype.Type(t.GetDataType()).Bits()/8, 1), 8) // narrower types come packed, a byte a number
	var written int64
	var scratch [8]byte
	put := func(bits uint64, width int) {
		binary.LittleEndian.PutUint64(scratch[:], bits)
		_, _ = out.Write(scratch[:width]) // a bufio.Writer keeps its error for Flush
		written += int64(width)
	}
	for _, x := range t.GetFloatData() {
		put(uint64(math.Float32bits(x)), 4)
	}
	for _, x := range t.GetDoubleData() {
		put(math.Float64bits(x), 8)
	}
	for _, x := range t.GetInt32Data() {
		put(uint64(x), integerWidth)
	}
	for _, x := range t.GetInt64Data() {
		put(uint64(x), integerWidth)
	}
	for _, x := range t.GetUint64Data() {
		put(x, integerWidth)
	}
	for _, run := range p.skipped {
		in := window{source: p.source, size: run.end}
		for at := run.start; at < run.end; {
			f, err := in.field(at, run.end)
			if err != nil {
				return err
			}
			at = f.end
			if f.number == floatData || f.number == doubleData {
				err = out.copyRange(p.source, f.body, f.end-f.body)
				written += f.end - f.body
			} else {
				err = in.varints(f, func(x uint64) { put(x, integerWidth) })
			}
			if err != nil {
				return err
			}
		}
	}
	if written != p.length {
		return fmt.Errorf("tensor %s: %w", text.Quote(t.GetName()), sizeMismatch(written, p.length))
	}
	return nil
}

func (w *window) varints(f field, yield func(uint64)) error {
	for at := f.body; at < f.end; {
		head, err := w.bytes(at, min(at+binary.MaxVarintLen64, f.end))
		if err != nil {
			return err
		}
		x, length := protowire.ConsumeVarint(head)
		if length < 0 {
			return malformed(at)
		}
		yield(x)
		at += int64(length)
	}
	return nil
}
