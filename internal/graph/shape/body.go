package shape

import (
	"cmp"
	"errors"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// graphSteps is the cost of one pass over a graph.
func graphSteps(g *ir.Graph) int64 {
	const bytesPerStep = 256 // names are hashed
	steps := tinyElements + len(g.Values) + len(g.Outputs)
	for _, n := range g.All() {
		steps += 1 + len(n.Inputs) + len(n.Outputs) + len(n.Proto.GetAttribute()) + (len(n.Op)+len(n.Domain))/bytesPerStep
	}
	for i := range g.Values {
		steps += len(g.Values[i].Name) / bytesPerStep
	}
	return int64(steps)
}

// pass is the outcome of inferring a body once.
type pass struct {
	outputs []Info
	inner   Inner // without weights
	err     error
}

// body finds the graph in an attribute, or gives up.
func (c *call) body(name string) *ir.Graph {
	for _, body := range c.node.Bodies {
		if body.Attribute == name {
			return body.Graph
		}
	}
	if c.needAttr(name) != nil {
		c.unknown(UnknownOperator, "its body is an argument of a function")
	}
	return nil
}

// enter infers a body of the node, which borrows from the node's own graph.
func (c *call) enter(g *ir.Graph, inputs []Info) pass {
	return c.visit(&scope{inference: c.scope.inference, graph: g, opsets: c.scope.opsets, attributes: c.scope.attributes},
		inputs, true)
}

func (c *call) visit(s *scope, inputs []Info, ownsInputs bool) pass {
	g := s.graph
	if s.steps > 0 {
		s.steps = max(s.steps-graphSteps(g), 0)
	}
	if s.steps == 0 {
		gap := c.newGap(UnreadableValue, tooMuchWork)
		return pass{inner: Inner{Gap: gap}, outputs: slices.Repeat([]Info{{Gap: gap}}, len(g.Outputs))}
	}
	if len(inputs) != len(g.Inputs) {
		return pass{err: errors.New("its operands do not match the inputs of its body")}
	}
	s.values = make([]Info, len(g.Values))
	for i, id := range g.Inputs {
		s.values[id] = inputs[i]
	}
	for id := range g.Values {
		if v := &g.Values[id]; v.Origin == ir.Borrowed {
			outer, _ := c.scope.graph.Lookup(v.Name)
			s.values[id] = c.scope.values[outer]
		}
	}
	if err := s.run(); err != nil {
		return pass{err: err}
	}
	p := pass{inner: s.activations(ownsInputs)}
	p.inner.MACs = s.macs
	p.outputs = lists.Map(g.Outputs, func(id ir.ValueID) Info { return s.values[id] })
	return p
}

// keep counts a pass towards the node's memory, or makes its failure the node's.
func (c *call) keep(p pass) bool {
	c.accept(p.err)
	c.inner = cmp.Or(c.inner, &Inner{})
	c.inner.widen(p.inner)
	return c.ok()
}

// widen makes room for an alternative: another branch or another iteration.
func (in *Inner) widen(other Inner) {
	in.Peak = max(in.Peak, other.Peak)
	in.Total = max(in.Total, other.Total)
	in.MACs = max(in.MACs, other.MACs)
	in.Gap = cmp.Or(in.Gap, other.Gap)
}

// omitted stands for an argument that the caller of a function left out.
func (v *Info) omitted() bool { return !v.shaped && !v.Container && v.Gap == nil }

func callFunction(c *call, f *ir.Function) {
	c.forgetTypes()
	s := &scope{inference: c.scope.inference, graph: f.Graph, opsets: f.Opsets, attributes: map[string]*onnxpb.Attribute{}}
	if !c.require(len(c.in) <= len(f.Graph.Inputs) && len(c.out) <= len(f.Graph.Outputs),
		"it has more operands or results than its function") || !c.spend(int64(len(f.Proto.GetAttributeProto())+len(f.Graph.Values))) {
		return
	}
	for _, fallback := range f.Proto.GetAttributeProto() {
		s.attributes[fallback.GetName()] = fallback
	}
	for _, a := range c.node.Proto.GetAttribute() {
		if resolved := c.scope.resolve(a); resolved != nil {
			s.attributes[a.GetName()] = resolved
		}
	}
	arguments := make([]Info, len(f.Graph.Inputs))
	for i, v := range c.in {
		if v != nil {
			arguments[i] = *v
		}
	}
	c.yield(c.visit(s, arguments, false))
}

// activations measures a body that has been inferred. The inputs of a function belong to its caller.
func (s *scope) activations(ownsInputs bool) (inner Inner) {
	g := s.graph
	program := ir.Program{Nodes: g.AllNodes(), Outputs: g.Outputs}
	if ownsInputs {
		program.Inputs = g.Inputs
	}
	lifetimes := g.Lifetimes(program)
	for _, l := range lifetimes {
		inner.Total = addBytes(inner.Total, s.values[l.Value].Bytes)
		inner.Gap = cmp.Or(inner.Gap, s.values[l.Value].Gap)
	}
	if len(g.Nodes) == 0 || inner.Total > maxBytes {
		inner.Peak = inner.Total
		return inner
	}
	for id, live := range ir.LiveBytes(lifetimes, len(g.Nodes), func(v ir.ValueID) int64 { return s.values[v].Bytes }) {
		nested := s.inner[ir.NodeID(id)]
		inner.Peak = max(inner.Peak, addBytes(live, nested.Peak))
		inner.Total = addBytes(inner.Total, nested.Total)
		inner.Gap = cmp.Or(inner.Gap, nested.Gap)
	}
	return inner
}

// finishInner is the Inner of a node that has bodies or calls a function.
func (c *call) finishInner() Inner {
	inner := Inner{Gap: c.gap}
	if c.inner != nil {
		inner = *c.inner
	} else if c.gap == nil {
		inner.Gap = c.newGap(UnknownOperator, "there is no rule for the bodies of "+c.operatorName())
	}
	if c.scope.isMain() {
		inner.Weights = c.scope.innerWeights(c.node)
	}
	return inner
}

// innerWeights sums the weights in the bodies and functions below n, whether they run or not.
func (in *inference) innerWeights(n *ir.Node) (sum int64) {
	for _, body := range n.Bodies {
		sum = addBytes(sum, in.graphWeights(body.Graph))
	}
	f := in.model.Callee(n)
	if f == nil {
		return sum
	}
	if _, done := in.functionWeights[f]; !done {
		in.functionWeights[f] = addBytes(in.graphWeights(f.Graph), tensorBytes(f.Proto.GetAttributeProto()))
	}
	return addBytes(addBytes(sum, in.functionWeights[f]), tensorBytes(n.Proto.GetAttribute()))
}

func (in *inference) graphWeights(g *ir.Graph) (sum int64) {
	for i := range g.Values {
		if v := &g.Values[i]; v.Origin == ir.Weight {
			sum = addBytes(sum, weightBytes(stored(v.Dense, v.Sparse)))
		}
	}
	for _, n := range g.All() {
		sum = addBytes(sum, in.innerWeights(n))
		for _, a := range n.Proto.GetAttribute() {
			if n.IsConstant() && a.GetRefAttrName() == "" {
				sum = addBytes(sum, weightBytes(constantIn(a.GetName(), a)))
			}
		}
	}
	return sum
}

// tensorBytes sums the tensors that are handed to a function as attributes.
func tensorBytes(attributes []*onnxpb.Attribute) (sum int64) {
	for _, a := range attributes {
		sum = addBytes(sum, weightBytes(stored(a.GetT(), a.GetSparseTensor())))
	}
	return sum
}

func weightBytes(v Info) int64 {
	if size, ok := v.DType.Bytes(v.Dims); ok || v.DType.Bits() == 0 {
		return size
	}
	return maxBytes + 1
}
