package partition

import (
	"fmt"
	"slices"

	naming "github.com/onnxcut/onnxcut/internal/analysis/names"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
)

// This file reads the options that make one cut through several tensors.

func (p *planner) readCutThrough() error {
	const option = "Options.CutThrough"
	if len(p.opts.CutThrough) == 0 {
		return nil
	}
	before, err := p.stepsUpTo(option, p.opts.CutThrough, p.names.Find)
	if err != nil {
		return err
	}
	after := p.stepsWhere(func(id ir.NodeID) bool { return !before[id] })
	if len(after) == 0 {
		return nothingToCut(option+" "+text.List(p.opts.CutThrough, 3), "needs the whole model")
	}
	p.demands.sectionOption = option
	for _, id := range after {
		p.demands.Section[id] = 1
	}
	return nil
}

func (p *planner) readEndNodes() error {
	const option = "Options.EndNodes"
	if len(p.opts.EndNodes) == 0 {
		return nil
	}
	before, err := p.stepsUpTo(option, p.opts.EndNodes, p.names.FindNodes)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(p.steps, func(id ir.NodeID) bool { return before[id] && !p.demands.Outside[id] }) {
		return fmt.Errorf("nothing lies between Options.StartNodes and %s; give end nodes that follow the start nodes", option)
	}
	p.putOutside(p.stepsWhere(func(id ir.NodeID) bool { return !before[id] }))
	return p.checkCrossing(option, before)
}

// stepsUpTo marks the steps that some named things need, and notes the order of their results.
func (p *planner) stepsUpTo(option string, given []string, find func(string) (naming.Named, error)) ([]bool, error) {
	results := make([][]ir.ValueID, len(given))
	for i, name := range given {
		values, err := p.resultsOf(option, name, find)
		if err != nil {
			return nil, err
		}
		addRanks(p.demands.outputRank, values)
		results[i] = values
	}
	before := p.neededBy(p.makersOf(slices.Concat(results...)))
	crossing := p.crossingFrom(before)
	for i, values := range results {
		if !slices.ContainsFunc(values, func(v ir.ValueID) bool { return slices.Contains(crossing, v) || p.model.Value(v).IsOutput }) {
			p.warn("%s is no output of its segment: only the other names of that cut need it", text.Quote(given[i]))
		}
	}
	return before, nil
}

func (p *planner) readStartNodes() error {
	const option = "Options.StartNodes"
	if len(p.opts.StartNodes) == 0 {
		return nil
	}
	follows := make([]bool, len(p.model.Graph.Nodes)) // the start nodes, and all that needs them
	var operands []ir.ValueID
	for _, name := range p.opts.StartNodes {
		steps, read, err := p.startingAt(option, name)
		if err != nil {
			return err
		}
		for _, id := range steps {
			follows[id] = true
		}
		operands = append(operands, read...)
	}
	addRanks(p.demands.inputRank, operands)
	for _, id := range p.steps {
		feeders := timeline.AppendFeeders(nil, p.model, id)
		follows[id] = follows[id] || slices.ContainsFunc(feeders, func(feeder ir.NodeID) bool { return follows[feeder] })
	}
	before := p.neededBy(slices.DeleteFunc(p.makersOf(operands), func(id ir.NodeID) bool { return follows[id] }))
	p.putOutside(p.stepsWhere(func(id ir.NodeID) bool { return before[id] }))
	return p.checkCrossing(option, before)
}

// startingAt finds the steps that a start name stands for, and what they read. Hailo's parser also takes the name of
// a tensor there, which stands for its readers.
func (p *planner) startingAt(option, name string) (steps []ir.NodeID, operands []ir.ValueID, err error) {
	named, err := p.names.FindNodes(name)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", option, model.Publish(err))
	}
	for _, v := range p.names.Operands(named) {
		if !p.model.Static[v] {
			operands = append(operands, p.model.Carrier(v))
		}
	}
	if len(operands) == 0 {
		return nil, nil, nothingToCut(option+" "+text.Quote(name), "reads only constants")
	}
	nodes := named.Nodes
	if named.Tensor != ir.None {
		nodes = p.model.Value(named.Tensor).Readers
	}
	for _, id := range nodes {
		if p.isStep(id) {
			steps = append(steps, id)
		} else if result := p.model.Node(id).Output(0); result != ir.None && p.model.Carrier(result) != result {
			steps = append(steps, p.model.Value(result).Readers...) // a DequantizeLinear goes with its readers
		}
	}
	return steps, operands, nil
}

// putOutside sends steps beyond a named end of the chip's part to the host.
func (p *planner) putOutside(steps []ir.NodeID) {
	for _, id := range steps {
		p.demands.Host[id] = true
		p.demands.Outside[id] = true
	}
}

// crossingFrom lists what the marked steps make for the others.
func (p *planner) crossingFrom(before []bool) []ir.ValueID {
	var crossing []ir.ValueID
	for _, id := range p.stepsWhere(func(id ir.NodeID) bool { return !before[id] }) {
		for _, v := range p.model.Node(id).Reads {
			v = p.model.Carrier(v)
			if producer := p.model.Value(v).Producer; producer != ir.None && before[producer] {
				crossing = append(crossing, v)
			}
		}
	}
	return crossing
}

// checkCrossing fails if the cut after the marked steps cannot be made.
func (p *planner) checkCrossing(option string, before []bool) error {
	for _, v := range p.crossingFrom(before) {
		if !p.model.IsFixed(v) {
			return &InfeasibleError{
				Nodes: []string{p.model.Graph.Producer(v).Name},
				message: fmt.Sprintf("%s needs a cut through %s, but %s; cut elsewhere, or take that part out with `onnxcut extract`",
					option, text.Quote(p.model.Value(v).Name), unfixedWouldCross),
			}
		}
	}
	return nil
}
