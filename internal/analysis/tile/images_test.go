package tile_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

var imageSeeds = flag.Uint64("images", 900, "how many random convolutional regions to try")

// imageNet builds a random convolutional region over one, two or three spatial axes.
type imageNet struct {
	t       *testing.T
	b       builder
	dice    *rand.Rand
	spatial int
	values  []string
	kinds   map[string]string // by tensor: the kind of layer that made it
}

func pick[T any](n *imageNet, choices ...T) T { return choices[n.dice.IntN(len(choices))] }

// perAxis draws a number from least to most for each spatial axis.
func (n *imageNet) perAxis(least, most int64) []int64 {
	values := make([]int64, n.spatial)
	for i := range values {
		values[i] = least + n.dice.Int64N(most-least+1)
	}
	return values
}

func (n *imageNet) dims(x string) []int64 { return dimsOf(n.t, n.b, x) }

func (n *imageNet) op(kind, name string, args ...any) string {
	y := n.b.Op(name, args...)
	n.kinds[y] = kind
	return y
}

// geometry draws the strides, dilations and padding of a kernel, and names the kind of padding.
func (n *imageNet) geometry(kernel []int64) (args []any, padding string) {
	args = []any{attr("kernel_shape", kernel), attr("strides", n.perAxis(1, pick[int64](n, 1, 2, 3)))}
	padding = pick(n, "uneven", "uneven", "causal", "VALID", "SAME_UPPER", "SAME_LOWER")
	if padding == "SAME_UPPER" || padding == "SAME_LOWER" { // ONNX Runtime takes no dilation with these
		return append(args, attr("auto_pad", padding)), padding
	}
	args = append(args, attr("dilations", n.perAxis(1, 2)))
	if padding == "VALID" {
		return append(args, attr("auto_pad", padding)), padding
	}
	pads := make([]int64, 2*n.spatial)
	for axis, size := range kernel {
		pads[axis] = size - 1
		if padding == "uneven" {
			pads[axis], pads[n.spatial+axis] = n.dice.Int64N(size), n.dice.Int64N(size)
		}
	}
	return append(args, attr("pads", pads)), padding
}

func (n *imageNet) conv(x string) string {
	kernel := n.perAxis(1, 4)
	args, padding := n.geometry(kernel)
	filters := n.b.Weight(slices.Concat(ints(4, n.dims(x)[1]), kernel)...)
	return n.op("Conv "+padding, "Conv", append(args, x, filters, n.b.Weight(4))...)
}

func (n *imageNet) convTranspose(x string) string {
	kernel := n.perAxis(1, 4)
	filters := n.b.Weight(slices.Concat(ints(n.dims(x)[1], 4), kernel)...)
	kind := pick(n, "", "", "", "output_padding", "output_shape")
	switch kind {
	case "output_padding":
		return n.op("ConvTranspose "+kind, "ConvTranspose", x, filters, attr("strides", n.perAxis(2, 3)), attr(kind, n.perAxis(0, 1)))
	case "output_shape":
		sizes := slices.Clone(n.dims(x)[2:])
		for axis := range sizes {
			sizes[axis] = 2*(sizes[axis]-1) + 1 + n.dice.Int64N(kernel[axis])
		}
		return n.op("ConvTranspose "+kind, "ConvTranspose", x, filters, attr("strides", n.perAxis(2, 2)), attr(kind, sizes))
	}
	args, padding := n.geometry(kernel)
	return n.op("ConvTranspose "+padding, "ConvTranspose", append(args, x, filters)...)
}

func (n *imageNet) pool(x string) string {
	args, padding := n.geometry(n.perAxis(3, 4))
	name := pick(n, "MaxPool", "AveragePool", "LpPool")
	if name == "AveragePool" {
		args = append(args, attr("count_include_pad", n.dice.IntN(2)))
	}
	if padding == "uneven" && n.dice.IntN(2) == 0 {
		args, padding = append(args, attr("ceil_mode", 1)), "ceil_mode"
	}
	return n.op(pick(n, name, "pool "+padding), name, append(args, x)...)
}

func (n *imageNet) pad(x string) string {
	mode := pick(n, "constant", "reflect", "edge")
	least := int64(0)
	if mode == "constant" {
		least = -2
	}
	pads := slices.Concat(ints(0, 0), n.perAxis(least, 4), ints(0, 0), n.perAxis(least, 4))
	return n.op("Pad "+mode, "Pad", x, n.b.Ints(pads...), attr("mode", mode))
}

