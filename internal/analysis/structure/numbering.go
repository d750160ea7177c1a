package structure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Numbering is the repeated blocks of a model as every command numbers them. It depends on the model alone, whereas
// the order in which a plan runs the steps also depends on what goes to the host.
type Numbering struct {
	Timeline *timeline.Timeline // the order in which Blocks are ranges
	Blocks   []Block

	blockOf []int32 // by node; -1 if it is in no block
}

// Number finds the blocks of m. It takes the file's order, unless the order by branches shows clearly more of them.
func Number(m *model.Model, units []Unit) *Numbering {
	inOrder := func(steps []ir.NodeID) *Numbering {
		t := timeline.New(m, steps)
		return &Numbering{Timeline: t, Blocks: findBlocks(t, cutsInside(t, units))}
	}
	best := inOrder(timeline.FileOrder(m))
	if 5*best.stepsInBlocks() < 4*best.Timeline.Len() { // else no order can show a quarter more
		if byBranch := inOrder(timeline.BranchOrder(m)); 4*byBranch.stepsInBlocks() > 5*best.stepsInBlocks() {
			best = byBranch
		}
	}
	best.blockOf = slices.Repeat([]int32{-1}, len(m.Roles))
	for i := range best.Blocks {
		for _, id := range best.Steps(i) {
			best.blockOf[id] = int32(i)
		}
	}
	return best
}

func (n *Numbering) stepsInBlocks() int {
	return lists.Sum(n.Blocks, func(b Block) int { return b.To - b.From })
}

// Steps lists the steps of the block at an index, in running order.
func (n *Numbering) Steps(index int) []ir.NodeID {
	return n.Timeline.Steps[n.Blocks[index].From:n.Blocks[index].To]
}

// blocksIn gives the blocks as ranges of another order. Each ends with the same step, and begins with its first step
// that has not moved to before the end of the block before it.
func (n *Numbering) blocksIn(t *timeline.Timeline) []Block {
	end := func(b Block) int { return int(t.Position[n.Timeline.Steps[b.To-1]]) + 1 }
	blocks := slices.SortedFunc(slices.Values(n.Blocks), func(a, b Block) int { return end(a) - end(b) })
	earliest := 0
	for i, numbered := range blocks {
		b := Block{From: end(numbered) - 1, To: end(numbered)}
		for _, id := range n.Timeline.Steps[numbered.From:numbered.To] {
			if position := int(t.Position[id]); position >= earliest {
				b.From = min(b.From, position)
			}
		}
		blocks[i], earliest = b, b.To
	}
	return blocks
}

// Touched lists, in ascending order, the blocks that some of the steps belong to. Where the steps include anchors, it
// goes by those alone: exporters scatter the glue of a block, such as its share of a mask, all over the graph.
func (n *Numbering) Touched(steps []ir.NodeID) []int {
	steps = lists.Filter(steps, func(id ir.NodeID) bool { return n.blockOf[id] >= 0 })
	anchors := lists.Filter(steps, func(id ir.NodeID) bool { return isAnchor(n.Timeline, n.Timeline.Model.Node(id)) })
	if len(anchors) > 0 {
		steps = anchors
	}
	var touched []int
	for _, id := range steps {
		touched = append(touched, int(n.blockOf[id]))
	}
	slices.Sort(touched)
	return slices.Compact(touched)
}

// Label is what most steps of a block have in common: the start of their names, such as "/blocks.3", or their module,
// such as "layer2.1". Failing that it is "block 3".
func (n *Numbering) Label(index int) string {
	label := n.commonName(index)
	isTaken := func(other int) bool { return other >= 0 && other < len(n.Blocks) && n.commonName(other) == label }
	if label == "" || isTaken(index-1) || isTaken(index+1) {
		return fmt.Sprint("block ", index)
	}
	return label
}

func (n *Numbering) commonName(index int) string {
	if module := n.commonStart(index, func(node *ir.Node) string { return node.RecordedModulePath() + "." }); module != "" {
		return module
	}
	return n.commonStart(index, func(node *ir.Node) string { return node.Proto.GetName() })
}

// commonStart is the longest path that ends in a number, and that over three quarters of a block's names start with.
func (n *Numbering) commonStart(index int, nameOf func(*ir.Node) string) string {
	const longestLabel = 200
	steps := n.Steps(index)
	counts := map[string]int{}
	label := ""
	for _, id := range steps {
		name := nameOf(n.Timeline.Model.Node(id))
		for end := 1; end < min(len(name), longestLabel); end++ {
			if strings.IndexByte("/._", name[end]) < 0 || !endsInNumber(name[:end]) {
				continue
			}
			prefix := name[:end]
			counts[prefix]++
			if 4*counts[prefix] > 3*len(steps) && len(prefix) > len(label) {
				label = prefix
			}
		}
	}
	return label
}

// endsInNumber also accepts a number with one letter after it, as in "inception3a".
func endsInNumber(path string) bool {
	return strings.ContainsAny(path[max(len(path)-2, 0):], "0123456789")
}
