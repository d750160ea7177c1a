package npy

import (
	"fmt"
	"io"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/strided"
)

const (
	// chunkElements bounds the buffer that elements pass through when they cannot be read in place.
	chunkElements = 1 << 16
	// rowCacheBytes is how much of a Fortran-order array is gathered in one pass over it.
	rowCacheBytes = 32 << 20
)

// Array is an array in an open File.
type Array struct {
	Header
	Name string // for messages: the file, and the key if there is one

	source io.ReaderAt
	chunk  *tensor.Tensor
	// Each row of a Fortran-order array is spread over the whole file, so neighbouring rows are gathered together.
	rows      *tensor.Tensor
	rowsStart int64 // the index in the array of the first element in rows
}

// Read fills to with the elements from number first on, counted with the last axis fastest. They must make up whole
// rows of the first axis, and are converted to the type of to as tensor.Convert does it.
func (a *Array) Read(to *tensor.Tensor, first int64) error {
	if err := a.read(to, first); err != nil {
		return fmt.Errorf("%s: %w; check the data and save it again", a.Name, err)
	}
	return nil
}

func (a *Array) read(to *tensor.Tensor, first int64) error {
	count := int64(to.Len())
	switch {
	case count == 0:
		return nil
	case a.fortran:
		if err := a.gatherRows(first, count); err != nil {
			return err
		}
		return tensor.Convert(to, window(a.rows, first-a.rowsStart, count))
	case to.Type == a.Type:
		return a.readStored(to, first)
	}
	for done := int64(0); done < count; done += chunkElements {
		chunk, err := a.readChunk(first+done, count-done)
		if err != nil {
			return err
		}
		if err := tensor.Convert(window(to, done, int64(chunk.Len())), chunk); err != nil {
			return err
		}
	}
	return nil
}

// readStored reads elements in the order of the file.
func (a *Array) readStored(to *tensor.Tensor, first int64) error {
	width := a.Type.Bits() / 8
	if _, err := a.source.ReadAt(to.Data, a.length+first*int64(width)); err != nil {
		return err
	}
	if a.bigEndian {
		for element := range slices.Chunk(to.Data, width) {
			slices.Reverse(element)
		}
	}
	return nil
}

// readChunk reads as many of some elements as the buffer holds.
func (a *Array) readChunk(first, count int64) (*tensor.Tensor, error) {
	if a.chunk == nil {
		a.chunk = tensor.New(a.Type, []int64{chunkElements})
	}
	chunk := window(a.chunk, 0, min(count, chunkElements))
	return chunk, a.readStored(chunk, first)
}

// gatherRows makes a.rows hold the given elements.
func (a *Array) gatherRows(first, count int64) error {
	if a.rows != nil && first >= a.rowsStart && first+count <= a.rowsStart+int64(a.rows.Len()) {
		return nil
	}
	total, _ := dtype.Elements(a.Shape)
	count = min(total-first, count*max(1, rowCacheBytes/(count*int64(a.Type.Bits()/8))))
	a.rows = nil
	rows, stored := tensor.New(a.Type, []int64{count}), strided.Dense(slices.Clone(a.Shape))
	slices.Reverse(stored.Dims)
	slices.Reverse(stored.Strides)
	for number, at := range strided.Positions(stored.Dims) {
		if number%chunkElements == 0 {
			if _, err := a.readChunk(number, total-number); err != nil {
				return err
			}
		}
		if index := stored.At(at) - first; index >= 0 && index < count {
			rows.SetBits(int(index), a.chunk.Bits(int(number%chunkElements)))
		}
	}
	a.rows, a.rowsStart = rows, first
	return nil
}

// window is a flat view of some elements of t, which start at a whole byte.
func window(t *tensor.Tensor, first, count int64) *tensor.Tensor {
	bits := int64(t.Type.Bits())
	return &tensor.Tensor{Type: t.Type, Shape: []int64{count}, Data: t.Data[first*bits/8:][:(count*bits+7)/8]}
}
