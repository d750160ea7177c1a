package rewrite

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

const (
	// maxEager and eagerBudget bound what folding computes at once and keeps, in bytes: each result, and all of them.
	// The rest is computed when it is written.
	maxEager    = 4 << 20
	eagerBudget = 32 << 20
	// maxSettings is the most elements of a float initializer that is taken for a setting, not for learned weights.
	maxSettings = 8
)

// constant is a value that is the same in every run. Equal values share one.
type constant struct {
	id     int
	tensor *onnxpb.Tensor
	// raw is nil if folding does not look at the elements: they are learned, large, or in a data file. What is folded
	// then does not depend on whether that file is there.
	raw    []byte
	name   string // of the initializer that holds it; empty until there is one
	isPaid bool   // see payFor
}

// folder is one sweep of FoldConstants.
type folder struct {
	*Editor
	values    []*constant // by ir.ValueID; nil for what varies, and for a weight until a node asks for it
	byContent map[constantKey]*constant
	byRecipe  map[string][]*constant // by nodeKey, so that a repeated computation is not even evaluated
	sensitive []bool                 // by ir.ValueID
	count     int                    // of constants
	budget    int64

	sourceBytes []int64 // by ir.ValueID: the size of the weights that a result is made from, up to its own
	spareBytes  int64   // by which the weights may still grow
	sharedBytes int64   // of the weights that folding reads, less what has been stored in their place
}

// FoldConstants commits the edits so far. It then makes initializers of the results of nodes that read only constants,
// and merges equal ones. It leaves DequantizeLinear, which tells a compiler how a weight is quantised, whatever
// would have to compute with a tensor of more than MaxConstant bytes, and what costs too much to store (fold_cost.go).
// It returns how many nodes it folded.
func FoldConstants(e *Editor) (nodes int, err error) {
	if err := e.Commit(); err != nil {
		return 0, err
	}
	g := e.model.Graph
	f := &folder{
		Editor: e, values: make([]*constant, len(g.Values)), budget: eagerBudget,
		byContent: map[constantKey]*constant{}, byRecipe: map[string][]*constant{},
		sourceBytes: make([]int64, len(g.Values)), spareBytes: spareGrowth(e.model),
	}
	f.markSensitive()
	// A model needs a node, even if all that it returns is constant.
	keepOutputs := !slices.ContainsFunc(g.Outputs, func(v ir.ValueID) bool { return !f.dependsOnNoInput(v) })
	foldable := make([]bool, len(g.Nodes))
	for id, n := range g.All() {
		if keepOutputs && slices.ContainsFunc(n.Results(), func(v ir.ValueID) bool { return g.Values[v].IsOutput }) {
			continue
		}
		f.noteSource(n)
		for i, result := range f.resultsOf(n) {
			f.values[n.Output(i)] = result
			foldable[id] = true
		}
	}
	f.leaveCostly(foldable)
	for id := range g.Nodes {
		if foldable[id] {
			f.replace(&g.Nodes[id])
			nodes++
		}
	}
	return nodes, e.Commit()
}

func (f *folder) dependsOnNoInput(v ir.ValueID) bool {
	producer := f.model.Graph.Producer(v)
	if _, known := f.model.Shapes.Ints(v); known || producer == nil || f.model.Info(v).Bytes == 0 && f.model.IsProved(v) {
		return true
	}
	return !slices.ContainsFunc(producer.Reads, func(read ir.ValueID) bool { return !f.model.Static[read] })
}

// amplifiers can turn a difference in the last place into a large one.
var amplifiers = op.Rules[bool]{}.Add(op.Standard, map[string]bool{"Floor Ceil Round Sign Mod Sin Cos Tan": true})

// markSensitive finds the constants whose last bit can change a result. Runtimes differ in whether they round 16-bit
// floats between two nodes, so arithmetic in those is not folded there.
func (f *folder) markSensitive() {
	f.sensitive = make([]bool, len(f.values))
	for _, n := range slices.Backward(f.model.Graph.Nodes) {
		result := n.Output(0)
		if result == ir.None || !f.model.Static[result] || n.Is(op.ReadsShape) {
			continue
		}
		if f.sensitive[result] || amplifiers[n.OpName()] || !f.model.Info(result).DType.IsFloat() {
			for _, v := range n.Reads {
				f.sensitive[v] = true
			}
		}
	}
}

