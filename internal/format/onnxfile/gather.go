package onnxfile

import (
	"errors"
	"io"

	"github.com/onnxcut/onnxcut/internal/format/strided"
)

const (
	// gatherWindow is the most that one read of a view's base takes.
	gatherWindow = 256 << 10
	// A read may fetch this many times the bytes that it needs, or a page, since that is cheaper than several reads.
	tolerableWaste = 4
	pageSize       = 4096
)

// viewReader collects the elements of a view from its base.
type viewReader struct {
	*view
	source io.ReaderAt
	window []byte
}

func (v *view) reader(out *output) (*viewReader, error) {
	if v.missing != nil {
		return nil, v.missing
	}
	source, err := randomAccess(v.base, out)
	return &viewReader{view: v, source: source, window: make([]byte, min(gatherWindow, v.base.size()))}, err
}

// ReadAt implements io.ReaderAt, for ranges of whole elements that lie inside the view.
func (r *viewReader) ReadAt(to []byte, offset int64) (int, error) {
	return len(to), r.readRange(to, r.View, offset/r.width)
}

// readRange fills to with the elements of b, from the one numbered first on.
func (r *viewReader) readRange(to []byte, b strided.View, first int64) error {
	if len(b.Dims) == 0 {
		return r.readBox(to, strided.View{}, b)
	}
	row := strided.View{Dims: b.Dims[1:], Strides: b.Strides[1:]}
	rowLength := row.Count()
	for len(to) > 0 {
		index, inRow, wanted := first/rowLength, first%rowLength, int64(len(to))/r.width
		var taken int64
		var err error
		if inRow == 0 && wanted >= rowLength {
			rows := b.Slice(0, index, index+wanted/rowLength)
			taken = rows.Count()
			err = r.readBox(to, strided.Dense(rows.Dims), rows)
		} else {
			row.Offset = b.Offset + index*b.Strides[0]
			taken = min(wanted, rowLength-inRow)
			err = r.readRange(to[:taken*r.width], row, inRow)
		}
		if err != nil {
			return err
		}
		to = to[taken*r.width:]
		first += taken
	}
	return nil
}

// readBox copies the elements of from, in the base, to the places target, in to. It halves the box until its elements
// lie close enough together for one read.
func (r *viewReader) readBox(to []byte, target, from strided.View) error {
	extent, widest := int64(1), -1
	for axis, d := range from.Dims {
		extent += (d - 1) * from.Strides[axis]
		if d > 1 && (widest < 0 || from.Strides[axis] > from.Strides[widest]) {
			widest = axis
		}
	}
	length := extent * r.width
	if length <= pageSize || length <= gatherWindow && extent <= tolerableWaste*from.Count() {
		if n, err := r.source.ReadAt(r.window[:length], from.Offset*r.width); int64(n) < length {
			return errors.Join(errors.New("a weight's file became shorter while it was being read; try again"), err)
		}
		r.scatter(to[target.Offset*r.width:], r.window, from.Dims, target.Strides, from.Strides)
		return nil
	}
	end := from.Dims[widest]
	if err := r.readBox(to, target.Slice(widest, 0, end/2), from.Slice(widest, 0, end/2)); err != nil {
		return err
	}
	return r.readBox(to, target.Slice(widest, end/2, end), from.Slice(widest, end/2, end))
}

func (r *viewReader) scatter(to, from []byte, dims, toStrides, fromStrides []int64) {
	switch {
	case len(dims) == 0:
		copy(to[:r.width], from)
	case len(dims) == 1 && fromStrides[0] == 1:
		copy(to[:dims[0]*r.width], from)
	default:
		for i := range dims[0] {
			r.scatter(to[i*toStrides[0]*r.width:], from[i*fromStrides[0]*r.width:], dims[1:], toStrides[1:], fromStrides[1:])
		}
	}
}
