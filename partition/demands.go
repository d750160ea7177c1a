package partition

import (
	"fmt"
	"regexp"
	"slices"

	naming "github.com/onnxcut/onnxcut/internal/analysis/names"
	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
)

// demands are the options that name parts of the model, translated into its nodes. They hold in every ordering.
type demands struct {
	placement.Request
	// sectionOption is the option that the Request's sections come from.
	sectionOption string
	cutsAfter     []namedSteps
	together      []namedSteps
	// outputRank and inputRank give, from 1, the order in which the user has named the ends of a cut.
	outputRank, inputRank map[ir.ValueID]int
	warnings              []string
}

// namedSteps are the steps that one value of an option stands for.
type namedSteps struct {
	option string // with its value, as an error shows it
	steps  []ir.NodeID
}

func (p *planner) readDemands() error {
	nodes := len(p.model.Graph.Nodes)
	p.names = naming.New(p.model)
	p.demands = demands{
		Request:    placement.Request{Host: make([]bool, nodes), Section: make([]int, nodes), Outside: make([]bool, nodes)},
		outputRank: map[ir.ValueID]int{}, inputRank: map[ir.ValueID]int{},
	}
	readers := []func() error{
		p.readKeepTogether, p.readCutAt, p.readCutThrough, p.readStartNodes, p.readEndNodes, p.readHostWork, p.readCutsFrom,
	}
	for _, read := range readers {
		if err := read(); err != nil {
			return err
		}
	}
	if p.hasHostWork() {
		p.demands.Bookkeeping = placement.Bookkeeping(p.model, p.units)
	}
	if p.opts.Cuts != Any {
		p.demands.Units = p.units
	}
	return nil
}

func (p *planner) hasHostWork() bool { return slices.Contains(p.demands.Host, true) }

func (p *planner) warn(format string, args ...any) {
	p.demands.warnings = append(p.demands.warnings, fmt.Sprintf(format, args...))
}

func (p *planner) readKeepTogether() error {
	for _, pattern := range p.opts.KeepTogether {
		named, err := p.matching("Options.KeepTogether", pattern)
		if err != nil {
			return err
		}
		p.demands.together = append(p.demands.together, named)
	}
	return nil
}

// matching finds the steps that a pattern picks. It fails if the pattern picks no node at all.
func (p *planner) matching(option, pattern string) (namedSteps, error) {
	named := namedSteps{option: option + " " + text.Quote(pattern)}
	nodes := p.names.Matching(regexp.MustCompile(pattern)) // Options.Check has compiled it
	if len(nodes) == 0 {
		return named, fmt.Errorf("%s matches no node of the model; %s", named.option, p.names.Example(p.steps[len(p.steps)/2]))
	}
	named.steps = slices.DeleteFunc(nodes, func(id ir.NodeID) bool { return !p.isStep(id) })
	return named, nil
}

func (p *planner) readCutAt() error {
	for _, name := range p.opts.CutAt {
		values, err := p.resultsOf("Options.CutAt", name, p.names.Find)
		if err != nil {
			return err
		}
		p.demands.cutsAfter = append(p.demands.cutsAfter, namedSteps{"Options.CutAt " + text.Quote(name), p.makersOf(values)})
	}
	return nil
}

// resultsOf finds what would cross a cut after the thing named. A step makes each of the values.
func (p *planner) resultsOf(option, name string, find func(string) (naming.Named, error)) ([]ir.ValueID, error) {
	named, err := find(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", option, model.Publish(err))
	}
	m := p.model
	var values []ir.ValueID
	why := "computes nothing from the model's inputs that is used elsewhere"
	for _, v := range p.names.Results(named) {
		v = m.Carrier(v)
		switch producer := m.Value(v).Producer; {
		case m.Static[v]:
			why = "is a constant, which every segment that needs it holds or computes"
		case producer == ir.None:
			why = "is an input of the model"
		case !p.isStep(producer):
			why = "contributes to no output"
		default:
			values = append(values, v)
		}
	}
	if len(values) == 0 {
		return nil, nothingToCut(option+" "+text.Quote(name), why)
	}
	return values, nil
}

func nothingToCut(option, why string) error {
	return fmt.Errorf("%s %s, so there is nothing to cut there; name something that lies between two nodes", option, why)
}

// makersOf lists the steps that make some values.
func (p *planner) makersOf(values []ir.ValueID) []ir.NodeID {
	var makers []ir.NodeID
	for _, v := range values {
		if producer := p.model.Value(p.model.Carrier(v)).Producer; p.isStep(producer) {
			makers = append(makers, producer)
		}
	}
	return makers
}

// neededBy marks, by node, some steps and all the steps that they need.
func (p *planner) neededBy(steps []ir.NodeID) []bool {
	needed := make([]bool, len(p.model.Graph.Nodes))
	for pending := slices.Clone(steps); len(pending) > 0; pending = pending[1:] {
		if id := pending[0]; !needed[id] {
			needed[id] = true
			pending = timeline.AppendFeeders(pending, p.model, id)
		}
	}
	return needed
}

// addRanks puts values behind those that are ranked already.
func addRanks(ranks map[ir.ValueID]int, values []ir.ValueID) {
	for _, v := range values {
		if ranks[v] == 0 {
			ranks[v] = len(ranks) + 1
		}
	}
}
