package structure

import (
	"cmp"
	"hash/fnv"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/ir"
	"github.com/onnxcut/onnxcut/internal/timeline"
)

// Blocks are found among the anchors: the steps that multiply by weights. Exporters share and fold the glue between
// those, so the glue differs from block to block, but the anchors repeat exactly. A repeat says roughly where blocks
// are; their borders are then put where the fewest tensors cross.

// Block is the steps from From up to, but not including, To.
type Block struct{ From, To int }

var anchorOps = ops(`MatMul Gemm Einsum Conv ConvTranspose DeformConv RNN GRU LSTM Scan Loop
	MatMulInteger ConvInteger QLinearMatMul QLinearConv`)

// IsAnchor reports whether a step multiplies by weights, as far as can be told.
func IsAnchor(t *timeline.Timeline, n *ir.Node) bool {
	m := t.Model
	if n.Domain == "" && !anchorOps[n.Op] && m.IR.Callee(n) == nil {
		return false
	}
	return slices.ContainsFunc(n.Reads, func(v ir.ValueID) bool { return m.Static[v] && len(m.Info(v).Dims) >= 2 })
}

type blockFinder struct {
	*timeline.Timeline
	inUnit  []bool // by cut
	anchors []int  // positions
	taken   []bool // by step: it is in a block
	// width is, by cut, how many tensors cross it, leaving out those that many blocks read.
	width []int32
}

func findBlocks(t *timeline.Timeline, inUnit []bool) []Block {
	blocks := findBlocksAmong(t, inUnit, 1, func(n *ir.Node) bool { return IsAnchor(t, n) })
	if blocks == nil && !slices.ContainsFunc(t.Steps, func(id ir.NodeID) bool { return IsAnchor(t, t.Model.Node(id)) }) {
		blocks = findBlocksAmong(t, inUnit, 2, func(*ir.Node) bool { return true })
	}
	return blocks
}

func findBlocksAmong(t *timeline.Timeline, inUnit []bool, shortestPeriod int, isAnchor func(*ir.Node) bool) []Block {
	f := &blockFinder{Timeline: t, inUnit: inUnit, taken: make([]bool, t.Len())}
	var tokens []uint64
	for p := range t.Steps {
		if isAnchor(t.Step(p)) {
			f.anchors, tokens = append(f.anchors, p), append(tokens, f.token(t.Step(p)))
		}
	}
	repeats := tandemRepeats(tokens, shortestPeriod)
	if len(repeats) == 0 {
		return nil
	}
	f.measureWidths()
	var blocks []Block
	for _, r := range repeats {
		if r = f.untaken(r); r.end-r.start >= 2*r.period {
			blocks = append(blocks, f.take(f.divide(r))...)
		}
	}
	return f.adoptNeighbours(blocks)
}

// token stands for the operator of a step, the shapes of its weights and the shape of its result.
func (f *blockFinder) token(n *ir.Node) uint64 {
	hash := fnv.New64a()
	if f.Model.IR.Callee(n) == nil { // each block may have its own copy of a function
		_, _ = hash.Write([]byte(n.Op))
	}
	token := hash.Sum64()
	mix := func(v ir.ValueID) {
		for _, d := range f.Model.Info(v).Dims {
			token = (token ^ uint64(d)) * 0x100000001b3
		}
		token = token*31 + 1
	}
	for _, v := range n.Inputs {
		if v != ir.None && f.Model.Static[v] && len(f.Model.Info(v).Dims) >= 2 {
			mix(v)
		}
	}
	if v := n.Output(0); v != ir.None {
		mix(v)
	}
	return token
}

func (f *blockFinder) measureWidths() {
	f.width = make([]int32, f.Len()+2)
	ambient := f.ambientValues()
	born := map[ir.ValueID]bool{}
	count := func(v ir.ValueID, p int) {
		if !ambient[v] && int(f.LastUse[v]) > p {
			f.width[p+1]++
			f.width[f.LastUse[v]+1]--
		}
	}
	for p := range f.Steps {
		for _, v := range f.Step(p).Outputs {
			if v != ir.None {
				count(v, p)
			}
		}
		for _, v := range f.Step(p).Reads { // a model input counts once it is in use
			if v = f.Model.Carrier(v); f.Model.Value(v).Origin == ir.Input && !born[v] {
				born[v] = true
				count(v, p)
			}
		}
	}
	for p := 1; p < len(f.width); p++ {
		f.width[p] += f.width[p-1]
	}
}

