package structure

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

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

// crossings is how many tensors cross a cut, or more than any other cut has if it is inside a fused unit.
func (f *blockFinder) crossings(cut int) int {
	if f.inUnit[cut] {
		return math.MaxInt32
	}
	return int(f.width[cut])
}

// narrowest is the last of the narrowest cuts in a gap, which leaves a closing norm or activation with its block.
func (f *blockFinder) narrowest(index int) int {
	first, best := f.gap(index)
	for cut := best - 1; cut >= first; cut-- {
		if f.crossings(cut) < f.crossings(best) {
			best = cut
		}
	}
	return f.beforeCast(best)
}

// beforeCast moves a cut back over a Cast if that costs nothing, since a Cast belongs with what follows it.
func (f *blockFinder) beforeCast(cut int) int {
	if cut > 0 && f.Step(cut-1).Op == "Cast" && !f.taken[cut-1] && f.crossings(cut-1) <= f.crossings(cut) && !f.isAnchorAt(cut-1) {
		return cut - 1
	}
	return cut
}

func (f *blockFinder) isAnchorAt(position int) bool {
	_, found := slices.BinarySearch(f.anchors, position)
	return found
}

// divide turns a repeat into the borders of its blocks, or nil.
func (f *blockFinder) divide(r repeat) []int {
	var gaps []int
	for index := f.bestStart(r); index <= r.end; index += r.period {
		gaps = append(gaps, index)
	}
	if r.period == 1 {
		gaps = f.withoutWideGaps(gaps)
		if len(gaps) < 3 {
			return nil
		}
	}
	borders := lists.Map(gaps, f.narrowest)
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
	earliest, latest := f.gap(gaps[0])
	borders[0] = f.beforeCast(f.imitate(f.afterLookups(earliest, latest), latest, f.crossings(f.narrowest(first)), f.anchors[gaps[0]]))
	earliest, latest = f.gap(gaps[last])
	borders[last] = f.imitate(earliest, latest, f.crossings(f.narrowest(final)), f.anchors[gaps[last]-1]+tail)
	if !f.inSeries(borders) {
		return nil
	}
	return borders
}

// bestStart picks the anchor at which the first block begins. A transformer has several narrow places in each period;
// of those, the best gives the most blocks, and then lies furthest after attention, as the end of the MLP does.
func (f *blockFinder) bestStart(r repeat) int {
	type candidate struct{ start, width, count, sinceAttention int }
	candidates := make([]candidate, r.period)
	for phase := range candidates {
		c := candidate{start: r.start + phase, count: (r.end - r.start - phase) / r.period}
		middle := c.start + (c.count+1)/2*r.period
		if middle >= r.end {
			middle -= r.period
		}
		cut := f.narrowest(middle)
		c.width = f.crossings(cut)
		c.sinceAttention = f.stepsSinceAttention(cut, f.anchors[r.start+r.period]-f.anchors[r.start])
		candidates[phase] = c
	}
	return slices.MinFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.width, b.width), cmp.Compare(b.count, a.count), cmp.Compare(b.sinceAttention, a.sinceAttention))
	}).start
}

func (f *blockFinder) stepsSinceAttention(cut, most int) int {
	for p := cut - 1; p >= max(cut-most, 0); p-- {
		if f.Step(p).Is(op.Softmax | op.Attention) {
			return cut - p
		}
	}
	return most
}

// afterLookups is the first cut, from first to last, that no embedding follows. Those belong to the stem.
func (f *blockFinder) afterLookups(first, last int) int {
	for cut := last; cut > first; cut-- {
		n := f.Step(cut - 1)
		if n.Is(op.Gathers) && n.Input(0) != ir.None && f.Model.IsWeight(n.Input(0)) && !f.inUnit[cut] {
			return cut
		}
	}
	return first
}

// imitate picks the cut from first to last that is no wider than width and nearest to ideal, without entering a block.
func (f *blockFinder) imitate(first, last, width, ideal int) int {
	for first < last && f.taken[first] {
		first++
	}
	for last > first && f.taken[last-1] {
		last--
	}
	rank := func(cut int) []int { return []int{max(f.crossings(cut), width), max(cut-ideal, ideal-cut)} }
	return slices.MinFunc(lists.Range(first, last+1), func(a, b int) int { return slices.Compare(rank(a), rank(b)) })
}

// withoutWideGaps joins what only looks like several blocks: the two equal convolutions of one residual block.
// A gap is wide if there are narrower ones on both sides of it.
func (f *blockFinder) withoutWideGaps(gaps []int) []int {
	widths, narrowestAfter := make([]int, len(gaps)), make([]int, len(gaps)+1)
	narrowestAfter[len(gaps)] = math.MaxInt
	for i, index := range slices.Backward(gaps) {
		widths[i] = max(f.crossings(f.narrowest(index)), 1)
		narrowestAfter[i] = min(narrowestAfter[i+1], widths[i])
	}
	var kept []int
	narrowestBefore := math.MaxInt
	for i, index := range gaps {
		narrowestBefore = min(narrowestBefore, widths[i])
		if widths[i] <= max(narrowestBefore, narrowestAfter[i]) {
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
		n, isAnchor := f.Step(p), f.isAnchorAt(p)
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
