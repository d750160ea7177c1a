package partition

// mostStepsForTilingHint keeps a refusal quick: finding what tiling reaches takes a whole tiled search.
const mostStepsForTilingHint = 10_000

// tilingRemedies offers tiling where it reaches a smaller cap.
func (p *planner) tilingRemedies(r request, smallest int64, smallestOf smallestCapFunc) []string {
	if r.tile {
		return nil
	}
	if p.orderings[0].Len() > mostStepsForTilingHint {
		return []string{"Options.Tile may reach less, by running the largest parts on slices"}
	}
	r.tile = true
	return offer("Options.Tile", r, " by running the largest parts on slices", smallest, smallestOf)
}

// tilingNote says why tiling did not bring the stretch lower.
func (s stretch) tilingNote(r request) string {
	switch {
	case !r.tile:
		return ""
	case len(s.finestTilings(s.span, true)) == 0:
		return "\nNo axis of it can be proved to divide into independent, equal slices."
	}
	return "\nThat is with the thinnest slices; the tensors that every slice needs whole remain."
}
