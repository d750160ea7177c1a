package structure

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// Exporters spell norms and activations in many ways, but always as a diamond: arithmetic that fans out from one
// tensor and joins again. So these units are grown from one telling node, not matched against templates.

func isArithmetic(n *ir.Node) bool { return n.Is(op.Elementwise | op.Quantize | op.Dequantize) }

func mayBeInNorm(n *ir.Node) bool {
	return isArithmetic(n) || n.Is(op.Reduction|op.View) || n.IsOp("Expand")
}

const largestDiamond = 48

func (f *finder) norm(seed ir.NodeID) {
	isReduction := func(id ir.NodeID) bool { return f.Node(id).Is(op.Reduction) }
	nodes, root := f.diamond([]ir.NodeID{seed}, mayBeInNorm)
	if !slices.ContainsFunc(nodes, func(id ir.NodeID) bool { return id < seed && isReduction(id) }) {
		return
	}
	if source := f.Value(root).Producer; source != ir.None && f.Node(source).Op == "Sub" {
		centred, centredRoot := f.diamond(append(slices.Clone(nodes), source), mayBeInNorm)
		if slices.ContainsFunc(centred, func(id ir.NodeID) bool { return id < source && isReduction(id) }) {
			nodes, root = centred, centredRoot
		}
	}
	kind := RMSNorm
	if slices.ContainsFunc(nodes, f.is("Sub")) {
		kind = LayerNorm
	}
	nodes = f.follow(nodes, f.is("Cast"), f.withConstant("Mul"), f.withConstant("Add"))
	if source := f.Value(root).Producer; source != ir.None && f.Node(source).Op == "Cast" &&
		!slices.ContainsFunc(f.readers(source), func(id ir.NodeID) bool { return !slices.Contains(nodes, id) }) {
		if !slices.ContainsFunc(nodes, f.is("Cast")) {
			nodes = f.follow(nodes, f.is("Cast"))
		}
		nodes = append(nodes, source)
	}
	f.add(kind, nodes)
}

func (f *finder) activation(seed ir.NodeID) {
	nodes, _ := f.diamond([]ir.NodeID{seed}, isArithmetic)
	if nodes == nil || f.Node(nodes[len(nodes)-1]).Op != "Mul" {
		return
	}
	scalesByNumber := func(id ir.NodeID) bool {
		return (f.withConstant("Mul")(id) || f.withConstant("Div")(id)) &&
			slices.ContainsFunc(f.Node(id).Reads, func(v ir.ValueID) bool { return f.Static[v] && f.Info(v).Bytes <= 8 })
	}
	nodes = f.follow(nodes, scalesByNumber)
	f.activationAt[nodes[0]] = slices.Clone(nodes)
	f.add(Activation, nodes)
}

// diamond grows nodes until one activation, root, enters them, one leaves, and paths join after the first of them.
// It returns them in ascending order, or nil if that takes an operator that is not allowed.
func (f *finder) diamond(nodes []ir.NodeID, allowed func(*ir.Node) bool) (grown []ir.NodeID, root ir.ValueID) {
	seed := nodes[0]
	if len(nodes) == 1 && !f.branchesSoon(seed) {
		return nil, ir.None
	}
	for len(nodes) <= largestDiamond {
		slices.Sort(nodes)
		entering, leaving, outside := f.border(nodes)
		joined := slices.ContainsFunc(nodes, func(id ir.NodeID) bool { return id > seed && len(f.activeReads(id)) > 1 })
		var next ir.NodeID
		switch {
		case len(entering) > 1:
			next = ir.None
			for _, v := range entering {
				next = max(next, f.Value(v).Producer)
			}
		case len(entering) == 1 && joined && leaving <= 1:
			return nodes, entering[0]
		case len(outside) > 0:
			next = slices.Min(outside)
		default:
			return nil, ir.None
		}
		if next == ir.None || !allowed(f.Node(next)) {
			break
		}
		nodes = append(nodes, next)
	}
	return nil, ir.None
}

// branchesSoon reports whether a fork or a join closely follows a node. It spares plain chains the search.
func (f *finder) branchesSoon(id ir.NodeID) bool {
	const longestArm = 12
	for range longestArm {
		v := f.Node(id).Output(0)
		if v == ir.None || len(f.Value(v).Readers) != 1 {
			return v != ir.None
		}
		id = f.Value(v).Readers[0]
		if reads := f.Node(id).Reads; len(reads) == 2 && !f.Static[reads[0]] && !f.Static[reads[1]] {
			return true
		}
	}
	return false
}

// border gives the activations that enter some nodes, how many of the nodes are read outside, and by whom.
func (f *finder) border(nodes []ir.NodeID) (entering []ir.ValueID, leaving int, outside []ir.NodeID) {
	inside := func(id ir.NodeID) bool { return slices.Contains(nodes, id) }
	for _, id := range nodes {
		for _, v := range f.Node(id).Reads {
			if !f.Static[v] && !inside(f.Value(v).Producer) && !slices.Contains(entering, v) {
				entering = append(entering, v)
			}
		}
		if readers := slices.DeleteFunc(f.readers(id), inside); len(readers) > 0 {
			leaving++
			outside = append(outside, readers...)
		}
	}
	return entering, leaving, outside
}
