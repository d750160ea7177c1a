package demand

import (
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/names"
	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// This file reads the options that make one cut through several tensors.

// Unfixed is why a cut is impossible whatever the options.
const Unfixed = "a sequence, or a tensor whose size depends on data, would cross"

func (d *Demands) readCutThrough(given []string) error {
	if len(given) == 0 {
		return nil
	}
	before, err := d.stepsUpTo(option.CutThrough, given, d.names.Find)
	if err != nil {
		return err
	}
	if len(before) == len(d.steps) {
		return d.NothingToCut(text.Messagef("%s %s", option.CutThrough, text.List(given, 3)), "needs the whole model")
	}
	d.SectionOption = option.CutThrough
	for _, id := range d.allBut(before) {
		d.Placement.Section[id] = 1
	}
	return nil
}

func (d *Demands) readEndNodes(given []string) error {
	if len(given) == 0 {
		return nil
	}
	before, err := d.stepsUpTo(option.EndNodes, given, d.names.FindNodes)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(d.steps, func(id ir.NodeID) bool { return before[id] && !d.Placement.Outside[id] }) {
		return text.Messagef("nothing lies between %s and %s; give end nodes that follow the start nodes", option.StartNodes, option.EndNodes)
	}
	d.putOutside(d.allBut(before))
	return d.checkCrossing(option.EndNodes, before)
}

// stepsUpTo finds the steps that some named things need, and notes the order of their results.
func (d *Demands) stepsUpTo(from option.Option, given []string, find func(string) (names.Named, error)) (map[ir.NodeID]bool, error) {
	results := make([][]ir.ValueID, len(given))
	for i, name := range given {
		values, err := d.resultsOf(from, name, find)
		if err != nil {
			return nil, err
		}
		addRanks(d.OutputRank, values)
		results[i] = values
	}
	before := d.neededBy(d.makersOf(slices.Concat(results...)), nil)
	crossing := d.crossingFrom(before)
	for i, values := range results {
		if !slices.ContainsFunc(values, func(v ir.ValueID) bool { return slices.Contains(crossing, v) || d.Model.Value(v).IsOutput }) {
			d.warnf("%s is no output of its segment: only the other names of that cut need it", text.Quote(given[i]))
		}
	}
	return before, nil
}

func (d *Demands) readStartNodes(given []string) error {
	if len(given) == 0 {
		return nil
	}
	follows := map[ir.NodeID]bool{} // the start nodes, and all that needs them
	var operands []ir.ValueID
	for _, name := range given {
		steps, read, err := d.startingAt(name)
		if err != nil {
			return err
		}
		for _, id := range steps {
			follows[id] = true
		}
		operands = append(operands, read...)
	}
	addRanks(d.InputRank, operands)
	for _, id := range d.steps {
		feeders := timeline.AppendFeeders(nil, d.Model, id)
		follows[id] = follows[id] || slices.ContainsFunc(feeders, func(feeder ir.NodeID) bool { return follows[feeder] })
	}
	before := d.neededBy(d.makersOf(operands), follows)
	d.putOutside(slices.Collect(maps.Keys(before)))
	return d.checkCrossing(option.StartNodes, before)
}

// startingAt finds the steps that a start name stands for, and what they read. Hailo's parser also takes the name of
// a tensor there, which stands for its readers.
func (d *Demands) startingAt(name string) (steps []ir.NodeID, operands []ir.ValueID, err error) {
	m := d.Model
	named, err := d.names.FindNodes(name)
	if err != nil {
		return nil, nil, text.Messagef("%s: %w", option.StartNodes, err)
	}
	for _, v := range d.names.Operands(named) {
		if !m.Static[v] {
			operands = append(operands, m.Carrier(v))
		}
	}
	if len(operands) == 0 {
		return nil, nil, d.NothingToCut(withValue(option.StartNodes, name), "reads only constants")
	}
	nodes := named.Nodes
	if named.Tensor != ir.None {
		nodes = m.Value(named.Tensor).Readers
	}
	for _, id := range nodes {
		if d.isStep(id) {
			steps = append(steps, id)
		} else if result := m.Node(id).Output(0); result != ir.None && m.Carrier(result) != result {
			steps = append(steps, m.Value(result).Readers...) // a DequantizeLinear goes with its readers
		}
	}
	return steps, operands, nil
}

// crossingFrom lists what a set of steps makes for the others.
func (d *Demands) crossingFrom(before map[ir.NodeID]bool) []ir.ValueID {
	var crossing []ir.ValueID
	for _, id := range d.allBut(before) {
		for _, read := range d.Model.Node(id).Reads {
			if v := d.Model.Carrier(read); before[d.Model.Value(v).Producer] {
				crossing = append(crossing, v)
			}
		}
	}
	return crossing
}

// checkCrossing fails if the cut after a set of steps cannot be made.
func (d *Demands) checkCrossing(from option.Option, before map[ir.NodeID]bool) error {
	for _, v := range d.crossingFrom(before) {
		if value := d.Model.Value(v); !d.Model.IsFixed(v) {
			return &Refusal{Nodes: []ir.NodeID{value.Producer}, Message: text.Messagef(
				"%s needs a cut through %s, but %s; cut elsewhere, or take that part out with `onnxcut extract`", from, text.Quote(value.Name), Unfixed)}
		}
	}
	return nil
}

// Outline is one segment of another plan, as partition.Outline describes it.
type Outline struct {
	Host      bool
	Outputs   []string
	EndsBlock *int
}

// readCutsFrom makes a section of each outline: the steps that its outputs need, and that no earlier one has taken.
func (d *Demands) readCutsFrom(outlines []Outline) error {
	taken := map[ir.NodeID]bool{}
	for index, outline := range outlines {
		d.SectionOption = option.CutsFrom
		steps := d.stepsOfOutline(outline, index, index == len(outlines)-1, taken)
		if len(steps) == 0 {
			return text.Messagef("%s: this model has nothing like segment %d there, which returns %s; "+
				"give a plan of the same network, or name the cuts with %s", option.CutsFrom, index, text.List(outline.Outputs, 3), option.CutAt)
		}
		for id := range steps {
			taken[id] = true
			d.Placement.Section[id] = index
			d.Placement.Host[id] = d.Placement.Host[id] || outline.Host
		}
	}
	return nil
}

func (d *Demands) stepsOfOutline(outline Outline, index int, isLast bool, taken map[ir.NodeID]bool) map[ir.NodeID]bool {
	outputs, missing := Lookup(d.Model, outline.Outputs)
	addRanks(d.OutputRank, outputs)
	if isLast {
		return d.neededBy(d.steps, taken)
	}
	steps := d.neededBy(d.makersOf(outputs), taken)

	// Two exports of one network may number their tensors differently, but they have the same blocks.
	if block := outline.EndsBlock; block != nil && *block >= 0 && *block < len(d.Numbering.Blocks) {
		touched := d.Numbering.Touched(slices.Collect(maps.Keys(steps)))
		if len(missing) > 0 || len(touched) == 0 || slices.Max(touched) != *block {
			return d.neededBy(d.Numbering.Steps(*block), taken)
		}
	}
	if len(missing) == 0 || len(steps) == 0 {
		return steps
	}
	d.warnf("%s: this model has no %s, so the cut after segment %d goes by the other tensors", option.CutsFrom, text.List(missing, 3), index)
	if index == 0 && outline.Host { // they may make their masks differently, too
		isBookkeeping := placement.Bookkeeping(d.Model, d.Units)
		return d.neededBy(lists.Filter(d.steps, func(id ir.NodeID) bool { return steps[id] || isBookkeeping[id] }), taken)
	}
	return steps
}

// Lookup finds tensors by name.
func Lookup(m *model.Model, tensors []string) (found []ir.ValueID, missing []string) {
	for _, name := range tensors {
		if v, ok := m.Graph.Lookup(name); ok {
			found = append(found, v)
		} else {
			missing = append(missing, name)
		}
	}
	return found, missing
}