// ambientValues finds masks, rotary tables and the like: values that two like steps read at quite different depths.
func (f *blockFinder) ambientValues() map[ir.ValueID]bool {
	type use struct {
		value ir.ValueID
		token uint64
	}
	m, ambient, deepest := f.Model, map[ir.ValueID]bool{}, map[use]int32{}
	height := make([]int32, len(m.Graph.Values)) // the most anchors between a value and an output
	anchor := len(f.anchors) - 1
	for p := f.Len() - 1; p >= 0; p-- {
		n, h := f.Step(p), int32(0)
		for _, v := range n.Outputs {
			if v != ir.None {
				h = max(h, height[v])
			}
		}
		if anchor >= 0 && f.anchors[anchor] == p {
			h, anchor = h+1, anchor-1
		}
		for _, read := range n.Reads {
			v := m.Carrier(read)
			height[v] = max(height[v], h)
			if m.Static[v] || len(m.Value(v).Readers)+len(m.Value(read).Readers) < 3 {
				continue
			}
			key := use{v, f.token(n)}
			if later, ok := deepest[key]; !ok {
				deepest[key] = h
			} else if h-later >= 2 {
				ambient[v] = true
			}
		}
	}
	return ambient
}

// untaken narrows r to its longest stretch of anchors that are in no block yet.
func (f *blockFinder) untaken(r repeat) repeat {
	longest := repeat{period: r.period}
	for start, i := r.start, r.start; i < r.end; i++ {
		if f.taken[f.anchors[i]] {
			start = i + 1
		} else if i+1-start > longest.end-longest.start {
			longest.start, longest.end = start, i+1
		}
	}
	return longest
}

// gap gives the first and last cut between the anchor at an index and the one before it.
func (f *blockFinder) gap(index int) (first, last int) {
	first, last = 0, f.Len()
	if index > 0 {
		first = f.anchors[index-1] + 1
	}
	if index < len(f.anchors) {
		last = f.anchors[index]
	}
	return first, last
}

// strain is the width of a cut, or a great deal if the cut is inside a fused unit.
func (f *blockFinder) strain(cut int) int {
	if f.inUnit[cut] {
		return math.MaxInt32
	}
	return int(f.width[cut])
}

// narrowest is the last of the narrowest cuts in a gap, which leaves a closing norm or activation with its block.
func (f *blockFinder) narrowest(index int) int {
	first, best := f.gap(index)
	for cut := best - 1; cut >= first; cut-- {
		if f.strain(cut) < f.strain(best) {
			best = cut
		}
	}
	return best
}

// divide turns a repeat into the borders of its blocks, or nil.
func (f *blockFinder) divide(r repeat) []int {
	var gaps []int
	for index := f.bestStart(r); index <= r.end; index += r.period {
		gaps = append(gaps, index)
	}
	if r.period == 1 {
		if gaps = f.withoutWideGaps(gaps); len(gaps) < 3 {
			return nil
		}
	}
	borders := make([]int, len(gaps))
	for i, index := range gaps {
		borders[i] = f.narrowest(index)
	}
	// An outer border has no block beyond it, so it imitates the nearest border that lies inside the repeat.
	last := len(gaps) - 1
	first, final := gaps[1], gaps[last-1]
	if first == r.end {
		first = gaps[0]
	}
	if final == r.start {
		final = gaps[last]
	}
	tail := f.narrowest(final) - f.anchors[final-1]
	borders[0] = f.imitate(gaps[0], f.strain(f.narrowest(first)), f.anchors[gaps[0]])
	borders[last] = f.imitate(gaps[last], f.strain(f.narrowest(final)), f.anchors[gaps[last]-1]+tail)
	if !f.inSeries(borders) {
		return nil
	}
	return borders
}