// replace makes initializers of the results of n.
func (f *folder) replace(n *ir.Node) {
	for _, v := range n.Outputs {
		name, result := f.Name(v), f.values[v]
		switch {
		case f.IsPinned(name):
			f.DefineWeight(name, result.tensor)
		case result.name == "":
			f.DefineWeight(name, result.tensor)
			result.name = name
		default:
			f.Rewire(name, result.name)
		}
	}
}

// resultsOf returns a constant for each result of n, or nil if it is not to be folded.
func (f *folder) resultsOf(n *ir.Node) []*constant {
	if n.IsConstant() {
		if t, stored := f.Stored(n.Output(0)); stored && len(n.Outputs) == 1 {
			f.sharedBytes += f.model.Info(n.Output(0)).Bytes
			return []*constant{f.adopt(t, true)}
		}
		return nil
	}
	if len(n.Outputs) == 0 || slices.ContainsFunc(n.Outputs, func(v ir.ValueID) bool { return !f.model.IsProved(v) }) {
		return nil
	}
	if results := f.inferredResults(n); results != nil {
		return results
	}
	if !n.Operator.Known || n.Domain != op.Standard || n.Is(op.Dequantize) || n.IsRandom() || len(n.Bodies) > 0 ||
		f.model.IR.Callee(n) != nil || n.Input(0) == ir.None {
		return nil
	}
	return f.computedResults(n)
}

// inferredResults are those that inference knows already: shape arithmetic, and tensors without elements.
func (f *folder) inferredResults(n *ir.Node) []*constant {
	var results []*constant
	for _, v := range n.Outputs {
		info := f.model.Info(v)
		values, known := f.model.Shapes.Ints(v)
		if !known && !slices.Contains(info.Dims, 0) {
			return nil
		}
		results = append(results, f.adopt(IntTensor(info.DType, info.Dims, values), true))
	}
	return results
}

// constantOf is nil for a value that varies.
func (f *folder) constantOf(v ir.ValueID) *constant {
	value := f.model.Value(v)
	if f.values[v] != nil || value.Dense == nil {
		return f.values[v]
	}
	tensor, look := value.Dense, !f.isLearned(v)
	if known, ok := f.model.Shapes.Ints(v); ok && !f.file.IsAtHand(tensor) {
		tensor = IntTensor(f.model.Info(v).DType, tensor.GetDims(), known)
	}
	f.values[v] = f.adopt(tensor, look)
	f.sharedBytes += f.model.Info(v).Bytes
	if f.values[v].name == "" && !value.Listed {
		f.values[v].name = value.Name
	}
	return f.values[v]
}

// isLearned reports whether an initializer is a float tensor of the original.
func (f *folder) isLearned(v ir.ValueID) bool {
	info := f.model.Info(v)
	if !info.DType.IsFloat() || dims.Count(info.Dims) <= maxSettings {
		return false
	}
	old, existed := f.model.AsOpened().Graph.Lookup(f.Name(v))
	return existed && f.model.AsOpened().Value(old).Origin == ir.Weight
}

// adopt returns the constant for a tensor: that of an equal one, if it may look at the elements and they are at hand.
func (f *folder) adopt(t *onnxpb.Tensor, look bool) *constant {
	f.count++
	adopted := &constant{id: f.count, tensor: t}
	size, sized := dtype.Type(t.GetDataType()).Bytes(t.GetDims())
	if !look || !sized || size > min(maxEager, max(f.budget, 1<<10)) || !f.file.IsAtHand(t) {
		return adopted
	}
	raw, err := f.file.Read(t)
	if err != nil {
		return adopted
	}
	key := keyOf(t, raw)
	if f.byContent[key] == nil {
		adopted.raw = raw
		if raw == nil { // it has no elements
			adopted.raw = []byte{}
		}
		f.byContent[key] = adopted
		f.budget -= size
	}
	return f.byContent[key]
}
