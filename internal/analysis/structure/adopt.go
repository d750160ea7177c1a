package structure

import (
	"cmp"
	"slices"
)

// leastLikeness is the share of operators that a stretch must have in common with a block to count as one too.
const leastLikeness = 0.7

// adoptNeighbours adds the stretches beside blocks that are nearly the same: a first block that the exporter treated
// differently, or the downsampling block that opens a stage. It returns all blocks in order.
func (f *blockFinder) adoptNeighbours(blocks []Block) []Block {
	for i := 0; i < len(blocks); i++ {
		for _, direction := range []int{-1, 1} {
			if borders := f.likeNeighbour(blocks[i], direction); borders != nil {
				blocks = append(blocks, f.take(borders)...)
			}
		}
	}
	slices.SortFunc(blocks, func(a, b Block) int { return cmp.Compare(a.From, b.From) })
	return blocks
}

// likeNeighbour returns the borders of the stretch before or after b that is most like it, or nil.
func (f *blockFinder) likeNeighbour(b Block, direction int) (borders []int) {
	border, offset := b.To, 0 // from a cut to the step beyond it
	if direction < 0 {
		border, offset = b.From, -1
	}
	free := func(cut int) bool { return cut+offset >= 0 && cut+offset < f.Len() && !f.taken[cut+offset] }
	if !free(border) {
		return nil
	}
	unmatched, size := map[string]int{}, b.To-b.From
	for p := b.From; p < b.To; p++ {
		unmatched[f.Step(p).Op]++
	}
	widest := max(f.crossings(b.From), f.crossings(b.To), 1)
	best, common, anchors := leastLikeness, 0, 0
	for cut, length := border, 1; free(cut) && float64(length)*leastLikeness <= float64(size); length++ {
		p := cut + offset
		cut += direction
		if unmatched[f.Step(p).Op] > 0 {
			unmatched[f.Step(p).Op]--
			common++
		}
		if f.isAnchorAt(p) {
			anchors++
		}
		likeness := float64(common) / float64(size+length-common)
		if likeness > best && anchors > 0 && f.crossings(cut) <= widest {
			best, borders = likeness, []int{min(border, cut), max(border, cut)}
		}
	}
	return borders
}
