// Package rotary writes a rotary position embedding with one MatMul, in place of nodes that shuffle and negate.
//
// It matches no spelling. From a tensor x, the root, it pushes the positions of one row through the nodes that follow,
// and so learns each later tensor as a formula in that row (formula.go, follow.go). Where the formula is a rotation by
// tables, the region becomes x*C + (x@P)*S. Where only rotate_half can be told apart, that becomes x@P (write.go).
package rotary

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// MaxWidth is the longest last axis that is rewritten. The MatMul's work grows with its square, and no attention head
// is wider.
const MaxWidth = 512

// The search from one root ends after so many nodes, or so many whole rows, so that a long chain takes linear time.
const (
	maxRegionNodes = 256
	maxWholeRows   = 16
)

// Count is how many regions Run would rewrite. It edits nothing.
func Count(e *rewrite.Editor) int { return len(find(e)) }

// Run rewrites every region, and returns how many. Tables that are constants are left as nodes on constants, to be folded.
// With the argument over=tokens, the products are made before the heads are split.
func Run(e *rewrite.Editor) int {
	regions := find(e)
	w := &writer{Writer: emit.New(e), built: map[string]emit.Tensor{}}
	for _, r := range regions {
		w.replace(r)
	}
	w.Flush()
	return len(regions)
}

// region is the nodes between a root and an exit, which nothing else reads into.
type region struct {
	root, exit ir.ValueID
	shape      []int64 // in which the root is read
	formula    formula
	nodes      []ir.NodeID
	working    int // how many of the nodes do more than reshape
}

// awkwardness chooses among regions that differ only in their Reshapes. The matrix should span one head: not all heads,
// and not the single pair that an interleaved spelling reshapes to.
func (r region) awkwardness() int {
	if len(r.formula) == 2 {
		return MaxWidth + 1
	}
	return len(r.formula)
}

// find returns regions that share no node, in the order of their exits. A larger region wins over those inside it.
func find(e *rewrite.Editor) []region {
	m := e.Model()
	if m.Opset() < 7 {
		return nil
	}
	var all []region
	inside := make([]bool, len(m.Graph.Values)) // values inside a region that was found, which could only start a smaller one
	for v := range m.Graph.Values {
		if inside[v] || !canBeRoot(m, ir.ValueID(v)) {
			continue
		}
		regions := regionsFrom(e, ir.ValueID(v), rootDims(m, ir.ValueID(v)))
		for _, r := range regions {
			r.markInside(m, inside)
		}
		if len(regions) > 0 {
			inside[regions[len(regions)-1].exit] = false
		}
		all = append(all, regions...)
	}
	slices.SortStableFunc(all, func(a, b region) int {
		return cmp.Or(b.working-a.working, a.awkwardness()-b.awkwardness(), len(a.nodes)-len(b.nodes))
	})
	var chosen []region
	taken := make([]bool, len(m.Graph.Nodes))
	// A MatMul would spread an infinity over the whole row. A sum or a cast to float16 makes one of a mask's huge number.
	mayBeInfinite := emit.HugeValues(e, 65504, func(maker *ir.Node) bool { return maker != nil && maker.IsOp("Log") })
	for _, r := range all {
		if slices.ContainsFunc(r.nodes, func(id ir.NodeID) bool { return taken[id] }) || mayBeInfinite(r.exit) {
			continue
		}
		for _, id := range r.nodes {
			taken[id] = true
		}
		chosen = append(chosen, r)
	}
	slices.SortFunc(chosen, func(a, b region) int { return cmp.Compare(m.Value(a.exit).Producer, m.Value(b.exit).Producer) })
	return chosen
}

func (r region) markInside(m *model.Model, inside []bool) {
	for _, id := range r.nodes {
		for _, v := range m.Node(id).Outputs {
			inside[v] = !m.Node(id).Is(op.View)
		}
	}
}

func canBeRoot(m *model.Model, v ir.ValueID) bool {
	info := m.Info(v)
	if m.Static[v] || !emit.HasElements(m, v) || len(info.Dims) == 0 {
		return false
	}
	width := dims.Last(info.Dims)
	return info.DType.IsFloat() && info.DType.Bits() >= 16 && width >= 2 && width <= MaxWidth &&
		slices.ContainsFunc(m.Value(v).Readers, func(id ir.NodeID) bool { return m.Node(id).Is(op.MovesData) })
}

