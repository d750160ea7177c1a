package shape

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Limits on what inference does for one model. Past them a size is a Gap; only maxBytes gives an error.
const (
	maxBytes = 1 << 61 // all sizes together, so that callers can add them freely

	tinyElements     = 32      // evaluated at once, and free of charge
	smallElements    = 1 << 10 // offered by Result.Ints
	maxStored        = 1 << 16 // elements read from one stored tensor
	maxEvaluated     = 1 << 20 // elements of one evaluated value
	evaluationBudget = 1 << 23 // elements read and written by all evaluators
	stepBudget       = 1 << 22 // operands, results and list entries visited, on top of the model's own
	maxSequence      = 1 << 16 // tensors in one sequence
)

// inference is the state that all the scopes of a model share.
type inference struct {
	Options
	model     *ir.Model
	operators op.Rules[operator] // the catalogue, which a rule that enters a body cannot refer to without a cycle
	symbols   *symbols

	inputSymbols map[string]bool

	node     ir.NodeID // of the main graph, being inferred
	elements int64     // what is left of evaluationBudget
	steps    int64     // what is left of stepBudget

	functionWeights map[*ir.Function]int64
	bodyTensors     map[*onnxpb.Tensor]*contents // so that a body is read once, however often it is entered
	acquired        basis                        // by the node being inferred, from what happened inside it

	stale     []string // values that the file describes wrongly
	isStale   map[ir.ValueID]bool
	untyped   []string // values whose element type had to be assumed
	missing   []Missing
	isMissing map[string]bool
	unbound   *UnboundError
	failures  map[ir.NodeID]error
	fed       map[ir.ValueID]bool

	dilatedPools map[string]bool // by name: those with SAME padding, on which runtimes differ

	trial     *trial // nil, except for Sketches
	namedDims int    // how many of the trial's sizes went to symbols
}

// Infer describes every value of the main graph. An unknown size is a Gap, not an error. It fails when an input has
// unbound dimensions, when opts names something that the model lacks, when a node's operands contradict each other
// and when a size overflows.
func Infer(m *ir.Model, opts Options) (*Result, error) {
	if err := checkNames(m, opts); err != nil {
		return nil, err
	}
	main := newMainScope(m, opts)
	if err := main.bindInputs(); err != nil {
		return nil, err
	}
	if err := main.run(); err != nil {
		return nil, err
	}
	r := &Result{
		Values: main.values, Inner: main.inner, Warnings: main.warnings(), Missing: main.missing, Unbound: main.unbound,
		Failures: main.failures, ints: main.smallIntegers(),
	}
	for i := range r.Values {
		r.Values[i].contents = nil
	}
	return r, checkSum(m.Graph, r)
}

func newMainScope(m *ir.Model, opts Options) *scope {
	in := &inference{
		Options: opts, model: m, operators: catalogue(), symbols: newSymbols(opts.Dims),
		node: ir.None, elements: evaluationBudget, steps: stepBudget,
		functionWeights: map[*ir.Function]int64{}, bodyTensors: map[*onnxpb.Tensor]*contents{},
		isStale: map[ir.ValueID]bool{}, isMissing: map[string]bool{}, fed: lists.Set(opts.Fed), failures: map[ir.NodeID]error{},
		dilatedPools: map[string]bool{},
	}
	for _, g := range m.Graphs() {
		in.steps += 4 * graphSteps(g)
	}
	return &scope{inference: in, graph: m.Graph, opsets: m.Opsets, values: make([]Info, len(m.Graph.Values))}
}

// smallIntegers evaluates the integer and bool constants that are cheap to have.
func (s *scope) smallIntegers() map[ir.ValueID][]int64 {
	ints := map[ir.ValueID][]int64{}
	for id := range s.values {
		v := &s.values[id]
		if v.contents == nil || v.Container || v.contents.bounded || v.Assumed() || !v.DType.IsInteger() && v.DType != dtype.Bool {
			continue
		}
		if v.contents.small {
			s.force(v.contents)
		}
		if v.contents.ready() && !v.contents.rounded && len(v.contents.elements) <= smallElements {
			ints[ir.ValueID(id)] = slices.Clip(v.contents.elements)
		}
	}
	return ints
}

func (in *inference) warnings() (warnings []string) {
	if len(in.stale) > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"the file's value_info is stale for %s (%s); inferred types and shapes are used",
			text.Count(len(in.stale), "tensor"), text.List(in.stale, 3)))
	}
	if len(in.untyped) > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"the file declares no element type for %s; that of the node's first input is assumed",
			text.List(slices.Compact(slices.Sorted(slices.Values(in.untyped))), 3)))
	}
	if len(in.dilatedPools) > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"a dilated pool with SAME padding (%s) is sized as the standard says, but ONNX Runtime pads it less and may get "+
				"another shape; export it with explicit pads in place of auto_pad",
			text.List(slices.Sorted(maps.Keys(in.dilatedPools)), 3)))
	}
	return warnings
}

var errOverflow = errors.New("a size overflows")

// addBytes adds sizes, and stops just past maxBytes.
func addBytes(a, b int64) int64 { return min(min(a, maxBytes+1)+min(b, maxBytes+1), maxBytes+1) }

func checkSum(g *ir.Graph, r *Result) error {
	tooLarge := func(culprit string) error {
		return fmt.Errorf("%w: at %s the model's tensors add up to more than %s; check its dimensions",
			errOverflow, culprit, text.Bytes(maxBytes))
	}
	var sum int64
	for id := range r.Values {
		sum = addBytes(sum, r.Values[id].Bytes)
		if sum <= maxBytes {
			continue
		}
		if n := g.Producer(ir.ValueID(id)); n != nil {
			return tooLarge(n.String())
		}
		return tooLarge("tensor " + text.Quote(g.Values[id].Name))
	}
	for _, id := range slices.Sorted(maps.Keys(r.Inner)) {
		sum = addBytes(sum, addBytes(r.Inner[id].Weights, r.Inner[id].Total))
		if sum > maxBytes {
			return tooLarge(g.Nodes[id].String())
		}
	}
	return nil
}
