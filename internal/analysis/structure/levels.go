package structure

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Level grades a cut. The lower, the better a place it is.
type Level uint8

// The levels.
const (
	BlockLevel    Level = iota // between repeated blocks, or where they meet the stem and the head
	SublayerLevel              // one main activation carries everything on
	SafeLevel                  // outside every fused unit
	AnyLevel
	Uncuttable // a sequence, or a tensor whose size depends on data, would cross
)

func (l Level) String() string { return [...]string{"block", "sublayer", "safe", "any", "none"}[l] }

// Grading is the structure of a timeline.
type Grading struct {
	Blocks []Block
	Levels []Level // by cut, from 0 to the number of steps
}

// Grade grades the cuts of any order of the model's steps, with the blocks where the numbering has them.
func (n *Numbering) Grade(t *timeline.Timeline, units []Unit) *Grading {
	inUnit := cutsInside(t, units)
	grading := &Grading{Blocks: n.blocksIn(t), Levels: make([]Level, t.Len()+1)}
	main := t.CountAcross(mainValues(t, grading.Blocks))
	unfixed := t.CountAcross(func(v ir.ValueID) bool { return t.Model.Info(v).Container || t.Model.Info(v).Bounded })
	for cut := 1; cut < t.Len(); cut++ {
		switch {
		case unfixed[cut] > 0:
			grading.Levels[cut] = Uncuttable
		case inUnit[cut]:
			grading.Levels[cut] = AnyLevel
		case main[cut] == 1:
			grading.Levels[cut] = SublayerLevel
		default:
			grading.Levels[cut] = SafeLevel
		}
	}
	for _, b := range grading.Blocks {
		for _, cut := range []int{b.From, b.To} {
			if grading.Levels[cut] < AnyLevel {
				grading.Levels[cut] = BlockLevel
			}
		}
	}
	return grading
}

func cutsInside(t *timeline.Timeline, units []Unit) []bool {
	opened := make([]int32, t.Len()+2)
	for _, unit := range units {
		if span := t.SpanOf(unit.Nodes); span.From < span.To {
			opened[span.From+1]++
			opened[span.To]--
		}
	}
	inside, open := make([]bool, t.Len()+1), int32(0)
	for cut := range inside {
		open += opened[cut]
		inside[cut] = open > 0
	}
	return inside
}

// mainValues tells the main activations from those that pass over a whole block, such as masks and long skips.
func mainValues(t *timeline.Timeline, blocks []Block) func(ir.ValueID) bool {
	return func(v ir.ValueID) bool {
		made := int(t.Position[t.Model.Value(v).Producer])
		next, _ := slices.BinarySearchFunc(blocks, made+1, func(b Block, cut int) int { return b.From - cut })
		if next == len(blocks) || int(t.LastUse[v]) < blocks[next].From {
			return true
		}
		if int(t.LastUse[v]) >= blocks[next].To {
			return false
		}
		// A mask made inside the first of two blocks passes over neither, but is made well before that block ends.
		return next == 0 || made >= blocks[next-1].To || !readTwiceAlike(t, v, blocks[next].From)
	}
}

// readTwiceAlike reports whether steps of one operator read v on both sides of a cut.
func readTwiceAlike(t *timeline.Timeline, v ir.ValueID, cut int) bool {
	last := t.Step(int(t.LastUse[v]))
	return slices.ContainsFunc(t.Model.Value(v).Readers, func(id ir.NodeID) bool {
		return t.Position[id] >= 0 && int(t.Position[id]) < cut && t.Model.Node(id).Op == last.Op
	})
}
