package attr

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// Kernel is the window that a convolution or pool slides. Each list has an entry for each spatial axis.
type Kernel struct {
	Sizes, Strides, Dilations []int64
	// Before and After are the padding that the node spells out. They are zeros if it has an auto_pad: see Padding.
	Before, After []int64
	// Same is true if auto_pad asks for as much padding as gives one result for each stride of the operand.
	Same bool

	oddPadFirst bool
}

// ReadKernel reads the kernel of a node, given its sizes. The lists may be the node's own, and must not be changed.
func ReadKernel(n Node, sizes []int64) (Kernel, error) {
	axes := len(sizes)
	strides, stridesErr := Filled(n, "strides", axes, 1)
	dilations, dilationsErr := Filled(n, "dilations", axes, 1)
	if err := cmp.Or(stridesErr, dilationsErr); err != nil {
		return Kernel{}, err
	}
	mode := string(n.Attribute("auto_pad").GetS())
	same := strings.HasPrefix(mode, "SAME")
	pads := n.Attribute("pads").GetInts()
	if len(pads) == 0 || same || mode == "VALID" {
		pads = make([]int64, 2*axes)
	}
	if len(pads) != 2*axes {
		return Kernel{}, errors.New("it needs two pads for each spatial axis")
	}
	if axes == 0 || min(slices.Min(sizes), slices.Min(strides), slices.Min(dilations)) <= 0 {
		return Kernel{}, errors.New("kernel sizes, strides and dilations must be positive")
	}
	for axis, size := range sizes {
		if size-1 > (math.MaxInt64-1)/dilations[axis] {
			return Kernel{}, errors.New("the extent of the kernel overflows")
		}
	}
	return Kernel{sizes, strides, dilations, pads[:axes:axes], pads[axes:], same, mode == "SAME_LOWER"}, nil
}

// Extent is how many elements the kernel spans along a spatial axis, dilation included.
func (k Kernel) Extent(axis int) int64 { return (k.Sizes[axis]-1)*k.Dilations[axis] + 1 }

// IsDilated reports whether the kernel leaves gaps along any axis.
func (k Kernel) IsDilated() bool {
	for axis, size := range k.Sizes {
		if k.Extent(axis) > size {
			return true
		}
	}
	return false
}

// Overhang is how far the last place of a Same kernel would reach past an unpadded operand of the given length. It is
// negative if the stride skips the last elements.
func (k Kernel) Overhang(axis int, length int64) int64 {
	lastStart := (dims.CeilDiv(length, k.Strides[axis]) - 1) * k.Strides[axis]
	return lastStart - length + k.Extent(axis)
}

// Padding is what a convolution or pool adds to each end of a spatial axis of the given length, with auto_pad applied.
func (k Kernel) Padding(axis int, length int64) (before, after int64) {
	if !k.Same {
		return k.Before[axis], k.After[axis]
	}
	total := max(k.Overhang(axis, length), 0)
	if k.oddPadFirst {
		return total - total/2, total / 2
	}
	return total / 2, total - total/2
}
