package original

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
)

// comparer holds one segment against the original. It asks of every tensor that the segment makes or stores whether
// the original defines that name in the same way. If so for all segments, the chain computes the original's function.
//
// Running cannot vouch for as much: an input reads only a few rows of an embedding, and takes one branch of an If.
type comparer struct {
	ctx      context.Context
	original *model.Model
	segment  *model.Model // without shapes
	tiled    bool
	excuses  *excuses // nil if no pass had a hand in the segment

	excused           bool  // something differs that a change of a pass explains
	stored, confirmed int64 // as for Original
	err               error // the first failure to read a weight
}

func (c *comparer) difference() string {
	var differences []string
	add := func(what string, names []string) {
		if len(names) > 0 {
			differences = append(differences, fmt.Sprintf("its %s differ from the original's in %s", what, text.List(names, 3)))
		}
	}
	add("opsets", c.changedOpsets())
	add("nodes", c.changedNodes())
	add("weights", c.changedWeights())
	add("functions", c.changedFunctions())
	return strings.Join(differences, ", and ")
}

// changedOpsets names the domains that the segment's nodes use in another version.
func (c *comparer) changedOpsets() []string {
	changed := map[string]bool{}
	for i := range c.segment.IR.Graph.Nodes {
		domain := c.segment.IR.Graph.Nodes[i].Domain
		if c.segment.IR.Opsets[domain] != c.original.IR.Opsets[domain] && !c.excuse(c.excuses.explainsAny()) {
			changed[cmp.Or(domain, "ai.onnx")] = true
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

func (c *comparer) changedNodes() []string {
	var names []string
	g := c.segment.IR.Graph
	for _, n := range g.All() {
		if g.Stored(n.Output(0)) == nil && !c.sameNode(n) && !c.excuse(c.passExplainsNode(n)) {
			names = append(names, n.Name)
		}
	}
	return names
}

func (c *comparer) sameNode(n *ir.Node) bool {
	source, copied := c.counterpart(n)
	return source != nil && c.sameNodes(source.Proto, copied)
}

// counterpart finds the original's node for n, or returns nil. It goes by the names of results, since those of nodes
// may be missing or repeated. copied is n without the changes that cutting makes.
func (c *comparer) counterpart(n *ir.Node) (source *ir.Node, copied *onnxpb.Node) {
	for position, name := range n.Proto.GetOutput() {
		v, known := c.original.Graph.Lookup(name)
		if name == "" || !known {
			continue // a result that the segment takes as an input gets a spare name, which no node reads
		}
		producer := c.original.Graph.Producer(v)
		if producer == nil || producer.Output(position) != v || source != nil && source != producer {
			return nil, nil
		}
		source = producer
	}
	if source == nil || len(source.Outputs) != len(n.Outputs) {
		return nil, nil
	}
	copied = onnxpb.ShallowCopy(n.Proto)
	copied.Output = source.Proto.GetOutput()
	if c.tiled {
		c.undoTiling(source, copied)
	}
	return source, copied
}

// undoTiling gives copied the original's value for the one operand or attribute that spells out a length that tiling
// shortens. Only running can tell whether the shortened one is right.
func (c *comparer) undoTiling(source *ir.Node, copied *onnxpb.Node) {
	operand, attribute := model.TilingMayChange(source.Proto)
	if operand >= 0 && operand < min(len(source.Proto.GetInput()), len(copied.GetInput())) {
		if _, known := c.original.Graph.Lookup(copied.GetInput()[operand]); !known {
			copied.Input = slices.Clone(copied.GetInput())
			copied.Input[operand] = source.Proto.GetInput()[operand]
		}
	}
	if whole := source.Attribute(attribute); whole != nil {
		copied.Attribute = slices.Clone(copied.GetAttribute())
		for i, a := range copied.GetAttribute() {
			if a.GetName() == attribute {
				copied.Attribute[i] = whole
			}
		}
	}
}

func (c *comparer) changedWeights() []string {
	var names []string
	g := c.segment.IR.Graph
	for i := range g.Values {
		v := ir.ValueID(i)
		c.stored += floatElements(g.Stored(v))
		if !c.sameWeight(v) && !c.excuse(c.passExplainsWeight(v)) {
			names = append(names, g.Values[i].Name)
		}
	}
	return names
}

// sameWeight holds for any value that the segment does not store.
func (c *comparer) sameWeight(v ir.ValueID) bool {
	g := c.segment.IR.Graph
	stored, sparse := g.Stored(v), g.Values[v].Sparse
	source, known := c.original.Graph.Lookup(g.Values[v].Name)
	switch {
	case stored == nil && sparse == nil:
		return true
	case !known:
		return c.excuses.stored(g.Values[v].Name) == nil // sameNode says which nodes may read it
	case sparse != nil:
		return c.sameSparse(c.original.Value(source).Sparse, sparse)
	case c.original.Graph.Stored(source) != nil:
		return c.confirm(c.sameTensor(c.original.Graph.Stored(source), stored), stored)
	}
	return c.original.Graph.Producer(source) != nil && c.isResult(source, stored)
}

// mostFolded is more elements than any release has folded into one constant.
const mostFolded = 1 << 10

// isResult reports whether a stored tensor can be the result of the original's shape arithmetic. An earlier release
// folded more than this one does; where this one does not know the values, only running can judge them.
func (c *comparer) isResult(source ir.ValueID, stored *onnxpb.Tensor) bool {
	elementType := dtype.Type(stored.GetDataType())
	count, _ := dtype.Elements(stored.GetDims())
	if !elementType.IsInteger() && elementType != dtype.Bool || elementType.Bits() < 8 || count > mostFolded {
		return false
	}
	values, known := c.original.Shapes.Ints(source)
	if !known {
		return true
	}
	info := c.original.Info(source)
	if info.DType != elementType || !slices.Equal(info.Dims, stored.GetDims()) {
		return false
	}
	var want []byte
	for _, value := range values {
		want = append(want, binary.LittleEndian.AppendUint64(nil, uint64(value))[:elementType.Bits()/8]...)
	}
	got, err := c.segment.File.Read(stored)
	c.fail(err)
	return slices.Equal(got, want)
}

// changedFunctions names the functions that the segment's nodes call, at any depth, and that the original defines
// otherwise or not at all.
func (c *comparer) changedFunctions() []string {
	changed := map[string]bool{}
	compared := map[*ir.Function]bool{}
	entered := map[*ir.Function]bool{}
	g := c.segment.IR.Graph
	for i := range g.Nodes {
		c.segment.IR.Walk(&g.Nodes[i], entered, func(n *ir.Node) {
			source, copied := c.original.IR.Callee(n), c.segment.IR.Callee(n)
			if source == nil && copied == nil || compared[source] {
				return
			}
			isSame := source != nil && copied != nil && c.sameFunction(source, copied)
			if !isSame && !c.excuse(c.excuses.explainsAny()) {
				changed[n.Op] = true
			}
			compared[source] = source != nil
		})
	}
	return slices.Sorted(maps.Keys(changed))
}

func (c *comparer) fail(err error) { c.err = cmp.Or(c.err, err) }
