package shape

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

var controlOps = family{
	"If":          {infer: branch},
	"Loop":        {infer: loop},
	"Scan":        {infer: scan},
	"SequenceMap": {infer: sequenceMap},
}

// scalar is the one element of v, if it can be had.
func (in *inference) scalar(v *Info) (int64, bool) {
	if !v.shaped || dims.Count(v.Dims) != 1 {
		return 0, false
	}
	if elements, ok := in.elementsOf(v); ok {
		return elements[0], true
	}
	return 0, false
}

// varying is v without its elements: all that holds of it in every run, or in every iteration.
func (c *call) varying(v Info) Info {
	return c.mapItems(v, func(tensor *Info) { tensor.contents = nil })
}

// resting marks v, its shape and its elements, as resting on a bound.
func (c *call) resting(v Info) Info {
	v = c.mapItems(v, func(tensor *Info) { tensor.contents, tensor.Bounded, tensor.exact = nil, len(tensor.Dims) > 0, 0 })
	if v.Container && v.Gap == nil && v.contents != nil && c.ok() {
		v.Bounded = true
		v.contents.bounded = true
	}
	return v
}

// mapItems changes a copy of a tensor, or of each tensor in a container.
func (c *call) mapItems(v Info, change func(tensor *Info)) Info {
	if !v.Container {
		change(&v)
	} else if v.contents != nil && c.spend(int64(len(v.contents.items))) {
		v.contents = &contents{items: slices.Clone(v.contents.items), err: v.contents.err, bounded: v.contents.bounded}
		for i, item := range v.contents.items {
			v.contents.items[i] = c.mapItems(item, change)
		}
	}
	return v
}

func (c *call) sameShape(a, b Info) bool {
	if a.Container && b.Container && a.contents != nil && b.contents != nil {
		return c.spend(int64(len(a.contents.items))) && slices.EqualFunc(a.contents.items, b.contents.items, c.sameShape)
	}
	return a.shaped && b.shaped && a.DType == b.DType && slices.Equal(a.Dims, b.Dims)
}

// either describes a value that is a in some runs and b in others.
func (c *call) either(a, b Info, why string) Info {
	switch {
	case a.optional && a.contents != nil && len(a.contents.items) == 0 && b.optional && b.contents != nil:
		return mayBeEmpty(c.varying(b))
	case b.optional && b.contents != nil && len(b.contents.items) == 0 && a.optional && a.contents != nil:
		return mayBeEmpty(c.varying(a))
	case !c.sameShape(a, b) && c.scope.trial != nil && a.shaped && b.shaped:
		c.scope.acquired |= onFailedTrial
	case !c.sameShape(a, b):
		gap := cmp.Or(a.Gap, b.Gap)
		if gap == nil || gap.Cause == Unsized {
			gap = c.newGap(DependsOnData, why)
		}
		return Info{DType: cmp.Or(a.DType, b.DType), Container: a.Container, optional: a.optional, Gap: gap}
	case a.Bounded || b.Bounded:
		exact := a.exactAxes() & b.exactAxes()
		a = c.resting(a)
		a.exact = exact
	}
	if a.optional && b.contents.err != nil {
		return mayBeEmpty(c.varying(a))
	}
	return c.varying(a)
}

func branch(c *call) {
	c.forgetTypes()
	whenTrue, whenFalse := c.body("then_branch"), c.body("else_branch")
	condition, decided := c.scope.scalar(c.operand(0))
	if !c.ok() || !c.require(min(len(whenTrue.Outputs), len(whenFalse.Outputs)) >= len(c.out), "a branch has too few outputs") {
		return
	}
	if decided && condition == 0 {
		whenTrue, whenFalse = whenFalse, whenTrue
	}
	taken := c.enter(whenTrue, nil)
	if decided && !c.in[0].contents.bounded {
		c.yield(taken)
		return
	}
	// A branch that is invalid for these shapes is one that no successful run takes.
	other := c.enter(whenFalse, nil)
	if taken.err != nil && other.err == nil {
		taken = other
	} else if other.err != nil {
		other = taken
	}
	if !c.keep(taken) || !c.keep(other) {
		return
	}
	for i := range c.out {
		v := c.either(taken.outputs[i], other.outputs[i], "its branches differ in shape, and the data decides which one runs")
		if decided && v.Gap != nil && taken.outputs[i].Gap == nil && other.outputs[i].Gap == nil {
			v = c.resting(taken.outputs[i])
			c.scope.acquired |= onAssumption // the other branch may give another rank
		}
		c.forward(i, v)
	}
}

