package tensor

// Box is a block of elements in a tensor.
type Box struct {
	Tensor *Tensor
	Start  []int64 // its first element's index on each axis; nil for all zeros
}

// CopyBox copies a block of the given size between tensors of one type and rank.
func CopyBox(to, from Box, size []int64) {
	if product(size) == 0 {
		return
	}
	// The axes after the last one that is cut short in either tensor lie together, and are copied as one row.
	rowAxis := max(len(size)-1, 0)
	for rowAxis > 0 && size[rowAxis] == to.Tensor.Shape[rowAxis] && size[rowAxis] == from.Tensor.Shape[rowAxis] {
		rowAxis--
	}
	rowLength := product(size[rowAxis:])
	index := make([]int64, len(size))
	for range product(size[:rowAxis]) {
		Copy(to.Tensor, to.offset(index), from.Tensor, from.offset(index), rowLength)
		advance(index[:rowAxis], size)
	}
}

// offset is the number, in the tensor, of the element at an index of the box.
func (b Box) offset(index []int64) int {
	var offset int64
	for axis, length := range b.Tensor.Shape {
		offset = offset*length + index[axis]
		if b.Start != nil {
			offset += b.Start[axis]
		}
	}
	return int(offset)
}

// advance moves an index to the next element of a shape, with the last axis fastest.
func advance(index, shape []int64) {
	for axis := len(index) - 1; axis >= 0; axis-- {
		index[axis]++
		if index[axis] < shape[axis] {
			return
		}
		index[axis] = 0
	}
}

// Slice fills part with slice number index of whole, which is divided along axis into slices of part's shape.
func Slice(part, whole *Tensor, axis, index int) {
	CopyBox(Box{Tensor: part}, sliceOf(whole, part, axis, index), part.Shape)
}

// Join is the reverse of Slice: it writes part into its place in whole.
func Join(whole, part *Tensor, axis, index int) {
	CopyBox(sliceOf(whole, part, axis, index), Box{Tensor: part}, part.Shape)
}

func sliceOf(whole, part *Tensor, axis, index int) Box {
	start := make([]int64, len(whole.Shape))
	start[axis] = int64(index) * part.Shape[axis]
	return Box{whole, start}
}

// Copy copies count elements between tensors of one type.
func Copy(to *Tensor, toIndex int, from *Tensor, fromIndex, count int) {
	if width := to.Type.Bits() / 8; width > 0 {
		copy(to.Data[toIndex*width:][:count*width], from.Data[fromIndex*width:])
		return
	}
	for i := range count {
		to.SetBits(toIndex+i, from.Bits(fromIndex+i))
	}
}

// Transpose fills to with the elements of from, with its axes in the given order. The shape of to does not matter.
func Transpose(to, from *Tensor, order []int) {
	if len(order) == 0 {
		copy(to.Data, from.Data)
		return
	}
	shape, strides := make([]int64, len(order)), make([]int, len(order))
	for i, axis := range order {
		shape[i] = from.Shape[axis]
		strides[i] = product(from.Shape[axis+1:])
	}
	last := len(order) - 1
	rowLength := int(shape[last])
	index := make([]int64, last)
	for row := range product(shape[:last]) {
		first := 0
		for i, at := range index {
			first += int(at) * strides[i]
		}
		for i := range rowLength {
			to.SetBits(row*rowLength+i, from.Bits(first+i*strides[last]))
		}
		advance(index, shape)
	}
}
