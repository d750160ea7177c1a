package structure

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// Every model has something after its last learned layers. A classifier pools it, and a segmenter resizes it. Only a
// detector treats the cells of its maps as a list of candidates, which it takes apart, places on a grid and selects from.

// origin is what a tensor of the tail has been through since it left the heads' maps.
type origin struct {
	cells   int64 // in the smallest map that it comes from
	divided bool  // the channels were taken apart, as into position, size and score
}

// decodesBoxes reports whether the steps of a tail are those of a detector.
func decodesBoxes(m *model.Model, tail *Tail) bool {
	suppresses := func(id ir.NodeID) bool {
		n := m.Node(id)
		return n.IsOp("NonMaxSuppression") || strings.Contains(n.Op, "NMS") // the plug-ins of vendors
	}
	return slices.ContainsFunc(tail.Steps, suppresses) || decodesMaps(m, tail) || decodesQueries(m, tail)
}

// decodesMaps looks for heads that predict at each cell of a map: maps of several sizes are flattened, or a part of
// one is added to a grid, or its best cells are picked.
func decodesMaps(m *model.Model, tail *Tail) bool {
	origins := map[ir.ValueID]origin{}
	for _, id := range tail.EndNodes {
		v := m.Node(id).Output(0)
		if v != ir.None && len(m.Info(v).Dims) == 4 && cells(m, v) > 1 {
			origins[v] = origin{cells: cells(m, v)}
		}
	}
	flattenedSizes := map[int64]bool{}
	for _, id := range tail.Steps {
		n := m.Node(id)
		from, fromMap := originOf(m, n, origins)
		if !fromMap || n.IsOp("Resize") || n.IsOp("Upsample") || n.Is(op.Pool) && n.Is(op.Reduction) {
			continue
		}
		switch {
		case n.IsOp("Reshape") || n.IsOp("Flatten"):
			flattenedSizes[from.cells] = true
		case n.IsOp("Split") || n.IsOp("Slice") || n.IsOp("Gather"):
			from.divided = true
		case addsGrid(m, n, from.cells) && (from.divided || len(tail.EndNodes) > 1):
			return true
		case n.IsOp("TopK") && len(tail.EndNodes) > 1:
			return true
		}
		for _, v := range n.Outputs {
			origins[v] = from
		}
	}
	return len(flattenedSizes) > 1
}

// cells is the height times the width of a map.
func cells(m *model.Model, v ir.ValueID) int64 { return op.Times(m.Info(v).Dims[2:]...) }

func originOf(m *model.Model, n *ir.Node, origins map[ir.ValueID]origin) (joined origin, found bool) {
	for _, v := range n.Reads {
		from, ok := origins[m.Carrier(v)]
		if !ok {
			continue
		}
		if !found || from.cells < joined.cells {
			joined.cells = from.cells
		}
		joined.divided = joined.divided || from.divided
		found = true
	}
	return joined, found
}

// addsGrid reports whether a node adds or subtracts a constant that has an entry for each cell.
func addsGrid(m *model.Model, n *ir.Node, cells int64) bool {
	isGrid := func(v ir.ValueID) bool { return m.Static[v] && op.Times(m.Info(v).Dims...) >= cells }
	return (n.IsOp("Add") || n.IsOp("Sub")) && slices.ContainsFunc(n.Reads, isGrid)
}

// decodesQueries looks for the heads of a DETR: for each query one gives scores, and another four numbers that go
// through a Sigmoid.
func decodesQueries(m *model.Model, tail *Tail) bool {
	if !slices.ContainsFunc(tail.Steps, func(id ir.NodeID) bool { return m.Node(id).IsOp("Sigmoid") }) {
		return false
	}
	boxesFor, scoresFor := map[int64]bool{}, map[int64]bool{} // by the number of queries
	for _, id := range tail.EndNodes {
		v := m.Node(id).Output(0)
		if v == ir.None || len(m.Info(v).Dims) < 3 {
			continue
		}
		dims := m.Info(v).Dims
		queries, width := dims[len(dims)-2], dims[len(dims)-1]
		if width == 4 {
			boxesFor[queries] = true
		} else {
			scoresFor[queries] = true
		}
		if queries > 1 && boxesFor[queries] && scoresFor[queries] {
			return true
		}
	}
	return false
}