func (n *imageNet) slice(x string) string {
	ends := n.perAxis(1, 3)
	for axis, length := range n.dims(x)[2:] {
		ends[axis] = pick(n, length-ends[axis], -ends[axis], math.MaxInt64)
	}
	axes := n.b.Ints(ints(2, 3, 4)[:n.spatial]...)
	return n.op("Slice", "Slice", x, n.b.Ints(n.perAxis(0, 3)...), n.b.Ints(ends...), axes, n.b.Ints(n.perAxis(1, 2)...))
}

func (n *imageNet) resize(x string) string {
	mode := pick(n, "nearest", "nearest", "linear", "cubic")
	if mode == "cubic" && n.spatial != 2 { // all that ONNX Runtime has
		mode = "linear"
	}
	args := []any{
		attr("mode", mode), attr("nearest_mode", pick(n, "floor", "ceil", "round_prefer_floor", "round_prefer_ceil")),
		attr("coordinate_transformation_mode", pick(n, "half_pixel", "pytorch_half_pixel", "asymmetric", "half_pixel_symmetric")),
	}
	if mode != "nearest" && n.spatial == 2 {
		args = append(args, attr("antialias", n.dice.IntN(2)))
	}
	scales, sizes := []float32{1, 1}, slices.Clone(n.dims(x))
	for axis := range n.spatial {
		scales = append(scales, pick[float32](n, 2, 2, 3, 1.5, 1, 0.5, 0.75))
		sizes[2+axis] = int64(float32(sizes[2+axis]) * scales[2+axis])
	}
	if n.dice.IntN(3) == 0 {
		return n.op("Resize to sizes", "Resize", append(args, x, "", "", n.b.Ints(sizes...))...)
	}
	stored := n.b.Initializer(onnxtest.FloatTensor(ints(int64(len(scales))), scales...))
	return n.op("Resize "+mode, "Resize", append(args, x, "", stored)...)
}

// resizeToOdd doubles every length but for one element, as the way up of a network does at an odd size.
func (n *imageNet) resizeToOdd(x string) string {
	sizes := slices.Clone(n.dims(x))
	for axis := range n.spatial {
		sizes[2+axis] = 2*sizes[2+axis] - 1
	}
	coordinates := pick(n, "asymmetric", "align_corners")
	mode := map[string]string{"asymmetric": "nearest", "align_corners": "linear"}[coordinates]
	return n.op("Resize odd "+mode, "Resize", x, "", "", n.b.Ints(sizes...),
		attr("mode", mode), attr("nearest_mode", "floor"), attr("coordinate_transformation_mode", coordinates))
}

func (n *imageNet) pixelShuffle(x string) string {
	dims := n.dims(x)
	switch {
	case n.spatial != 2:
		return n.conv(x)
	case dims[1]%4 == 0 && n.dice.IntN(2) == 0:
		return n.op("DepthToSpace", "DepthToSpace", x, attr("blocksize", 2), attr("mode", pick(n, "DCR", "CRD")))
	}
	even := n.b.Op("Pad", x, n.b.Ints(0, 0, 0, 0, 0, 0, dims[2]%2, dims[3]%2))
	return n.op("SpaceToDepth", "SpaceToDepth", even, attr("blocksize", 2))
}

// skip joins x with an earlier value of about its size, which it pads or crops to fit.
func (n *imageNet) skip(x string) string {
	earlier := pick(n, n.values...)
	want, have := n.dims(x), n.dims(earlier)
	pads := make([]int64, 2*len(want))
	for axis := 2; axis < len(want); axis++ {
		lacking := want[axis] - have[axis]
		pads[axis], pads[len(want)+axis] = lacking/2, lacking-lacking/2
	}
	if slices.Max(pads) > 5 || slices.Min(pads) < -5 {
		return n.b.Op("Tanh", x)
	}
	fitted := n.b.Op("Pad", earlier, n.b.Ints(pads...))
	if want[1] == have[1] {
		return n.op("skip by Add", "Add", x, fitted)
	}
	return n.op("skip by Concat", "Concat", x, fitted, attr("axis", 1))
}