// bestStart picks the anchor at which the first block begins. A transformer has two narrow places in each period;
// of those, the better gives more blocks, and then has attention first.
func (f *blockFinder) bestStart(r repeat) int {
	type candidate struct{ start, width, count, toAttention int }
	candidates := make([]candidate, r.period)
	for phase := range candidates {
		c := candidate{start: r.start + phase, count: (r.end - r.start - phase) / r.period}
		middle := c.start + (c.count+1)/2*r.period
		if middle >= r.end {
			middle -= r.period
		}
		cut := f.narrowest(middle)
		c.width = f.strain(cut)
		c.toAttention = f.stepsToAttention(cut, f.anchors[r.start+r.period]-f.anchors[r.start])
		candidates[phase] = c
	}
	return slices.MinFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.width, b.width), cmp.Compare(b.count, a.count), cmp.Compare(a.toAttention, b.toAttention))
	}).start
}

var attentionOps = ops("Softmax Attention MultiHeadAttention GroupQueryAttention QAttention")

func (f *blockFinder) stepsToAttention(cut, most int) int {
	for p := cut; p < min(cut+most, f.Len()); p++ {
		if attentionOps[f.Step(p).Op] {
			return p - cut
		}
	}
	return most
}

// imitate picks the cut of a gap that is no wider than width and nearest to ideal, without entering a block.
func (f *blockFinder) imitate(index, width, ideal int) int {
	first, last := f.gap(index)
	for first < last && f.taken[first] {
		first++
	}
	for last > first && f.taken[last-1] {
		last--
	}
	best := first
	rank := func(cut int) []int { return []int{max(f.strain(cut), width), max(cut-ideal, ideal-cut)} }
	for cut := first + 1; cut <= last; cut++ {
		if slices.Compare(rank(cut), rank(best)) < 0 {
			best = cut
		}
	}
	return best
}

// withoutWideGaps joins what only looks like several blocks: the two equal convolutions of one residual block.
// A gap is wide if there are narrower ones on both sides of it.
func (f *blockFinder) withoutWideGaps(gaps []int) []int {
	widths, narrowestAfter := make([]int, len(gaps)), make([]int, len(gaps)+1)
	narrowestAfter[len(gaps)] = math.MaxInt
	for i, index := range slices.Backward(gaps) {
		widths[i] = max(f.strain(f.narrowest(index)), 1)
		narrowestAfter[i] = min(narrowestAfter[i+1], widths[i])
	}
	var kept []int
	narrowestBefore := math.MaxInt
	for i, index := range gaps {
		if narrowestBefore = min(narrowestBefore, widths[i]); widths[i] <= max(narrowestBefore, narrowestAfter[i]) {
			kept = append(kept, index)
		}
	}
	return kept
}

// inSeries reports whether each block feeds the next. Two like encoders side by side are no run of blocks.
func (f *blockFinder) inSeries(borders []int) bool {
	for i := 2; i < len(borders); i++ {
		if !f.feeds(Block{borders[i-2], borders[i-1]}, Block{borders[i-1], borders[i]}) {
			return false
		}
	}
	return !slices.ContainsFunc(borders, func(cut int) bool { return f.inUnit[cut] })
}

// feeds reports whether the first anchor of b depends on an anchor of a.
func (f *blockFinder) feeds(a, b Block) bool {
	downstream := map[ir.ValueID]bool{}
	for p := a.From; p < b.To; p++ {
		_, isAnchor := slices.BinarySearch(f.anchors, p)
		n := f.Step(p)
		if isAnchor && p < a.To || slices.ContainsFunc(n.Reads, func(v ir.ValueID) bool { return downstream[f.Model.Carrier(v)] }) {
			if isAnchor && p >= b.From {
				return true
			}
			for _, v := range n.Outputs {
				downstream[v] = true
			}
		}
	}
	return false
}

func (f *blockFinder) take(borders []int) []Block {
	var blocks []Block
	for i := 1; i < len(borders); i++ {
		blocks = append(blocks, Block{borders[i-1], borders[i]})
		for p := borders[i-1]; p < borders[i]; p++ {
			f.taken[p] = true
		}
	}
	return blocks
}
