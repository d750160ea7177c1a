package shape

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// basis is a set of things that a value rests on, besides the graph. A result takes over those of all that its node reads.
type basis uint8

const (
	onAssumption  basis = 1 << iota // see Info.Assumed
	onGivenBound                    // a bound from the options, as opposed to one that an operator has by nature
	onData                          // its elements vary with what is fed, not just with its shape
	onFailedTrial                   // a node did not accept the sizes of a trial: see Sketches
)

// Assumed reports whether the shape or the elements rest on something that inference cannot prove: the file's
// value_info, a shape or a rank from Options.Shapes, or a rounding on which runtimes differ. Such a value counts for
// memory like any other, but nothing that is computed from it may be replaced with a constant.
func (v *Info) Assumed() bool { return v.basis&onAssumption != 0 }

// rest notes that v, and any node in whose body it lies, rests on more.
func (in *inference) rest(v *Info, more basis) {
	v.basis |= more
	in.acquired |= more
}

// readBasis is what the results of the node take over from the values that it reads.
func (c *call) readBasis() (sum basis) {
	for _, v := range c.node.Reads {
		sum |= c.scope.values[v].basis
	}
	if c.node.Is(op.ReadsShape) {
		sum &^= onData
	}
	if c.node.IsRandom() {
		sum |= onData
	}
	return sum
}

// roundedToHalf reports whether elements, which eval gave, were rounded to a 16-bit float. A runtime may compute a run
// of such nodes in float32 and round only once, or not at all.
func (c *call) roundedToHalf(eval evaluator, elements []int64) bool {
	if !c.out[c.result].DType.IsHalf() || c.node.Is(op.MovesData) {
		return false
	}
	wide := *c
	wide.in = slices.Clone(c.in)
	for i, v := range c.in {
		if v != nil && v.DType.IsHalf() {
			wide.in[i] = new(*v)
			wide.in[i].DType = dtype.Float64
		}
	}
	wide.out = slices.Clone(c.out)
	wide.out[c.result].DType = dtype.Float64
	return !slices.Equal(eval(&wide), elements)
}