// hourglass goes down and up again beside a skip, as a U-Net does.
func (n *imageNet) hourglass(x string) string {
	channels, three, one := n.dims(x)[1], n.perAxis(3, 3), n.perAxis(1, 1)
	halve := []any{attr("strides", n.perAxis(2, 2)), attr("pads", slices.Concat(one, one))}
	down := n.b.Op("Conv", append(halve, x, n.b.Weight(slices.Concat(ints(2, channels), three)...))...)
	extra := slices.Clone(n.dims(x)[2:])
	for axis := range extra {
		extra[axis] = 1 - extra[axis]%2
	}
	up := n.b.Op("ConvTranspose", append(halve, down, n.b.Weight(slices.Concat(ints(2, channels), three)...), attr("output_padding", extra))...)
	return n.op("hourglass", "Add", x, up)
}

// position multiplies by a constant that varies over the image.
func (n *imageNet) position(x string) string {
	return n.op("position", "Mul", x, n.b.Op("Cos", n.b.Weight(n.dims(x)[2:]...)))
}

func randomImageNet(t *testing.T, dice *rand.Rand) *imageNet {
	n := &imageNet{t: t, b: onnxtest.New(19), dice: dice, spatial: 1 + dice.IntN(3), kinds: map[string]string{}}
	dims := []any{pick(n, 1, 1, 1, 2), pick(n, 1, 2, 4)}
	for _, length := range n.perAxis(12, ints(150, 45, 20)[n.spatial-1]) {
		dims = append(dims, int(length))
	}
	n.values = []string{input(n.b, "x", dims...)}
	for range 1 + dice.IntN(5) {
		x := n.values[len(n.values)-1]
		elements := int64(1)
		for _, length := range n.dims(x) {
			elements *= length
		}
		if slices.Min(n.dims(x)[2:]) < 9 || elements > 30_000 {
			break
		}
		layer := pick(n, n.conv, n.conv, n.convTranspose, n.convTranspose, n.pool, n.pool, n.pad, n.slice, n.resize, n.resize,
			n.resizeToOdd, n.pixelShuffle, n.skip, n.skip, n.hourglass, n.position)
		n.values = append(n.values, layer(x))
	}
	if len(n.values) == 1 {
		n.values = append(n.values, n.conv("x"))
	}
	n.b.Output(slices.Compact([]string{n.values[len(n.values)-1], pick(n, n.values[1:]...)})...)
	return n
}

// spatialAxes counts the spatial axes along which a tiling slices a tensor.
func spatialAxes(m *model.Model, tiling *model.Tiling, name string) (count int) {
	v, _ := m.Graph.Lookup(name)
	for _, division := range tiling.Divisions {
		if axis, _, sliced := division.Window(v); sliced && axis >= 2 {
			count++
		}
	}
	return count
}

func TestRandomConvolutionalRegionsAgreeWithTheRuntime(t *testing.T) {
	runtime := orttest.Open(t)
	covered := map[string]bool{} // a kind of layer, tiled along all of its 1, 2 or 3 spatial axes at once
	for seed := range *imageSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 15))
			n := randomImageNet(t, dice)
			line := open(t, n.b)
			from := pick(n, 0, 0, dice.IntN(line.Len()))
			for _, tiling := range (trial{t, runtime, dice, line.Model}).compareGrids(line, from) {
				for name, kind := range n.kinds {
					v, _ := line.Model.Graph.Lookup(name)
					inSpan := int(line.Position[line.Model.Value(v).Producer]) >= from
					if inSpan && spatialAxes(line.Model, tiling, name) == n.spatial {
						covered[fmt.Sprintf("%s in %dD", kind, n.spatial)] = true
					}
				}
			}
		})
	}

	wanted := []string{"DepthToSpace in 2D", "SpaceToDepth in 2D", "Resize cubic in 2D", "Resize to sizes in 2D", "skip by Concat in 2D"}
	kinds := []string{
		"MaxPool", "AveragePool", "LpPool", "pool ceil_mode", "Pad constant", "Pad reflect", "Pad edge", "Slice",
		"ConvTranspose output_padding", "ConvTranspose output_shape", "Resize nearest", "Resize linear",
		"Resize odd nearest", "Resize odd linear", "skip by Add", "hourglass", "position",
	}
	for _, padding := range []string{"uneven", "causal", "VALID", "SAME_UPPER", "SAME_LOWER"} {
		kinds = append(kinds, "Conv "+padding, "ConvTranspose "+padding, "pool "+padding)
	}
	for _, kind := range kinds {
		wanted = append(wanted, kind+" in 1D", kind+" in 2D", kind+" in 3D")
	}
	assert.Empty(t, slices.DeleteFunc(wanted, func(kind string) bool { return covered[kind] }), "these were never tiled")
}
