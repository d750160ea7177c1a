package rewrite

import (
	"bytes"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// lowering takes the nodes of a model back through the opsets.
type lowering struct {
	*Editor
	node   ir.NodeID          // of the main graph, being lowered
	hidden map[string]bool    // what the bodies around the node at hand define; nil in the main graph
	added  map[string][]int64 // the lists that it stored itself
}

// LowerOpset lowers the standard opset towards wanted, as far as every node has an equal older form. It returns the
// opset that it reaches and, if that is not the wanted one, a node that holds it there, or nil for the model as a whole.
func LowerOpset(e *Editor, wanted int64) (reached int64, obstacle *ir.Node) {
	m := e.model
	if m.Opset() <= wanted || m.Opset() > newestOpset || len(m.IR.Functions) > 0 {
		return m.Opset(), nil
	}
	// A trial, whose edits are thrown away, finds out how far the model can go.
	reached, obstacle = lowerNodes(Reader(m), max(wanted, OldestOpset))
	if reached >= m.Opset() {
		return m.Opset(), obstacle
	}
	lowerNodes(e, reached)
	header := e.Header()
	for i, imported := range header.GetOpsetImport() {
		if ir.Domain(imported.GetDomain()) == op.Standard {
			header.OpsetImport[i] = &onnxpb.Opset{Domain: imported.Domain, Version: &reached}
		}
	}
	return reached, obstacle
}

func lowerNodes(e *Editor, wanted int64) (reached int64, obstacle *ir.Node) {
	l := &lowering{Editor: e, added: map[string][]int64{}}
	reached = wanted
	for id := range e.model.Graph.Nodes {
		l.node = ir.NodeID(id)
		if floor := l.lower(e.Change(l.node), reached); floor > reached {
			reached, obstacle = floor, e.model.Node(l.node)
		}
	}
	return reached, obstacle
}

// lower changes n and its bodies, and returns the lowest opset, down to wanted, in which they have a form.
// Unless that is wanted, n is left half changed.
func (l *lowering) lower(n *onnxpb.Node, wanted int64) (floor int64) {
	floor = wanted
	for i, a := range n.GetAttribute() {
		n.Attribute[i] = MapBodies(a, func(body *onnxpb.Graph) *onnxpb.Graph {
			body = onnxpb.ShallowCopy(body)
			body.Node = lists.Map(body.GetNode(), copyNode)
			inside := *l
			inside.hidden = definedIn(body)
			maps.Copy(inside.hidden, l.hidden)
			for _, inner := range body.GetNode() {
				floor = max(floor, inside.lower(inner, wanted))
			}
			eachType(body, func(t dtype.Type) {
				if isNewType(t) {
					floor = l.model.Opset()
				}
			})
			return body
		})
	}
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
		if a := takeAttribute(n, name); a != nil && neutral != nil && !hasValue(a, neutral) {
			return false
		}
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
	return v, found && !l.hidden[name]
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
