package structure

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// longestRegion bounds the search. It is several times the longest dense block of a DenseNet.
const longestRegion = 2048

// region is a run of steps that one tensor enters, and that only the result of its last step, a join, leaves.
type region struct {
	Block
	entry   ir.ValueID
	nesting int // 1, or one more than that of the regions inside it
	kind    string
}

// regions finds the regions that hold at least two convolutions and no other anchor.
func (f *blockFinder) regions() []region {
	var found []region
	hopeless := make([]bool, f.Len()) // by join: its branches part too far back
	for p := range f.Steps {
		n := f.Step(p)
		if !n.IsOp("Concat") && !n.IsOp("Add") && !n.IsOp("Sum") {
			continue
		}
		r, ok := f.regionEndingAt(p, hopeless)
		if !ok || len(f.anchorsIn(r.Block)) < 2 || f.inUnit[r.From] {
			continue
		}
		for i := len(found) - 1; i >= 0 && found[i].To > r.From; i-- {
			r.nesting = max(r.nesting, found[i].nesting+1)
		}
		if filters, convolvesOnly := f.filterKindsIn(r.Block); convolvesOnly {
			r.kind = fmt.Sprint(n.Op, r.nesting, filters)
			found = append(found, r)
		}
	}
	return found
}

// regionEndingAt goes back from a join until its branches have become one tensor.
func (f *blockFinder) regionEndingAt(join int, hopeless []bool) (region, bool) {
	entering := map[ir.ValueID]bool{}
	f.noteReads(join, entering)
	if len(entering) < 2 {
		return region{}, false
	}
	for p := join - 1; p >= 0 && p > join-longestRegion && !hopeless[p]; p-- {
		for _, v := range f.Step(p).Results() {
			if f.Leaves(v, join+1) {
				return region{}, false
			}
			delete(entering, v)
		}
		f.noteReads(p, entering)
		if len(entering) == 1 {
			entry := slices.Collect(maps.Keys(entering))[0]
			last, _ := f.layerStartingAt(join) // with what is fused with the join, such as its QuantizeLinear
			return region{Block: Block{p, last.To}, entry: entry, nesting: 1}, true
		}
	}
	hopeless[join] = true
	return region{}, false
}

func (f *blockFinder) noteReads(position int, entering map[ir.ValueID]bool) {
	for _, read := range f.Step(position).Reads {
		if v := f.Model.Carrier(read); !f.Model.Static[v] && !f.ambient[v] {
			entering[v] = true
		}
	}
}

// The kinds of convolution, whatever their widths.
const (
	pointwise = "pointwise"
	depthwise = "depthwise"
	spatial   = "spatial"
)

func (f *blockFinder) filterKind(n *ir.Node) string {
	weight := n.Input(n.Operator.Weight)
	if weight == ir.None {
		return spatial
	}
	dims := f.Model.Info(weight).Dims
	switch {
	case len(dims) > 2 && slices.Max(dims[2:]) == 1:
		return pointwise
	case len(dims) > 2 && dims[1] == 1 && n.Int("group", 1) > 1:
		return depthwise
	}
	return spatial
}

// filterKindsIn lists the distinct kinds of the anchors of b, if all of them are convolutions.
func (f *blockFinder) filterKindsIn(b Block) (kinds []string, convolvesOnly bool) {
	for _, p := range f.anchorsIn(b) {
		if !f.Step(p).Is(op.Convolution) {
			return nil, false
		}
		kinds = append(kinds, f.filterKind(f.Step(p)))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds), true
}

// tokenAtAnyWidth is token, but stands for only the kind of a convolution.
func (f *blockFinder) tokenAtAnyWidth(n *ir.Node) uint64 {
	if !n.Is(op.Convolution) {
		return f.token(n)
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(n.Op + f.filterKind(n)))
	return hash.Sum64()
}