// yield makes the outputs of a pass the results of the node.
func (c *call) yield(p pass) {
	if c.keep(p) {
		for i, v := range p.outputs {
			c.forward(i, v)
		}
	}
}

// operands copies a run of operands, none of which may be omitted.
func (c *call) operands(from, to int) []Info {
	return lists.Map(lists.Range(from, to), func(i int) Info { return *c.operand(i) })
}

// stacked is the tensor that n tensors like v make along a new axis.
func (c *call) stacked(v Info, along, n int64) Info {
	if !v.shaped {
		return Info{DType: v.DType, Gap: cmp.Or(v.Gap, c.newGap(DependsOnData, "its body gives no tensor to stack"))}
	}
	return Info{DType: v.DType, Dims: dims.Inserted(v.Dims, c.axis(along, len(v.Dims)+1), n), Bounded: v.Bounded, shaped: true}
}

// unstacked is one slice of v along an axis.
func (c *call) unstacked(v Info, along int64) Info {
	if !v.shaped || !c.require(len(v.Dims) > 0, "it cannot iterate over a scalar") {
		return v
	}
	return c.sized(Info{DType: v.DType, Dims: dims.Without(v.Dims, c.axis(along, len(v.Dims))), Bounded: v.Bounded, shaped: true})
}

// sized measures a tensor that is not itself a result.
func (c *call) sized(v Info) Info {
	c.accept(c.scope.measure(&v))
	return v
}

func scan(c *call) {
	c.forgetTypes()
	g, scanned := c.body("body"), c.positive("num_scan_inputs")
	batched := c.opset() < 9 // then the lengths come first, and every tensor has a batch axis
	first := int(fromBool(batched))
	states := len(c.in) - first - int(min(scanned, int64(len(c.in)+1)))
	if !c.ok() || !c.require(states >= 0 && len(g.Outputs) >= max(states, len(c.out)), "its body does not match its operands") {
		return
	}
	inputs, axes := c.operands(first, len(c.in)), c.attrList("scan_input_axes", int(scanned), 0)
	for i := range inputs {
		inputs[i] = c.varying(inputs[i])
		if batched {
			inputs[i] = c.unstacked(inputs[i], 0)
		}
		if i >= states {
			inputs[i] = c.unstacked(inputs[i], axes[i-states])
		}
	}
	p := c.enter(g, inputs)
	if !c.keep(p) {
		return
	}
	x := c.atLeast(first+states, first+1)
	steps := x[first+c.axis(axes[0], len(x)-first)]
	c.inner.MACs = op.Times(c.inner.MACs, steps, op.Times(x[:first]...))
	bounded, outputAxes := c.bounded, c.attrList("scan_output_axes", len(g.Outputs)-states, 0)
	c.bounded = false
	for i, v := range p.outputs {
		if i < states {
			c.forward(i, c.varying(*c.operand(first + i)))
			continue
		}
		v = c.stacked(v, outputAxes[i-states], steps)
		if batched {
			v = c.stacked(v, 0, x[0])
		}
		v.Bounded = v.shaped && (v.Bounded || bounded)
		c.forward(i, v)
	}
}

func sequenceMap(c *call) {
	c.forgetTypes()
	g, length := c.body("body"), len(c.items(0))
	results := make([][]Info, len(c.out))
	var work int64
	for step := 0; step < length && c.ok() && c.require(len(g.Outputs) >= len(c.out), "its body has too few outputs"); step++ {
		inputs := c.operands(0, len(c.in))
		for i, v := range inputs {
			if v.Container && c.require(len(c.items(i)) == length, "its sequences differ in length") {
				inputs[i] = c.items(i)[step]
			}
		}
		p := c.enter(g, inputs)
		work = op.Plus(work, p.inner.MACs)
		if c.keep(p) {
			for i := range results {
				results[i] = append(results[i], p.outputs[i])
			}
		}
	}
	if c.ok() {
		c.keep(pass{inner: Inner{MACs: work}}) // an empty sequence never enters the body
	}
	for i, items := range results {
		c.setSequence(i, dtype.Undefined, items)
	}
}
