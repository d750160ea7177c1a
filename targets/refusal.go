package targets

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// refusal is a kind of node that a tool is known not to take.
type refusal struct {
	applies func(*model.Model, *ir.Node) bool
	// reason is a clause, such as "Acme's compiler has no TopK". In it, {op} stands for the node's operator.
	reason string
}

// npuTool is what is known of a compiler for an NPU. Nothing goes to a chip on hope, so even the zero value refuses
// the kinds of node that few such compilers take.
type npuTool struct {
	refusals []refusal    // the first that applies gives the reason
	extras   []op.Name    // the operators outside the standard that it takes
	types    []dtype.Type // the element types that it takes besides commonTypes
}

var (
	commonTypes = []dtype.Type{dtype.Float32, dtype.Float16, dtype.Int64, dtype.Int32, dtype.Bool}
	// untriedNPUTool stands for a tool of which only the usual is assumed, such as that it reads pixels.
	untriedNPUTool = npuTool{types: []dtype.Type{dtype.Uint8, dtype.Int8}}
)

// refuses is a Target's Refuses.
func (t npuTool) refuses(public *onnxio.Model, node onnxio.Node) string {
	m := model.Of(public)
	n := makerOf(m, node.Outputs)
	if n == nil {
		return ""
	}
	for _, r := range t.refusals {
		if r.applies(m, n) {
			return strings.ReplaceAll(r.reason, "{op}", text.Safe(n.Op))
		}
	}
	if doubt := cmp.Or(t.doubtfulOperator(m, n, map[ir.NodeID]bool{}), t.doubtfulTensor(m, n)); doubt != "" {
		return "the NPU's compiler is not known to take " + doubt
	}
	return ""
}

// doubtfulOperator also looks into the function that n calls, and at the nodes that make its constants, which would be
// copied into its segment. It returns "" if all is well.
func (t npuTool) doubtfulOperator(m *model.Model, n *ir.Node, seen map[ir.NodeID]bool) (doubt string) {
	m.IR.Walk(n, map[*ir.Function]bool{}, func(inner *ir.Node) {
		switch name := inner.OpName(); {
		case doubt != "", m.IR.Callee(inner) != nil:
		case !op.IsStandard(name) && !slices.Contains(t.extras, name):
			doubt = text.Safe(name.String()) + ", an operator outside the standard"
		case inner.Is(op.ControlFlow):
			doubt = "control flow (" + inner.Op + ")"
		}
	})
	for _, v := range n.Reads {
		if maker := m.Value(v).Producer; maker != ir.None && m.Roles[maker] == model.Attached && !seen[maker] {
			seen[maker] = true
			doubt = cmp.Or(doubt, t.doubtfulOperator(m, m.Node(maker), seen))
		}
	}
	return doubt
}

func (t npuTool) doubtfulTensor(m *model.Model, n *ir.Node) string {
	for _, v := range slices.Concat(n.Reads, n.Results()) {
		switch info := m.Info(v); {
		case info.Container:
			return "sequences and optionals (" + text.Safe(n.Op) + ")"
		case info.Bounded:
			return "a size that depends on data"
		case m.Static[v], info.DType == dtype.Undefined, slices.Contains(commonTypes, info.DType):
		case !slices.Contains(t.types, info.DType) && !n.Is(op.Dequantize|op.Quantized) && !isQuantized(m, v):
			return "tensors of " + info.DType.String()
		}
	}
	return ""
}

// isQuantized reports whether the integers of v stand for floats, as they still do after a pool or a Reshape.
func isQuantized(m *model.Model, v ir.ValueID) bool {
	for elements := m.Info(v).DType; v != ir.None && m.Info(v).DType == elements; {
		maker := m.Graph.Producer(v)
		if maker == nil || maker.Is(op.Quantize|op.Quantized) {
			return maker != nil
		}
		v = maker.Input(0)
	}
	return false
}

// makerOf finds a node by the names of its results, or returns nil.
func makerOf(m *model.Model, results []string) *ir.Node {
	for _, name := range results {
		if v, found := m.Graph.Lookup(name); found {
			return m.Graph.Producer(v)
		}
	}
	return nil
}

// isOneOf holds for the standard operators in a list of names, which has spaces between them.
func isOneOf(names string) func(*model.Model, *ir.Node) bool {
	list := strings.Fields(names)
	return func(_ *model.Model, n *ir.Node) bool { return slices.ContainsFunc(list, n.IsOp) }
}

// refusalWarnings has one warning for each reason for which the tool refuses nodes that are not on the host.
func refusalWarnings(m *onnxio.Model, plan *partition.Plan, refuses func(*onnxio.Model, onnxio.Node) string) []string {
	isForTool := stepsForTool(model.Of(m), plan)
	var reasons []string
	names := map[string][]string{}
	for _, node := range m.Nodes() {
		if !isForTool[node.Name] {
			continue
		}
		reason := refuses(m, node)
		if reason == "" {
			continue
		}
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], node.Name)
	}
	return lists.Map(reasons, func(reason string) string {
		return warningf(plan, "%s, as at %s; %s rewrites such nodes or keeps them on the host",
			reason, text.List(names[reason], 2), option.Adapt)
	})
}
