package tile

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Candidate is one way to run a span: once, on equal slices, or on a grid of windows.
type Candidate struct {
	Span timeline.Span
	Part *model.Part
	// Repeated is the size of the results that a run computes although an earlier one has.
	Repeated int64
}

// Family is the candidates that divide one span along the same axes. They differ in the number of runs.
type Family interface {
	// Finest is the candidate with the most runs. The other methods require that it fits.
	Finest() Candidate
	// Quick finds a few good candidates with few calls of fits.
	Quick(fits func(Candidate) bool) []Candidate
	// Thorough takes longer than Quick, and may find better ones.
	Thorough(fits func(Candidate) bool) []Candidate
}

// Families lists the ways to tile the span from the last BackTo on. An axis along which a constant varies is used only
// if canFeed is true of that constant.
func (p *Prover) Families(canFeed func(ir.ValueID) bool) []Family {
	cannotFeed := func(v ir.ValueID) bool { return !canFeed(v) }
	if p.tiler.windows {
		return p.grids(cannotFeed)
	}
	var families []Family
	for _, proof := range p.open {
		if !slices.ContainsFunc(proof.fedFrom(p.position), cannotFeed) {
			families = append(families, &sliceFamily{proof: proof, from: p.position})
		}
	}
	return families
}
