package structure

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// A CNN seldom repeats itself exactly: each stage has other widths, and a cross-stage module holds one bottleneck here
// and three there. What repeats is the wiring. So modules are found as regions that branch from one tensor and join
// again, and compared by how they join and by the kinds of convolution in them.

// addModules adds the modules of a CNN to the blocks that repeat exactly, and returns all in order.
// A module takes the place of the blocks inside it.
func (f *blockFinder) addModules(blocks []Block) []Block {
	regions := f.repeatedRegions()
	if len(regions) > 0 { // beside real modules, a repeat of single layers or of pieces of branches is chance
		blocks = f.release(blocks, func(b Block) bool { return len(f.anchorsIn(b)) == 1 || !f.isClosed(b) })
	}
	var modules []Block
	for _, r := range slices.Backward(regions) { // so that a region comes before those inside it
		isNested := len(modules) > 0 && r.To > modules[len(modules)-1].From
		if isNested || slices.ContainsFunc(blocks, func(b Block) bool { return b.From <= r.From && r.To <= b.To }) {
			continue
		}
		blocks = f.release(blocks, func(b Block) bool { return b.From < r.To && r.From < b.To })
		f.mark(r.Block, true)
		modules = append(modules, r.Block)
	}
	f.widen(modules)
	atOtherWidths := f.takeRepeats(tandemRepeats(f.tokens(f.tokenAtAnyWidth), 2))
	blocks = slices.Concat(blocks, modules, f.release(atOtherWidths, func(b Block) bool { return !f.isClosed(b) }))
	slices.SortFunc(blocks, func(a, b Block) int { return a.From - b.From })
	return blocks
}

// isClosed reports whether one tensor enters a block, and all that it makes leads to one last step.
func (f *blockFinder) isClosed(b Block) bool {
	entering := map[ir.ValueID]bool{}
	for p := b.To - 1; p >= b.From; p-- {
		needed := p == b.To-1
		for _, v := range f.Step(p).Outputs {
			needed = needed || entering[v]
			delete(entering, v)
		}
		if !needed {
			return false
		}
		f.noteReads(p, entering)
	}
	return len(entering) == 1
}

// release takes some blocks back, and returns the others.
func (f *blockFinder) release(blocks []Block, unwanted func(Block) bool) []Block {
	return slices.DeleteFunc(blocks, func(b Block) bool {
		if !unwanted(b) {
			return false
		}
		f.mark(b, false)
		return true
	})
}

func (f *blockFinder) anchorsIn(b Block) []int {
	first, _ := slices.BinarySearch(f.anchors, b.From)
	end, _ := slices.BinarySearch(f.anchors, b.To)
	return f.anchors[first:end]
}

// repeatedRegions lists, by their ends, the regions that feed or follow another of their kind.
func (f *blockFinder) repeatedRegions() []region {
	byKind := map[string][]region{}
	for _, r := range f.regions() {
		byKind[r.kind] = append(byKind[r.kind], r)
	}
	var repeated []region
	for _, alike := range byKind {
		if f.anyFeedsAnother(alike) {
			repeated = append(repeated, alike...)
		}
	}
	slices.SortFunc(repeated, func(a, b region) int { return a.To - b.To })
	return repeated
}

// anyFeedsAnother tells modules in series from heads that lie side by side, and from the nested levels of a U-Net.
func (f *blockFinder) anyFeedsAnother(alike []region) bool {
	downstream := map[ir.ValueID]bool{}
	isDownstream := func(v ir.ValueID) bool { return downstream[f.Model.Carrier(v)] }
	next := 0
	for p := alike[0].To - 1; p < alike[len(alike)-1].To; p++ {
		endsRegion := p == alike[next].To-1
		if endsRegion {
			if downstream[alike[next].entry] {
				return true
			}
			next++
		}
		if endsRegion || slices.ContainsFunc(f.Step(p).Reads, isDownstream) {
			for _, v := range f.Step(p).Outputs {
				downstream[v] = true
			}
		}
	}
	return false
}

// widen gives each module that ends in a Concat the pointwise convolutions that narrow its input and mix its result.
// One that lies between two modules goes to the later, as the squeeze of a fire module does.
func (f *blockFinder) widen(modules []Block) {
	endsInConcat := make([]bool, len(modules))
	for i, module := range modules {
		endsInConcat[i] = f.Step(module.To - 1).IsOp("Concat")
		if before, ok := f.layerEndingAt(module.From); ok && endsInConcat[i] && f.isPointwise(before) && f.flowsOn(module.From) {
			modules[i].From = before.From
			f.mark(before, true)
		}
	}
	for i, module := range modules {
		after, ok := f.layerStartingAt(module.To)
		if ok && f.flowsOn(module.To) && (f.Step(after.From).Is(op.Activation|op.Quantize) || endsInConcat[i] && f.isPointwise(after)) {
			modules[i].To = after.To
			f.mark(after, true)
		}
	}
}

// flowsOn reports whether the step after a cut reads the result of the step before it.
func (f *blockFinder) flowsOn(cut int) bool {
	result := f.Step(cut - 1).Output(0)
	return slices.ContainsFunc(f.Step(cut).Reads, func(v ir.ValueID) bool { return f.Model.Carrier(v) == result })
}

// layerEndingAt is the step or fused unit just before a cut, if it is in no block.
func (f *blockFinder) layerEndingAt(cut int) (Block, bool) {
	from := cut - 1
	for from > 0 && f.inUnit[from] {
		from--
	}
	return Block{from, cut}, from >= 0 && !f.taken[from]
}

// layerStartingAt is the step or fused unit just after a cut, if it is in no block.
func (f *blockFinder) layerStartingAt(cut int) (Block, bool) {
	to := cut + 1
	for to < f.Len() && f.inUnit[to] {
		to++
	}
	return Block{cut, to}, to <= f.Len() && !f.taken[cut]
}

func (f *blockFinder) isPointwise(layer Block) bool {
	n := f.Step(layer.From)
	return n.Is(op.Convolution) && f.filterKind(n) == pointwise
}
