package shape

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/lists"
)

var imageOps = family{
	"Resize":        {infer: resize},
	"Upsample":      {infer: upsample},
	"DepthToSpace":  {infer: depthToSpace},
	"SpaceToDepth":  {infer: spaceToDepth},
	"GridSample":    {infer: gridSample},
	"AffineGrid":    {infer: affineGrid},
	"RoiAlign":      {infer: roiAlign},
	"MaxRoiPool":    {infer: maxRoiPool},
	"CenterCropPad": {infer: centerCropPad},
	"Crop":          {infer: crop},
	"ImageDecoder":  {infer: dataDependent(dtype.Uint8)},
}

func resize(c *call) {
	switch {
	case len(c.in) <= 2: // opset 10
		upsample(c)
	case c.has(3) && dims.Count(c.dims(3)) > 0:
		resizeTo(c, c.ints(3))
	default:
		resizeBy(c, c.floats(2))
	}
}

func upsample(c *call) {
	if c.has(1) {
		resizeBy(c, c.floats(1))
		return
	}
	given := c.attr("scales").GetFloats()
	if given == nil { // opset 1
		given = []float32{1, 1, c.needAttr("height_scale").GetF(), c.needAttr("width_scale").GetF()}
	}
	given = given[:min(len(given), c.rank(0)+1)]
	resizeBy(c, lists.Map(given, func(scale float32) float64 { return float64(scale) }))
}

// resizeBy multiplies in float32, as runtimes do: 10 times float32(0.7) is 7 there, and just short of it in float64.
func resizeBy(c *call, scales []float64) {
	dims := slices.Clone(c.dims(0))
	if axes := c.axes(c.attrInts("axes"), len(dims)); c.require(len(scales) == len(axes), "it needs one scale for each axis") {
		for i, axis := range axes {
			if scales[i] != 1 {
				dims[axis] = c.truncate(float64(float32(dims[axis]) * float32(scales[i])))
			}
		}
	}
	c.set(0, dims...)
}

func resizeTo(c *call, sizes []int64) {
	policy := c.attrString("keep_aspect_ratio_policy", "stretch")
	if policy == "stretch" {
		sizes, axes := c.asShape(sizes), c.attrInts("axes")
		if len(axes) == 0 {
			c.require(!c.operand(0).shaped || len(sizes) == c.rank(0), "it needs one size for each axis")
			c.set(0, sizes...)
		} else {
			c.set(0, c.replaced(c.dims(0), axes, sizes)...)
		}
		return
	}
	dims := slices.Clone(c.dims(0))
	axes := c.axes(c.attrInts("axes"), len(dims))
	if !c.require(len(sizes) == len(axes) && len(axes) > 0, "it needs one size for each axis") {
		return
	}
	ratios := make([]float32, len(axes))
	for i, axis := range axes {
		ratios[i] = float32(sizes[i]) / float32(dims[axis])
	}
	scale := slices.Max(ratios)
	if policy == "not_larger" {
		scale = slices.Min(ratios)
	}
	for _, axis := range axes {
		dims[axis] = c.truncate(math.Round(float64(scale * float32(dims[axis]))))
	}
	c.set(0, dims...)
}

// replaced is a copy of dims with new sizes for the listed axes, or for all.
func (c *call) replaced(dims, list, sizes []int64) []int64 {
	dims = slices.Clone(dims)
	if axes := c.axes(list, len(dims)); c.require(len(sizes) == len(axes), "it needs one size for each axis") {
		for i, axis := range axes {
			dims[axis] = sizes[i]
		}
	}
	return dims
}

func centerCropPad(c *call) { c.set(0, c.replaced(c.dims(0), c.attrInts("axes"), c.ints(1))...) }

func depthToSpace(c *call) {
	x, block := c.ranked(0, 4), c.positive("blocksize")
	c.set(0, x[0], c.div(x[1], c.mul(block, block)), c.mul(x[2], block), c.mul(x[3], block))
}

func spaceToDepth(c *call) {
	x, block := c.ranked(0, 4), c.positive("blocksize")
	c.set(0, x[0], c.mul(x[1], block, block), c.div(x[2], block), c.div(x[3], block))
}

func gridSample(c *call) {
	x := c.image()
	c.setImage(x[0], x[1], c.ranked(1, len(x))[1:len(x)-1])
}

func affineGrid(c *call) {
	if size := c.shapeIn(1); c.require(len(size) > 2, "its size has no spatial axis") {
		c.set(0, slices.Concat(size[:1], size[2:], []int64{int64(len(size) - 2)})...)
	}
}

func roiAlign(c *call) {
	c.set(0, c.ranked(1, 2)[0], c.ranked(0, 4)[1], c.attrInt("output_height", 1), c.attrInt("output_width", 1))
}

func maxRoiPool(c *call) {
	c.setImage(c.ranked(1, 2)[0], c.ranked(0, 4)[1], c.attrList("pooled_shape", 2, 1))
}

func crop(c *call) {
	x, border := c.ranked(0, 4), c.attrList("border", 4, 0) // left, top, right, bottom
	size := []int64{c.add(x[2], -border[1], -border[3]), c.add(x[3], -border[0], -border[2])}
	if c.attr("scale") != nil {
		size = c.attrList("scale", 2, 0)
	}
	c.setImage(x[0], x[1], size)
}
