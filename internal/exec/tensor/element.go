package tensor

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// Bits is element i as it is stored.
func (t *Tensor) Bits(i int) uint64 {
	switch width := t.Type.Bits(); width {
	case 64:
		return binary.LittleEndian.Uint64(t.Data[8*i:])
	case 32:
		return uint64(binary.LittleEndian.Uint32(t.Data[4*i:]))
	case 16:
		return uint64(binary.LittleEndian.Uint16(t.Data[2*i:]))
	default:
		return uint64(t.Data[i*width/8]>>(i*width%8)) & (1<<width - 1)
	}
}

// SetBits stores the low bits of x as element i.
func (t *Tensor) SetBits(i int, x uint64) {
	switch width := t.Type.Bits(); width {
	case 64:
		binary.LittleEndian.PutUint64(t.Data[8*i:], x)
	case 32:
		binary.LittleEndian.PutUint32(t.Data[4*i:], uint32(x))
	case 16:
		binary.LittleEndian.PutUint16(t.Data[2*i:], uint16(x))
	default:
		at, shift := &t.Data[i*width/8], i*width%8
		mask := byte(uint(1)<<width-1) << shift
		*at = *at&^mask | byte(x)<<shift&mask
	}
}

// integer is element i of an integer or bool tensor, in two's complement.
func (t *Tensor) integer(i int) (x uint64, negative bool) {
	if !t.Type.IsSigned() {
		return t.Bits(i), false
	}
	unused := 64 - t.Type.Bits()
	signed := int64(t.Bits(i)) << unused >> unused
	return uint64(signed), signed < 0
}

// At is element i. Integers above 2^53 are rounded.
func (t *Tensor) At(i int) float64 {
	switch {
	case t.Type == dtype.Float32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(t.Data[4*i:])))
	case t.Type.IsFloat():
		return t.Type.FloatFromBits(t.Bits(i))
	}
	x, negative := t.integer(i)
	if negative {
		return float64(int64(x))
	}
	return float64(x)
}

// Set stores x as element i: rounded to the nearest float, or, in an integer or bool tensor, as the whole number
// that it must be.
func (t *Tensor) Set(i int, x float64) {
	switch {
	case t.Type == dtype.Float32:
		binary.LittleEndian.PutUint32(t.Data[4*i:], math.Float32bits(float32(x)))
	case t.Type.IsFloat():
		t.SetBits(i, t.Type.FloatBits(x))
	default:
		t.SetBits(i, uint64(int64(x)))
	}
}

// Count is the number of elements for which test holds.
func (t *Tensor) Count(test func(float64) bool) (count int) {
	for i := range t.Len() {
		if test(t.At(i)) {
			count++
		}
	}
	return count
}

// Largest is the largest size of an element, or 0. It leaves out NaN, infinity and the huge negative numbers that
// stand for masked attention scores, beside which any error would look small.
func (t *Tensor) Largest() (largest float64) {
	masked := -1e8
	if t.Type == dtype.Float16 {
		masked = -3e4
	}
	for i := range t.Len() {
		if x := t.At(i); x > masked && !NonFinite(x) {
			largest = max(largest, math.Abs(x))
		}
	}
	return largest
}

// NonFinite reports whether x is NaN or infinite.
func NonFinite(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) }

// Convert fills to with the elements of from. Floats are rounded; a value beyond the new type's range is an error.
// If from holds floats, to must.
func Convert(to, from *Tensor) error {
	if to.Type == from.Type {
		copy(to.Data, from.Data)
		return nil
	}
	for i := range from.Len() {
		if !convertElement(to, from, i) {
			return fmt.Errorf("it holds %v, which does not fit in %s", from.At(i), to.Type)
		}
	}
	return nil
}

func convertElement(to, from *Tensor, i int) (fits bool) {
	if to.Type.IsFloat() {
		x := from.At(i)
		to.Set(i, x)
		return NonFinite(x) == NonFinite(to.At(i))
	}
	x, negative := from.integer(i)
	to.SetBits(i, x)
	stored, storedNegative := to.integer(i)
	return stored == x && storedNegative == negative && (to.Type != dtype.Bool || x <= 1)
}
