package structure

import (
	"hash/fnv"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Blocks are found among the anchors: the steps that multiply by weights. Exporters share and fold the glue between
// those, so the glue differs from block to block, but the anchors repeat exactly. A repeat says roughly where blocks
// are; their borders are then put where the fewest tensors cross.

// Block is the steps from From up to, but not including, To.
type Block struct{ From, To int }

// isAnchor reports whether a step multiplies by weights, as far as can be told.
func isAnchor(t *timeline.Timeline, n *ir.Node) bool {
	m := t.Model
	// An operator that is not standard may multiply too, and so may a call to a function.
	if n.Domain == op.Standard && !n.Is(op.Multiplies|op.ControlFlow) && m.IR.Callee(n) == nil {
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
	width   []int32
	ambient map[ir.ValueID]bool // the tensors that width leaves out
}

func findBlocks(t *timeline.Timeline, inUnit []bool) []Block {
	blocks := findBlocksAmong(t, inUnit, 1, func(n *ir.Node) bool { return isAnchor(t, n) })
	if blocks == nil && !slices.ContainsFunc(t.Steps, func(id ir.NodeID) bool { return isAnchor(t, t.Model.Node(id)) }) {
		blocks = findBlocksAmong(t, inUnit, 2, func(*ir.Node) bool { return true })
	}
	return blocks
}

func findBlocksAmong(t *timeline.Timeline, inUnit []bool, shortestPeriod int, counts func(*ir.Node) bool) []Block {
	f := &blockFinder{Timeline: t, inUnit: inUnit, taken: make([]bool, t.Len())}
	f.anchors = lists.Filter(lists.Range(0, t.Len()), func(p int) bool { return counts(t.Step(p)) })
	convolves := slices.ContainsFunc(f.anchors, func(p int) bool { return t.Step(p).Is(op.Convolution) })
	repeats := tandemRepeats(f.tokens(f.token), shortestPeriod)
	if len(repeats) == 0 && !convolves {
		return nil
	}
	f.measureWidths()
	blocks := f.adoptNeighbours(f.takeRepeats(repeats))
	if convolves {
		blocks = f.addModules(blocks)
	}
	return blocks
}

func (f *blockFinder) tokens(token func(*ir.Node) uint64) []uint64 {
	return lists.Map(f.anchors, func(p int) uint64 { return token(f.Step(p)) })
}

// takeRepeats makes blocks of what is still free of each repeat.
func (f *blockFinder) takeRepeats(repeats []repeat) []Block {
	var blocks []Block
	for _, r := range repeats {
		free := f.untaken(r)
		if free.end-free.start >= 2*free.period {
			blocks = append(blocks, f.take(f.divide(free))...)
		}
	}
	return blocks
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
	f.ambient = f.ambientValues()
	born := map[ir.ValueID]bool{}
	count := func(v ir.ValueID, p int) {
		if !f.ambient[v] && int(f.LastUse[v]) > p {
			f.width[p+1]++
			f.width[f.LastUse[v]+1]--
		}
	}
	for p := range f.Steps {
		for _, v := range f.Step(p).Results() {
			count(v, p)
		}
		for _, v := range f.Step(p).Reads { // a model input counts once it is in use
			v = f.Model.Carrier(v)
			if f.Model.Value(v).Origin == ir.Input && !born[v] {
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
		for _, v := range n.Results() {
			h = max(h, height[v])
		}
		if anchor >= 0 && f.anchors[anchor] == p {
			h, anchor = h+1, anchor-1
		}
		token := f.token(n)
		for _, read := range n.Reads {
			v := m.Carrier(read)
			height[v] = max(height[v], h)
			if m.Static[v] || len(m.Value(v).Readers)+len(m.Value(read).Readers) < 3 {
				continue
			}
			if n.Is(op.Convolution) { // the two branches of a cross-stage module begin alike, and differ in depth
				continue
			}
			key := use{v, token}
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

func (f *blockFinder) take(borders []int) []Block {
	var blocks []Block
	for i := 1; i < len(borders); i++ {
		blocks = append(blocks, Block{borders[i-1], borders[i]})
		f.mark(blocks[i-1], true)
	}
	return blocks
}

func (f *blockFinder) mark(b Block, taken bool) {
	for p := b.From; p < b.To; p++ {
		f.taken[p] = taken
	}
}
