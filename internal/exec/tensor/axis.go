package tensor

// Slice fills part with slice number index of whole, which is divided along axis into slices of part's shape.
func Slice(part, whole *Tensor, axis, index int) {
	eachRow(part, whole, axis, index, func(inPart, inWhole, length int) { Copy(part, inPart, whole, inWhole, length) })
}

// Join is the reverse of Slice: it writes part into its place in whole.
func Join(whole, part *Tensor, axis, index int) {
	eachRow(part, whole, axis, index, func(inPart, inWhole, length int) { Copy(whole, inWhole, part, inPart, length) })
}

// CanView reports whether the slices of part's shape each lie in one aligned piece of the whole, as View needs.
func CanView(part *Tensor, axis int) bool {
	return product(part.Shape[:axis]) == 1 && part.Len()*part.Type.Bits()%(8*alignment) == 0
}

// View is Slice without the copy: part shares the memory of whole.
func View(part, whole *Tensor, index int) {
	part.Data = whole.Data[index*len(part.Data):][:len(part.Data)]
}

// eachRow visits the runs of elements that lie together in both tensors.
func eachRow(part, whole *Tensor, axis, index int, visit func(inPart, inWhole, length int)) {
	length, stride := product(part.Shape[axis:]), product(whole.Shape[axis:])
	for row := range product(part.Shape[:axis]) {
		visit(row*length, row*stride+index*length, length)
	}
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

// ChannelsLast fills to with the elements of from, whose second axis becomes the last.
func ChannelsLast(to, from *Tensor) {
	channels, pixels := int(from.Shape[1]), product(from.Shape[2:])
	for image := range int(from.Shape[0]) {
		first := image * channels * pixels
		for pixel := range pixels {
			for channel := range channels {
				to.SetBits(first+pixel*channels+channel, from.Bits(first+channel*pixels+pixel))
			}
		}
	}
}
