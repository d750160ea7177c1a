package shape

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// sourceOps make tensors from attributes, shapes and scalars.
var sourceOps = family{
	"Constant":        {infer: constant},
	"ConstantOfShape": {constantOfShape, evalConstantOfShape},
	"Shape":           {infer: shapeOf},
	"Size":            {infer: sizeOf},
	"Range":           {arange, evalRange},
	"EyeLike":         {infer: func(c *call) { c.setTyped(0, c.attrType("dtype", c.typeOf(0)), c.ranked(0, 2)...) }},

	"ConstantFill GivenTensorFill": {infer: constantFill},

	"RandomNormal RandomUniform":                   {infer: random(typed(dtype.Float32, shapeAttribute))},
	"RandomNormalLike RandomUniformLike Bernoulli": {infer: random(same)},
	"Multinomial": {infer: random(func(c *call) {
		c.setTyped(0, dtype.Int32, c.ranked(0, 2)[0], c.attrInt("sample_size", 1))
	})},
}

func constant(c *call) {
	for _, a := range c.node.Proto.GetAttribute() {
		if v := constantIn(a.GetName(), c.scope.resolve(a)); v.shaped {
			c.spend(int64(len(v.contents.elements)))
			c.forward(0, c.scope.shared(v))
			return
		}
	}
	c.fail("it has no value")
}

// constantIn is the value in the attribute of a Constant that has the given name. It is empty for other attributes.
func constantIn(name string, a *onnxpb.Attribute) Info {
	list := func(t dtype.Type, length int) Info {
		return Info{DType: t, Dims: []int64{int64(length)}, shaped: true, contents: tooLarge}
	}
	switch {
	case a == nil:
	case name == "value" || name == "sparse_value":
		return stored(a.GetT(), a.GetSparseTensor())
	case name == "value_int":
		return known(dtype.Int64, nil, a.GetI())
	case name == "value_float":
		return known(dtype.Float32, nil, FromFloat(float64(a.GetF())))
	case name == "value_ints" && len(a.Ints) > maxStored:
		return list(dtype.Int64, len(a.Ints))
	case name == "value_ints":
		return known(dtype.Int64, []int64{int64(len(a.Ints))}, a.Ints...)
	case name == "value_floats" && len(a.Floats) > smallElements:
		return list(dtype.Float32, len(a.Floats))
	case name == "value_floats":
		elements := lists.Map(a.Floats, func(x float32) int64 { return FromFloat(float64(x)) })
		return known(dtype.Float32, []int64{int64(len(elements))}, elements...)
	case name == "value_string":
		return Info{DType: dtype.String, shaped: true, contents: notEvaluated}
	case name == "value_strings":
		return list(dtype.String, len(a.Strings))
	}
	return Info{}
}

func constantOfShape(c *call) {
	c.setTyped(0, cmp.Or(dtype.Type(c.attr("value").GetT().GetDataType()), dtype.Float32), c.shapeIn(0)...)
}

func evalConstantOfShape(c *call) []int64 {
	value := []int64{0}
	if t := c.attr("value").GetT(); t != nil && c.require(dims.Count(t.GetDims()) == 1, "its value is not one number") {
		value, _ = c.scope.elementsOf(new(c.scope.shared(stored(t, nil))))
	}
	if len(value) != 1 {
		return nil
	}
	return dims.Repeat(value[0], int(dims.Count(c.resultDims())))
}

func shapeAttribute(c *call) { c.set(0, c.attrInts("shape")...) }

func constantFill(c *call) {
	dims := c.attrInts("shape")
	if c.flag("input_as_shape") {
		dims = c.shapeIn(0)
	} else if c.has(0) {
		dims = c.dims(0)
	}
	c.setTyped(0, c.attrType("dtype", dtype.Float32), slices.Concat(dims, c.attrInts("extra_shape"))...)
}

// setInts makes the first result an int64 constant. Its shape is exact even if its elements rest on a bound.
func (c *call) setInts(dims []int64, elements ...int64) {
	v := known(dtype.Int64, dims, elements...)
	v.contents.bounded = c.bounded
	c.bounded = false
	c.forward(0, v)
}

func shapeOf(c *call) {
	x := c.dims(0)
	rank := int64(len(x))
	s := attr.RangeOf(rank, c.attrInt("start", 0), c.attrInt("end", rank), 1)
	c.setInts([]int64{s.Count}, x[s.Start:][:s.Count]...)
}

func sizeOf(c *call) {
	if c.operand(0).Gap != nil {
		c.varies = true
		c.setTyped(0, dtype.Int64)
		return
	}
	c.setInts(nil, c.mul(c.dims(0)...))
}

func arange(c *call) {
	c.sketch(Open)
	if t := c.typeOf(0); t.IsFloat() {
		start, limit, delta := c.float(0), c.float(1), c.float(2)
		if c.require(delta != 0, "its step is 0") {
			c.set(0, c.truncate(max(0, math.Ceil(t.Round(limit-start)/delta))))
		}
		return
	}
	start, limit, delta := c.int(0), c.int(1), c.int(2)
	if delta < 0 {
		start, limit = limit, start
		delta = -max(delta, -math.MaxInt64)
	}
	if c.require(delta != 0, "its step is 0") {
		c.set(0, dims.CeilDiv(c.add(max(limit, start), -start), delta))
	}
}

func evalRange(c *call) []int64 {
	t, result := c.typeOf(0), make([]int64, dims.Count(c.resultDims()))
	start, delta := c.data(0)[0], c.data(2)[0]
	result[0] = start
	for i := 1; i < len(result); i++ {
		result[i], _ = addition.apply(t, result[i-1], delta)
		// Some runtimes add the step again and again, and some multiply it.
		if t.IsFloat() && ToFloat(result[i]) != ToFloat(start)+float64(float64(i)*ToFloat(delta)) {
			return nil
		}
	}
	return result
}
