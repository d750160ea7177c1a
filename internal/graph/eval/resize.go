package eval

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// tap is one element that a resized element is mixed from.
type tap struct {
	index  int64
	weight float64
}

// evalResize serves the tables of positions that vision models stretch to the image's size. It resizes one axis after
// another, and leaves out antialiasing, cropping and the opsets before 11.
func evalResize(c *call) []int64 {
	if c.opset < 11 || !c.typeOf(0).IsFloat() || c.flag("antialias") || c.node.Attribute("axes") != nil || dims.Count(c.dims(0)) == 0 ||
		c.node.Text("keep_aspect_ratio_policy", "stretch") != "stretch" {
		return nil
	}
	if len(c.data(2)) != c.rank(0) && len(c.data(3)) != c.rank(0) {
		return nil
	}
	lengths, values := c.dims(0), c.numbers(0)
	for axis, size := range c.result.Dims {
		scale := float32(size) / float32(lengths[axis])
		if !c.has(3) || dims.Count(c.dims(3)) == 0 {
			scale = float32(c.numbers(2)[axis])
		}
		if scale == 1 {
			continue
		}
		if float32(lengths[axis])*scale != float32(size) && !c.has(3) && c.node.Text("coordinate_transformation_mode", "") == "align_corners" {
			return nil // the standard's reference stretches to the unrounded length, and ONNX Runtime to the rounded one
		}
		taps := make([][]tap, size)
		for i := range taps {
			taps[i] = tapsAt(c, sourcePlace(c, float32(i), scale, float32(lengths[axis]), float32(size)), lengths[axis])
		}
		resized, source := dims.With(lengths, axis, size), strided.Dense(lengths)
		if c.failed || dims.Count(resized) > 4*max(dims.Count(c.dims(0)), dims.Count(c.result.Dims)) {
			return nil
		}
		mixed := make([]float64, dims.Count(resized))
		for i, at := range strided.Positions(resized) {
			row := source.At(at) - at[axis]*source.Strides[axis]
			for _, t := range taps[at[axis]] {
				mixed[i] += float64(t.weight * values[row+t.index*source.Strides[axis]])
			}
		}
		lengths, values = resized, mixed
	}
	return c.rounded(values)
}

// sourcePlace is where an element of the result lies in the operand. It is computed in float32, as runtimes do.
func sourcePlace(c *call, i, scale, before, after float32) float64 {
	switch mode := c.node.Text("coordinate_transformation_mode", "half_pixel"); {
	case after == 1 && (mode == "pytorch_half_pixel" || mode == "align_corners"):
		return 0
	case mode == "half_pixel" || mode == "pytorch_half_pixel":
		return float64((i+0.5)/scale - 0.5)
	case mode == "align_corners":
		return float64(i * (before - 1) / (after - 1))
	case mode == "asymmetric":
		return float64(i / scale)
	}
	c.failed = true
	return 0
}

func tapsAt(c *call, place float64, size int64) []tap {
	below := math.Floor(place)
	var taps []tap
	switch c.node.Text("mode", "nearest") {
	case "nearest":
		taps = []tap{{int64(nearestPlace(c, place)), 1}}
	case "linear":
		taps = []tap{{int64(below), 1 - (place - below)}, {int64(below) + 1, place - below}}
	case "cubic":
		for index := below - 1; index <= below+2; index++ {
			taps = append(taps, tap{int64(index), cubicWeight(c.floatAttribute("cubic_coeff_a", -0.75), math.Abs(place-index))})
		}
		if c.flag("exclude_outside") {
			taps = insideOnly(taps, size)
		}
	default:
		c.failed = true
	}
	for i := range taps {
		taps[i].index = min(max(taps[i].index, 0), size-1)
	}
	return taps
}

func nearestPlace(c *call, place float64) float64 {
	switch c.node.Text("nearest_mode", "round_prefer_floor") {
	case "floor":
		return math.Floor(place)
	case "ceil":
		return math.Ceil(place)
	case "round_prefer_ceil":
		return math.Floor(place + 0.5)
	}
	return math.Ceil(place - 0.5)
}

func cubicWeight(a, distance float64) float64 {
	squared, cubed := float64(distance*distance), float64(distance*distance*distance)
	if distance <= 1 {
		return float64((a+2)*cubed) - float64((a+3)*squared) + 1
	}
	return a * (cubed - float64(5*squared) + float64(8*distance) - 4)
}

func insideOnly(taps []tap, size int64) []tap {
	taps = slices.DeleteFunc(taps, func(t tap) bool { return t.index < 0 || t.index >= size })
	total := lists.Sum(taps, func(t tap) float64 { return t.weight })
	for i := range taps {
		taps[i].weight /= total
	}
	return taps
}
