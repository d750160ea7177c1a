package tile

import "math/rand/v2"

// RandomCandidate divides each direction of a grid into a few windows, and now and then one into as many as it can have.
func (g *Grid) RandomCandidate(dice *rand.Rand) Candidate {
	c := undivided
	for i, d := range g.directions {
		c[i] = d.fewestLike(min(2+dice.Int64N(3), d.most))
	}
	if i := dice.IntN(3 * len(g.directions)); i < len(g.directions) {
		c[i] = g.directions[i].most
	}
	return g.candidateWith(c)
}

// Rules is the table of rules.
var Rules = rules
