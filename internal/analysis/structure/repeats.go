package structure

import (
	"cmp"
	"slices"
)

// longestPeriod is far more anchors than any known block has, outside mixtures of experts.
const longestPeriod = 512

// repeat is a stretch of tokens, [start, end), that equals itself shifted by period, at least twice over.
type repeat struct{ start, end, period int }

// tandemRepeats lists the maximal repeats whose period is at least shortest, the longest first.
func tandemRepeats(tokens []uint64, shortest int) []repeat {
	var repeats []repeat
	seen := map[[2]int]bool{} // a multiple of a period finds the same stretch again
	for period := 1; period <= min(longestPeriod, len(tokens)/2); period++ {
		// A repeat matches at period places in a row, so looking at every period-th place misses none.
		for at := period - 1; at+period < len(tokens); at += period {
			if tokens[at] != tokens[at+period] {
				continue
			}
			start := at
			for start > 0 && tokens[start-1] == tokens[start-1+period] {
				start--
			}
			for at+period < len(tokens) && tokens[at] == tokens[at+period] {
				at++
			}
			if extent := [2]int{start, at + period}; at-start >= period && !seen[extent] {
				seen[extent] = true
				if period >= shortest {
					repeats = append(repeats, repeat{start, at + period, period})
				}
			}
		}
	}
	slices.SortStableFunc(repeats, func(a, b repeat) int { return cmp.Compare(b.end-b.start, a.end-a.start) })
	return repeats
}
