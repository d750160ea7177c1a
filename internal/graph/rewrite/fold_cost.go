package rewrite

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
)

const (
	// Folding may make the original's weights grow by baseGrowth bytes, and by one part in growthShare.
	baseGrowth  = 512 << 10
	growthShare = 8
	// freeBytes is the size of a result that is always stored, such as a shape.
	freeBytes = 8 * ir.MaxRank
	// maxRepeated is the size of the largest result that is stored though it only repeats a much smaller one.
	maxRepeated = 64 << 10
)

func weightBytes(m *model.Model) (bytes int64) {
	for v := range m.Graph.Values {
		if m.IsWeight(ir.ValueID(v)) {
			bytes += m.Info(ir.ValueID(v)).Bytes
		}
	}
	return bytes
}

// spareGrowth counts from the original, so that the limit holds for all passes together. A little is always spare, since
// a tied weight that is stored twice uses up everything, and a later pass still has its tables to fold.
func spareGrowth(m *model.Model) int64 {
	original := weightBytes(m.AsOpened())
	allowed := baseGrowth + original/growthShare
	return max(allowed-max(weightBytes(m)-original, 0), allowed/growthShare)
}

func (f *folder) resultBytes(n *ir.Node) int64 {
	return lists.Sum(n.Outputs, func(v ir.ValueID) int64 { return f.model.Info(v).Bytes })
}

// growth is how much larger the results of n are than the weights that they are made from.
func (f *folder) growth(n *ir.Node) int64 {
	return lists.Sum(n.Outputs, func(v ir.ValueID) int64 { return max(f.model.Info(v).Bytes-max(f.sourceBytes[v], freeBytes), 0) })
}

// noteSource works out how many bytes of weights the results of n are made from.
func (f *folder) noteSource(n *ir.Node) {
	var bytes int64
	for _, v := range n.Reads {
		bytes += f.sourceBytes[v]
		if f.model.IsWeight(v) {
			bytes += f.model.Info(v).Bytes
		}
	}
	for _, v := range n.Results() {
		f.sourceBytes[v] = min(bytes, f.model.Info(v).Bytes)
	}
}

// leaveCostly takes back the folding of nodes whose results would cost too much to store. It goes backwards, since only
// a result that a remaining node reads is stored.
func (f *folder) leaveCostly(foldable []bool) {
	g := f.model.Graph
	isStored := func(v ir.ValueID) bool {
		remains := func(reader ir.NodeID) bool { return !foldable[reader] }
		return g.Values[v].IsOutput || slices.ContainsFunc(g.Values[v].Readers, remains)
	}
	for id := range slices.Backward(g.Nodes) {
		n := &g.Nodes[id]
		if foldable[id] && !n.IsConstant() && slices.ContainsFunc(n.Outputs, isStored) {
			foldable[id] = f.payFor(n)
		}
	}
}

// payFor reports whether the results of n can be stored, and if so takes their cost from what is spare.
func (f *folder) payFor(n *ir.Node) bool {
	result := f.values[n.Output(0)]
	if result.isPaid {
		return true
	}
	growth := f.growth(n)
	repeats := n.IsOp("Expand") || n.IsOp("Tile") || n.IsOp("ConstantOfShape")
	inflates := repeats && growth > maxRepeated && f.model.Info(n.Output(0)).Bytes > 4*f.model.Info(n.Input(0)).Bytes
	// A weight makes up for its own size only once, however many results are made from it.
	replaced := f.resultBytes(n) - growth
	if replaced > freeBytes*int64(len(n.Outputs)) {
		growth += max(replaced-f.sharedBytes, 0)
	}
	if inflates || growth > f.spareBytes {
		return false
	}
	f.sharedBytes = max(f.sharedBytes-replaced, 0)
	f.spareBytes -= growth
	result.isPaid = true
	return true
}