// rootDims is the shape of a root. But where a Reshape has split features into pairs, it joins them again: the Reshape
// may come straight from all heads, and then no tensor has one head as its last axis.
func rootDims(m *model.Model, v ir.ValueID) []int64 {
	shape := m.Info(v).Dims
	last := len(shape) - 1
	maker := m.Graph.Producer(v)
	if shape[last] != 2 || maker == nil || !maker.Is(op.View) || !emit.IsPlain(m, maker) {
		return shape
	}
	before := dims.Padded(m.Info(maker.Input(0)).Dims, 1)
	for axis := last - 1; axis >= 0; axis-- {
		width := dims.Count(shape[axis:])
		if width > MaxWidth || before[len(before)-1]%width != 0 {
			break
		}
		if width > 2 {
			return append(slices.Clone(shape[:axis]), width)
		}
	}
	return shape
}

// regionsFrom follows a root, and returns a region for each tensor that can be an exit.
func regionsFrom(e *rewrite.Editor, root ir.ValueID, shape []int64) []region {
	m := e.Model()
	t := &tracer{e: e, m: m, root: root, leading: shape[:len(shape)-1], width: dims.Last(shape)}
	t.formulas = map[ir.ValueID]formula{root: identity(t.width)}
	var regions []region
	waiting := slices.Clone(m.Value(root).Readers) // ascending, so that a node comes after those that it reads
	wholeRows := 0
	for visits := 0; len(waiting) > 0 && visits < maxRegionNodes && wholeRows < maxWholeRows; visits++ {
		id := waiting[0]
		waiting = waiting[1:]
		if m.Roles[id] != model.Step {
			continue
		}
		for _, v := range t.follow(m.Node(id)) {
			if t.isWholeRow(v) && !m.Node(id).Is(op.View) {
				wholeRows++
			}
			if r, ok := t.regionEndingAt(v); ok {
				regions = append(regions, r)
			}
			waiting = slices.Concat(waiting, m.Value(v).Readers)
			slices.Sort(waiting)
			waiting = slices.Compact(waiting)
		}
	}
	return regions
}

func (t *tracer) regionEndingAt(exit ir.ValueID) (region, bool) {
	f := t.formulas[exit]
	isRotary := t.isWholeRow(exit) && (f.rotates() || f.turns() && t.isOnlyScaled(exit))
	if !isRotary {
		return region{}, false
	}
	r := region{root: t.root, exit: exit, shape: append(slices.Clone(t.leading), t.width), formula: f, nodes: []ir.NodeID{t.m.Value(exit).Producer}}
	for next := 0; next < len(r.nodes); next++ {
		n := t.m.Node(r.nodes[next])
		if !n.Is(op.View) {
			r.working++
		}
		for _, v := range n.Inputs {
			if v != t.root && t.formulas[v] != nil && !slices.Contains(r.nodes, t.m.Value(v).Producer) {
				r.nodes = append(r.nodes, t.m.Value(v).Producer)
			}
		}
	}
	return r, r.isClosed(t.m)
}

// isOnlyScaled reports whether every reader of v multiplies it, as by the sines.
func (t *tracer) isOnlyScaled(v ir.ValueID) bool {
	value := t.m.Value(v)
	return !value.IsOutput && !slices.ContainsFunc(value.Readers, func(id ir.NodeID) bool { return !t.m.Node(id).IsOp("Mul") })
}

// isClosed reports whether the old nodes can all go: only they read what they make, the exit aside.
func (r region) isClosed(m *model.Model) bool {
	readsFromOutside := func(id ir.NodeID) bool { return m.Roles[id] == model.Step && !slices.Contains(r.nodes, id) }
	for _, id := range r.nodes {
		for _, v := range m.Node(id).Outputs {
			if v != ir.None && v != r.exit && (m.Value(v).IsOutput || slices.ContainsFunc(m.Value(v).Readers, readsFromOutside)) {
				return false
			}
		}
	}
	return true
}
