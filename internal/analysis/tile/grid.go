package tile

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
)

const (
	mostDirections = 4 // in one grid: a batch, and three spatial axes
	mostGrids      = 6 // for one span
)

// Grid is the Family of a set of directions in which windows can move through one span at once.
type Grid struct {
	tiler      *Tiler
	directions []*direction                     // those that slice the most come first
	parts      [1 << mostDirections]*model.Part // by the set of directions that are divided
}

// grids is Families for windows.
func (p *Prover) grids(cannotFeed func(ir.ValueID) bool) []Family {
	var directions []*direction
	for _, proof := range p.open {
		if d := proof.direction(p.position); d != nil && !slices.ContainsFunc(proof.fedFrom(d.from), cannotFeed) {
			directions = append(directions, d)
		}
	}
	slices.SortStableFunc(directions, func(a, b *direction) int { return cmp.Compare(b.slicedBytes, a.slicedBytes) })

	var grids []Family
	used := map[*direction]bool{}
	for _, first := range directions {
		if used[first] || len(grids) == mostGrids {
			continue
		}
		members := crossing(first, directions)
		for _, d := range members {
			used[d] = true
		}
		grids = append(grids, &Grid{tiler: p.tiler, directions: members})
	}
	return grids
}

// crossing picks first and as many of the others as cross it and each other, and keeps their order.
func crossing(first *direction, all []*direction) []*direction {
	picked := []*direction{first}
	for _, d := range all {
		clashes := slices.ContainsFunc(picked, func(other *direction) bool { return !d.crosses(other) })
		if !clashes && len(picked) < mostDirections {
			picked = append(picked, d)
		}
	}
	return lists.Filter(all, func(d *direction) bool { return slices.Contains(picked, d) })
}

// counts is the number of windows in each direction of a grid. It is 1 for a direction that is not divided.
type counts [mostDirections]int64

var undivided = counts{1, 1, 1, 1}

func (c counts) runs() int64 { return c[0] * c[1] * c[2] * c[3] }

// Finest is the candidate with the smallest windows.
func (g *Grid) Finest() Candidate { return g.candidateWith(g.finestCounts()) }

func (g *Grid) finestCounts() counts {
	finest := undivided
	for i, d := range g.directions {
		finest[i] = d.most
	}
	return finest
}

func (g *Grid) candidateWith(c counts) Candidate {
	first := g.directions[0]
	candidate := Candidate{Span: timeline.Span{From: first.from, To: first.proof.to}}
	var divisions []model.Division
	divided := 0
	for i, d := range g.directions {
		if c[i] > 1 {
			divided |= 1 << i
			divisions = append(divisions, d.divide(c[i]))
			candidate.Span.Fed = append(candidate.Span.Fed, d.proof.fedFrom(d.from)...)
			candidate.Repeated += d.proof.at(d.from).repeated
		}
	}
	if divided != 0 {
		candidate.Span.Tiling = &model.Tiling{Divisions: divisions}
	}
	slices.Sort(candidate.Span.Fed)
	candidate.Span.Fed = slices.Compact(candidate.Span.Fed)

	if g.parts[divided] == nil { // the nodes do not depend on how many windows there are
		g.parts[divided] = g.tiler.timeline.Part(candidate.Span)
	}
	part := *g.parts[divided]
	part.Tiling = candidate.Span.Tiling
	candidate.Part = &part
	return candidate
}

// InOrder is the candidate's span with the dimensions of its grid in the order of the first output's axes.
func (c Candidate) InOrder() timeline.Span {
	if c.Span.Tiling == nil || len(c.Part.Outputs) == 0 {
		return c.Span
	}
	axisOf := func(d model.Division) int {
		axis, _, _ := d.Window(c.Part.Outputs[0])
		return axis
	}
	divisions := slices.Clone(c.Span.Tiling.Divisions)
	slices.SortFunc(divisions, func(a, b model.Division) int { return cmp.Compare(axisOf(a), axisOf(b)) })
	c.Span.Tiling = &model.Tiling{Divisions: divisions}
	return c.Span
}
