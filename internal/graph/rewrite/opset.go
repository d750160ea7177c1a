package rewrite

import (
	"bytes"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
)

// lowering takes the nodes of a model back through the opsets.
type lowering struct {
	*Editor
	isTrial bool      // it only finds out how far it can go, and edits nothing
	node    ir.NodeID // of the main graph, being lowered
	inBody  bool
	hidden  map[string]int     // for each name, how many of the bodies around the node at hand define it
	added   map[string][]int64 // the lists that it stored itself
}

// LowerOpset lowers the standard opset towards wanted, as far as every node has an equal older form. It returns the
// opset that it reaches and, if that is not the wanted one, a node that holds it there, or nil for the model as a whole.
func LowerOpset(e *Editor, wanted int64) (reached int64, obstacle *ir.Node) {
	m := e.model
	if m.Opset() <= wanted || m.Opset() > newestOpset || len(m.IR.Functions) > 0 {
		return m.Opset(), nil
	}
	l := &lowering{Editor: e, isTrial: true, hidden: map[string]int{}, added: map[string][]int64{}}
	reached = max(wanted, OldestOpset)
	for id := range m.Graph.Nodes {
		l.node = ir.NodeID(id)
		if floor := l.lower(copyNode(m.Node(l.node).Proto), reached); floor > reached {
			reached, obstacle = floor, m.Node(l.node)
		}
	}
	if reached >= m.Opset() {
		return m.Opset(), obstacle
	}
	l.isTrial = false
	for id := range m.Graph.Nodes {
		l.node = ir.NodeID(id)
		l.lower(e.Change(l.node), reached)
	}
	header := e.Header()
	for i, imported := range header.GetOpsetImport() {
		if ir.Domain(imported.GetDomain()) == op.Standard {
			header.OpsetImport[i] = &onnxpb.Opset{Domain: imported.Domain, Version: &reached}
		}
	}
	return reached, obstacle
}

// lower changes n and its bodies, and returns the lowest opset, down to wanted, in which they have a form.
// Unless that is wanted, n is left half changed.
func (l *lowering) lower(n *onnxpb.Node, wanted int64) (floor int64) {
	floor = wanted
	wasInBody := l.inBody
	l.inBody = true
	for i, a := range n.GetAttribute() {
		n.Attribute[i] = MapBodies(a, func(body *onnxpb.Graph) *onnxpb.Graph {
			body = onnxpb.ShallowCopy(body)
			body.Node = mapSlice(body.GetNode(), copyNode)
			eachDefinition(body, func(name string) { l.hidden[name]++ })
			for _, inner := range body.GetNode() {
				floor = max(floor, l.lower(inner, wanted))
			}
			eachDefinition(body, func(name string) { l.hidden[name]-- })
			if hasNewType(body) {
				floor = l.model.Opset()
			}
			return body
		})
	}
	l.inBody = wasInBody
	if ir.Domain(n.GetDomain()) != op.Standard {
		return floor
	}
	name := op.Name{Op: n.GetOpType()}
	if !op.Lookup(name).Known || len(n.GetOutput()) == 0 || l.touches(n, func(v *shape.Info) bool { return isNewType(v.DType) }) {
		return l.model.Opset()
	}
	for version := l.model.Opset(); version > floor; version-- {
		if !l.undo(history[version][name], n) {
			return version
		}
	}
	return floor
}

// isNewType reports whether operators admitted t one by one, in ways that history leaves out.
func isNewType(t dtype.Type) bool { return t >= dtype.BFloat16 }

func hasNewType(body *onnxpb.Graph) (found bool) {
	eachType(body, func(t dtype.Type) { found = found || isNewType(t) })
	return found
}

func (l *lowering) undo(r revision, n *onnxpb.Node) bool {
	if r.isNew && r.undo == nil {
		return false
	}
	if len(r.types) > 0 || r.containers {
		isUnknown := func(name string) bool { return name != "" && l.typeOf(name) == dtype.Undefined }
		isNewlyTaken := func(v *shape.Info) bool { return slices.Contains(r.types, v.DType) || r.containers && v.Container }
		if slices.ContainsFunc(n.GetOutput(), isUnknown) || l.touches(n, isNewlyTaken) {
			return false
		}
	}
	for name, neutral := range r.attributes {
		if a := attributeOf(n, name); a != nil && neutral != nil && !hasValue(a, neutral) {
			return false
		}
		dropAttribute(n, name)
	}
	return r.undo == nil || r.undo(l, n)
}

func hasValue(a *onnxpb.Attribute, value any) bool {
	wanted, err := onnxpb.NewAttribute(a.GetName(), value)
	return err == nil && a.GetI() == wanted.GetI() && bytes.Equal(a.GetS(), wanted.GetS())
}

// lookup finds a tensor of the main graph, unless a body hides it behind one of its own.
func (l *lowering) lookup(name string) (ir.ValueID, bool) {
	v, found := l.model.Graph.Lookup(name)
	return v, found && l.hidden[name] == 0
}

// touches reports whether test holds for an operand or a result that the main graph describes.
func (l *lowering) touches(n *onnxpb.Node, test func(*shape.Info) bool) bool {
	return slices.ContainsFunc(slices.Concat(n.GetInput(), n.GetOutput()), func(name string) bool {
		v, found := l.lookup(name)
		return found && test(l.model.Info(v))
	})
}

// typeOf is Undefined for a body's own tensor.
func (l *lowering) typeOf(name string) dtype.Type {
	if v, found := l.lookup(name); found {
		return l.model.Info(v).DType
	}
	return dtype.Undefined
}

func (l *lowering) dimsOf(name string) ([]int64, bool) {
	if v, found := l.lookup(name); found && l.model.IsProved(v) {
		return l.model.Info(v).Dims, true
	}
	return nil, false
}

func (l *lowering) intsOf(name string) ([]int64, bool) {
	if v, found := l.lookup(name); found {
		return l.Ints(v)
	}
	values, found := l.added[name]
	return values, found
}

// trialName stands for a constant that a trial does not store.
const trialName = "\x00trial"

func (l *lowering) addInts(values []int64) string {
	name := trialName
	if !l.isTrial {
		name = l.AddInts(values...)
	}
	l.added[name] = values
	return name
}

func (l *lowering) addFloats(dims []int64, t dtype.Type, values ...float64) string {
	if l.isTrial {
		return trialName
	}
	return l.AddWeight("constant", FloatTensor(t, dims, values))
}
