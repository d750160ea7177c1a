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
	packer := &bitPacker{out: out}
	integerBits := min(dtype.Type(t.GetDataType()).Bits(), 64)
	if integerBits == 2 || integerBits == 4 { // these come packed, a byte a number
		integerBits = 8
	}
	putInteger := func(x uint64) { packer.put(x, integerBits) }
	for _, x := range t.GetFloatData() {
		packer.put(uint64(math.Float32bits(x)), 32)
	}
	for _, x := range t.GetDoubleData() {
		packer.put(math.Float64bits(x), 64)
	}
	for _, x := range t.GetInt32Data() {
		putInteger(uint64(x))
	}
	for _, x := range t.GetInt64Data() {
		putInteger(uint64(x))
	}
	for _, x := range t.GetUint64Data() {
		putInteger(x)
	}
	for _, run := range p.skipped {
		in := window{source: p.source, size: run.end}
		err := in.eachField(run.start, run.end, func(f field) error {
			if f.number != floatData && f.number != doubleData {
				return in.varints(f, putInteger)
			}
			packer.written += f.end - f.body
			return out.copyRange(p.source, f.body, f.end-f.body)
		})
		if err != nil {
			return err
		}
	}
	packer.put(0, -packer.pendingBits&7)
	if packer.written != p.length {
		return fmt.Errorf("tensor %s: %w", text.Quote(t.GetName()), sizeMismatch(packer.written, p.length))
	}
	return nil
}

// bitPacker writes numbers of whole bytes, or of less than one, with the lowest bit first.
type bitPacker struct {
	out         *output
	written     int64 // bytes
	pending     uint64
	pendingBits int
}

func (p *bitPacker) put(x uint64, bits int) {
	p.pending |= x & (1<<bits - 1) << p.pendingBits
	p.pendingBits += bits
	for p.pendingBits >= 8 {
		_ = p.out.WriteByte(byte(p.pending)) // a bufio.Writer keeps its error for Flush
		p.pending >>= 8
		p.pendingBits -= 8
		p.written++
	}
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
