package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// Nearest returns up to most candidates that a person who typed name may have meant, the closest first.
func Nearest(name string, candidates []string, most int) []string {
	const longest = 256 // edit distance is quadratic
	type match struct {
		name     string
		distance int
	}
	typed := strings.ToLower(name[:min(len(name), longest)])
	var matches []match
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate[:min(len(candidate), longest)])
		distance := levenshtein.ComputeDistance(typed, lower)
		if distance <= max(2, len(typed)/2) || len(typed) > 2 && strings.Contains(lower, typed) {
			matches = append(matches, match{candidate, distance})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.distance, b.distance) })
	return lists.Map(matches[:min(len(matches), most)], func(m match) string { return m.name })
}
