package tile

import (
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// finerTried is how many finer candidates are offered after the coarsest that fits. Where a length does not divide, more
// windows may overlap less.
const finerTried = 3

// Quick finds a few good candidates with few calls of fits. The finest candidate must fit. The first that it returns does;
// the others have smaller windows, and are taken to.
//
// It looks along one sequence of ever finer candidates. Each divides further the direction whose windows overlap least
// for their length, so that a batch is divided before an image, and the windows of an image stay about square.
func (g *Grid) Quick(fits func(Candidate) bool) []Candidate {
	return lists.Map(g.quickCounts(fits), g.candidateWith)
}

func (g *Grid) quickCounts(fits func(Candidate) bool) []counts {
	finest := g.finestCounts()
	sequence := []counts{undivided}
	at := func(index int) counts {
		for len(sequence) <= index && sequence[len(sequence)-1] != finest {
			sequence = append(sequence, g.finer(sequence[len(sequence)-1]))
		}
		return sequence[min(index, len(sequence)-1)]
	}
	const longestSequence = 1 << 12 // far more than growing by a sixteenth takes to reach mostWindows in each direction
	tooCoarse := search.Gallop(longestSequence, func(index int) bool {
		return at(index) != finest && !fits(g.candidateWith(at(index)))
	})
	found := []counts{at(tooCoarse + 1)}
	for further := range finerTried {
		next := at(tooCoarse + 2 + further)
		if next != found[len(found)-1] {
			found = append(found, next)
		}
	}
	return found
}

// finer is the counts that follow c in the sequence of Quick. c must not be the finest.
func (g *Grid) finer(c counts) counts {
	const growth = 16
	best := -1
	var leastOverlap float64
	for i, d := range g.directions {
		overlap := d.overlap * float64(c[i])
		if c[i] < d.most && (best < 0 || overlap < leastOverlap) {
			best = i
			leastOverlap = overlap
		}
	}
	c[best] = g.directions[best].after(c[best], growth)
	return c
}

// Thorough is Quick, but checks every candidate, and also tries other shapes of window: for each number of windows in the
// other directions, the fewest in the last that fit.
func (g *Grid) Thorough(fits func(Candidate) bool) []Candidate {
	found := g.quickCounts(fits)
	mostRuns := found[0].runs() + found[0].runs()/2
	last := len(g.directions) - 1
	growth := [mostDirections]int64{1, 32, 6, 2}[last] // coarser steps for more directions bound the combinations

	var vary func(c counts, i int)
	vary = func(c counts, i int) {
		if i == last {
			found = append(found, g.fewestInLast(c, mostRuns/c.runs(), fits)...)
			return
		}
		for c.runs() <= mostRuns {
			vary(c, i+1)
			if c[i] == g.directions[i].most {
				break
			}
			c[i] = g.directions[i].after(c[i], growth)
		}
	}
	vary(undivided, 0)

	return lists.Filter(lists.Map(found, g.candidateWith), fits)
}

// fewestInLast completes c with the fewest windows in the last direction that fit, if at most so many do.
func (g *Grid) fewestInLast(c counts, most int64, fits func(Candidate) bool) []counts {
	last := len(g.directions) - 1
	d := g.directions[last]
	most = min(most, d.most)
	with := func(count int64) counts {
		c[last] = d.fewestLike(count)
		return c
	}
	if !fits(g.candidateWith(with(most))) {
		return nil
	}
	tooFew := search.Gallop(int(most)-1, func(count int) bool { return !fits(g.candidateWith(with(int64(count)))) })
	return []counts{with(int64(tooFew) + 1)}
}
