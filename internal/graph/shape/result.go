// Package shape infers the type and shape of every value, evaluating the arithmetic that computes shapes.
//
// A scope walks the nodes of one graph in order and hands each, as a call, to the rule of its operator. Operators that
// take part in shape arithmetic also have an evaluator, which runs at once on tiny constants and otherwise only when a
// rule asks for the result. The ops_*.go files hold the rules and the eval_*.go files the evaluators.
package shape

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Options say what the file leaves open.
type Options struct {
	// Dims binds symbolic dimensions by name, in inputs and in value_info alike.
	Dims map[string]int64
	// Shapes gives the shape of an input, or a bound on a tensor whose size inference cannot tell.
	Shapes map[string][]int64
	// Symbolic lets the inputs keep dimensions that are not bound. What they size has a Gap, and so has the result
	// of a node whose operands contradict each other: the caller may want only a part that lacks it.
	Symbolic bool
	// Fed lists values that a caller will feed in place of the graph, as the inputs of a part. Their elements are not
	// relied on, and a shape that is given for one is exact.
	Fed []ir.ValueID
	// Read returns the packed little-endian bytes of a stored tensor, however it is stored. It is called only for
	// small tensors whose values matter, and fails if they lie in a data file that is absent.
	Read func(*onnxpb.Tensor) ([]byte, error)
}

// Result describes a main graph.
type Result struct {
	Values   []Info // by ir.ValueID
	Inner    map[ir.NodeID]Inner
	Warnings []string
	// Missing lists, in running order, the tensors whose shapes would close the Gaps.
	Missing []Missing
	// Unbound is set if Options.Symbolic left something open.
	Unbound *UnboundError
	// Failures has the contradictions that Options.Symbolic passed over.
	Failures map[ir.NodeID]error
	// Sketches is left for the caller to fill, for the ends of a part.
	Sketches map[ir.ValueID]Sketch

	ints map[ir.ValueID][]int64
}

// Info is what is known of one value.
type Info struct {
	DType dtype.Type // of the elements, for a sequence; Undefined if unknown
	Dims  []int64    // set if Gap is nil and this is no Container
	Bytes int64      // set if Gap is nil

	// Container marks a sequence or an optional.
	Container bool
	// Bounded means that Dims and Bytes are only a bound, from Options.Shapes or from the size of what NonZero or
	// Compress reads: the true size depends on data.
	Bounded bool

	shaped   bool // Dims holds, as it does for strings in spite of their Gap
	optional bool // the Container is no sequence
	basis    basis
	exact    axisSet // if Bounded: the axes that do not rest on the bound

	// Gap says why the size is unknown, and is nil when it is known. Values downstream share their cause's Gap.
	Gap *Gap

	contents *contents // nil if they vary from run to run; kept only during inference
}

// Inner is what the bodies of a node, or the function that it calls, add at any depth.
// A loop counts one iteration, and a node with several branches the weights of all and the activations of the largest.
// What a body borrows, and the arguments of a function, belong to the enclosing graph and are not counted again.
type Inner struct {
	Weights, Peak, Total int64
	// MACs counts multiply-adds: of every iteration if their number is known, and else of one.
	MACs int64
	Gap  *Gap // set if a size in there is unknown
}

// Cause is a kind of Gap.
type Cause uint8

// The causes of an unknown size.
const (
	DependsOnData   Cause = iota // Unique, NonMaxSuppression, a Reshape to a computed shape
	UnknownOperator              // no rule, and no usable value_info
	UnreadableValue              // a value that a rule needs lies in an absent data file, or is too large to evaluate
	Unsized                      // strings and maps
	Unbound                      // a dimension of an input, under Options.Symbolic
)

// Gap is the place where sizes stop being known.
type Gap struct {
	Cause  Cause
	Node   ir.NodeID  // in the main graph; None if the value is an input or a weight
	Value  ir.ValueID // the first value of the main graph whose size is unknown; None if only a body's is
	Detail string     // a clause that completes "its size is unknown: ...", safe to print
	// Pattern is what is known of the shape, as the command takes it and with N for what is not: "Nx3". It may be empty.
	Pattern string

	at *ir.Node // where it arose, in any graph
}

// Ints returns the elements of an integer or bool value, if they are sure to be the same in every run.
// The caller must not change them.
func (r *Result) Ints(v ir.ValueID) ([]int64, bool) {
	elements, ok := r.ints[v]
	return elements, ok
}
