package partition

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Outline is what it takes to find one segment of a plan again, in the same model at other sizes or in its sibling.
type Outline struct {
	Host    bool     `json:"host,omitempty"`
	Outputs []string `json:"outputs"`
	// EndsBlock is the number of the repeated block that the segment ends with, or nil if it ends elsewhere.
	EndsBlock *int `json:"ends_block,omitempty"`
}

// Outlines describes the plan's segments for Options.CutsFrom.
func (p *Plan) Outlines() []Outline {
	var outlines []Outline
	for _, s := range p.Segments {
		if s.Span == nil {
			continue
		}
		outline := Outline{Host: s.Host, Outputs: []string{}}
		for _, t := range s.Outputs {
			outline.Outputs = append(outline.Outputs, t.Name)
		}
		if len(s.Blocks) > 0 && s.Cut != nil && s.Cut.Level == Block {
			outline.EndsBlock = new(s.Blocks[len(s.Blocks)-1])
		}
		outlines = append(outlines, outline)
	}
	return outlines
}

// readCutsFrom makes a section of each outline: the steps that its outputs need, and that no earlier one has taken.
func (p *planner) readCutsFrom() error {
	if len(p.opts.CutsFrom) == 0 {
		return nil
	}
	p.demands.sectionOption = "Options.CutsFrom"
	taken := make([]bool, len(p.model.Graph.Nodes))
	for index, outline := range p.opts.CutsFrom {
		steps := p.stepsOfOutline(index, taken)
		if len(steps) == 0 {
			return fmt.Errorf("Options.CutsFrom: this model has nothing like segment %d there, which returns %s; "+
				"give a plan of the same network, or name the cuts with Options.CutAt", index, text.List(outline.Outputs, 3))
		}
		for _, id := range steps {
			taken[id] = true
			p.demands.Section[id] = index
			p.demands.Host[id] = p.demands.Host[id] || outline.Host
		}
	}
	return nil
}

func (p *planner) stepsOfOutline(index int, taken []bool) []ir.NodeID {
	outline := p.opts.CutsFrom[index]
	var outputs []ir.ValueID
	var missing []string
	for _, name := range outline.Outputs {
		if v, ok := p.model.Graph.Lookup(name); ok {
			outputs = append(outputs, v)
		} else {
			missing = append(missing, name)
		}
	}
	addRanks(p.demands.outputRank, outputs)
	if index == len(p.opts.CutsFrom)-1 {
		return p.stepsWhere(func(id ir.NodeID) bool { return !taken[id] })
	}
	steps := p.untakenStepsFor(p.makersOf(outputs), taken)

	// Two exports of one network may number their tensors differently, but they have the same blocks.
	if block := outline.EndsBlock; block != nil && *block >= 0 && *block < len(p.numbering.Blocks) {
		if touched := p.numbering.Touched(steps); len(missing) > 0 || len(touched) == 0 || slices.Max(touched) != *block {
			return p.untakenStepsFor(p.numbering.Steps(*block), taken)
		}
	}
	if len(missing) == 0 || len(steps) == 0 {
		return steps
	}
	p.warn("--cuts-from: this model has no %s, so the cut after segment %d goes by the other tensors", text.List(missing, 3), index)
	if index == 0 && outline.Host { // they may make their masks differently, too
		isBookkeeping := placement.Bookkeeping(p.model, p.units)
		return p.untakenStepsFor(slices.Concat(steps, p.stepsWhere(func(id ir.NodeID) bool { return isBookkeeping[id] })), taken)
	}
	return steps
}

// untakenStepsFor lists the goals and the steps that they need, as far as those are not taken.
func (p *planner) untakenStepsFor(goals []ir.NodeID, taken []bool) []ir.NodeID {
	var steps []ir.NodeID
	listed := map[ir.NodeID]bool{}
	for pending := slices.Clone(goals); len(pending) > 0; pending = pending[1:] {
		if id := pending[0]; !taken[id] && !listed[id] {
			listed[id] = true
			steps = append(steps, id)
			pending = timeline.AppendFeeders(pending, p.model, id)
		}
	}
	return steps
}
