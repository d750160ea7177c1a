package shape

import "slices"

// axisSet holds some of the first 32 axes of a tensor.
type axisSet uint32

const allAxes = ^axisSet(0)

func (s axisSet) has(axis int) bool { return s>>axis&1 != 0 }

func (v *Info) exactAxes() axisSet {
	if v.Bounded {
		return v.exact
	}
	return allAxes
}

// equalAxes is the axes on which two shapes agree.
func equalAxes(a, b []int64) (s axisSet) {
	for axis := 0; len(a) == len(b) && axis < len(a); axis++ {
		s |= axisSet(fromBool(a[axis] == b[axis])) << axis
	}
	return s
}

// boundItself gives the first result, whose length along an axis depends on data, the largest shape that it can have.
func (c *call) boundItself(dims []int64, axis int, others axisSet) {
	c.set(0, dims...)
	c.bounded = true
	c.boundsItself = true
	c.varies = true
	if len(c.out) > 0 {
		c.out[0].Bounded = true
		c.out[0].exact = others &^ (1 << axis)
	}
}

// narrowBounds works out which axes of Bounded results are exact nonetheless, so that a tensor stops being Bounded
// once a reduction, a Gather or a matrix product has consumed the axis that depends on data. It runs the rule again
// with the bounded axes much longer, and sees what stays the same.
func (c *call) narrowBounds(shape rule) {
	if !c.bounded || !c.ok() || c.boundsItself || c.forwarded || len(c.node.Bodies) > 0 || shape == nil {
		return
	}
	longer := &call{scope: c.scope, node: c.node, in: slices.Clone(c.in), out: make([]Info, len(c.out))}
	for i, v := range c.in {
		if v != nil && (v.Container || v.contents != nil && v.contents.bounded) {
			return
		}
		if v != nil && v.Bounded {
			longer.in[i] = longer.lengthened(*v)
		}
	}
	shape(longer)
	if !longer.ok() {
		return
	}
	for i := range c.out {
		v := &c.out[i]
		v.exact = equalAxes(v.Dims, longer.out[i].Dims)
		if c.attrString("keep_aspect_ratio_policy", "stretch") != "stretch" {
			v.exact = 0 // it follows the ratio of two axes, which lengthening both does not change
		}
		if c.node.IsOp("Slice") || c.node.IsOp("DynamicSlice") {
			v.exact &= c.operand(0).exactAxes() // a slice of a fixed length comes out shorter if the data is
		}
		v.Bounded = v.Bounded && uint64(v.exact) != 1<<len(v.Dims)-1
	}
}

func (c *call) lengthened(v Info) *Info {
	const factor = 1 << 16 // above any stride
	v.Dims = slices.Clone(v.Dims)
	v.contents = nil
	for axis, d := range v.Dims {
		if !v.exact.has(axis) {
			v.Dims[axis] = c.mul(max(d, 1), factor)
		}
	}
	return &v
}
