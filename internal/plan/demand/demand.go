// Package demand translates the options that name parts of a model into its nodes. What it finds holds in every
// running order.
package demand

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/names"
	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// Request is what the user has said about parts of the model. partition.Options describes most of its fields.
type Request struct {
	CutAt, CutThrough, StartNodes, EndNodes, KeepTogether []string
	HostOps, HostNodes, DeviceOps                         []string
	HostTail                                              bool
	CutsFrom                                              []Outline
	// Refused lists the nodes that the target cannot take.
	Refused []ir.NodeID
}

// Demands is a Request in terms of one model's nodes.
type Demands struct {
	Model     *model.Model
	Units     []structure.Unit
	Numbering *structure.Numbering

	// Placement has the host's work, and the sections that SectionOption cuts the model into.
	Placement     placement.Request
	SectionOption option.Option
	// A cut follows each of CutsAfter, and none falls inside one of Together.
	CutsAfter, Together []Named
	// InputRank and OutputRank give, from 1, the order in which the user has named the ends of a cut.
	InputRank, OutputRank map[ir.ValueID]int
	Warnings              []*text.Message

	steps []ir.NodeID // as the graph lists them
	names *names.Finder
}

// Named are the steps that one value of an option stands for.
type Named struct {
	Option *text.Message // with its value
	Steps  []ir.NodeID
}

// Refusal says why no plan meets the demands. partition.InfeasibleError describes its fields.
type Refusal struct {
	Nodes       []ir.NodeID
	Tensors     []ir.ValueID
	SmallestCap int64
	Device      bool
	Message     *text.Message
}

func (r *Refusal) Error() string { return r.Message.Error() }

// Read finds what a request means in m. It fails on a name that m lacks, and on a size that is unknown.
func Read(m *model.Model, r Request) (*Demands, error) {
	isMapOrStrings := func(_ ir.NodeID, gap *shape.Gap) bool { return gap.Cause == shape.Unsized }
	if err := m.CheckSizedExcept(isMapOrStrings); err != nil {
		return nil, err
	}
	nodes := len(m.Graph.Nodes)
	d := &Demands{
		Model: m, Units: structure.Units(m), names: names.New(m), steps: m.Steps(),
		Placement: placement.Request{Host: make([]bool, nodes), Section: make([]int, nodes), Outside: make([]bool, nodes)},
		InputRank: map[ir.ValueID]int{}, OutputRank: map[ir.ValueID]int{},
	}
	if len(d.steps) == 0 {
		return nil, errors.New("no node of the model contributes to an output, so there is nothing to cut; check the export")
	}
	d.Numbering = structure.Number(m, d.Units)
	err := cmp.Or(
		d.readKeepTogether(r.KeepTogether), d.readCutAt(r.CutAt), d.readCutThrough(r.CutThrough),
		d.readStartNodes(r.StartNodes), d.readEndNodes(r.EndNodes), d.readHostWork(r), d.readCutsFrom(r.CutsFrom))
	if d.HasHostWork() {
		d.Placement.Bookkeeping = placement.Bookkeeping(m, d.Units)
	}
	return d, err
}

// HasHostWork reports whether some step must run on the host.
func (d *Demands) HasHostWork() bool { return slices.Contains(d.Placement.Host, true) }

// IsAllHostWork reports whether every step must.
func (d *Demands) IsAllHostWork() bool {
	return !slices.ContainsFunc(d.steps, func(id ir.NodeID) bool { return !d.Placement.Host[id] })
}

func (d *Demands) warnf(format string, args ...any) {
	d.Warnings = append(d.Warnings, text.Messagef(format, args...))
}

func (d *Demands) readKeepTogether(patterns []string) error {
	for _, pattern := range patterns {
		named, err := d.matching(option.KeepTogether, pattern)
		if err != nil {
			return err
		}
		d.Together = append(d.Together, named)
	}
	return nil
}

// matching finds the steps that a valid pattern picks. It fails if the pattern picks no node at all.
func (d *Demands) matching(from option.Option, pattern string) (Named, error) {
	named := Named{Option: withValue(from, pattern)}
	nodes, matched := d.names.Matching(regexp.MustCompile(pattern))
	if !matched {
		return named, text.Messagef("%s matches no node of the model; %s", named.Option, d.names.Example(d.steps[len(d.steps)/2]))
	}
	named.Steps = lists.Filter(nodes, d.isStep)
	return named, nil
}

func withValue(o option.Option, value string) *text.Message {
	return text.Messagef("%s %s", o, text.Quote(value))
}

func (d *Demands) readCutAt(given []string) error {
	for _, name := range given {
		values, err := d.resultsOf(option.CutAt, name, d.names.Find)
		if err != nil {
			return err
		}
		d.CutsAfter = append(d.CutsAfter, Named{withValue(option.CutAt, name), d.makersOf(values)})
	}
	return nil
}

// resultsOf finds what would cross a cut after the thing named. A step makes each of the values.
func (d *Demands) resultsOf(from option.Option, name string, find func(string) (names.Named, error)) ([]ir.ValueID, error) {
	named, err := find(name)
	if err != nil {
		return nil, text.Messagef("%s: %w", from, err)
	}
	m := d.Model
	var values []ir.ValueID
	why := "computes nothing from the model's inputs that is used elsewhere"
	for _, v := range d.names.Results(named) {
		v = m.Carrier(v)
		switch producer := m.Value(v).Producer; {
		case m.Static[v]:
			why = "is a constant, which every segment that needs it holds or computes"
		case producer == ir.None:
			why = "is an input of the model"
		case !d.isStep(producer):
			why = "contributes to no output"
		default:
			values = append(values, v)
		}
	}
	if len(values) == 0 {
		return nil, d.NothingToCut(withValue(from, name), why)
	}
	return values, nil
}

// NothingToCut is the error for a name that lies at no cut.
func (d *Demands) NothingToCut(named *text.Message, why string) error {
	if d.Model.Original != nil {
		named = text.Messagef("after the passes, %s", named)
	}
	return text.Messagef("%s %s, so there is nothing to cut there; name something that lies between two nodes", named, why)
}

func (d *Demands) isStep(id ir.NodeID) bool { return id != ir.None && d.Model.Roles[id] == model.Step }

// makersOf lists the steps that make some values.
func (d *Demands) makersOf(values []ir.ValueID) []ir.NodeID {
	makers := lists.Map(values, func(v ir.ValueID) ir.NodeID { return d.Model.Value(d.Model.Carrier(v)).Producer })
	return lists.Filter(makers, d.isStep)
}

// neededBy is the set of some steps and all the steps that they need, leaving out those that are taken.
func (d *Demands) neededBy(steps []ir.NodeID, taken map[ir.NodeID]bool) map[ir.NodeID]bool {
	needed := map[ir.NodeID]bool{}
	for pending := slices.Clone(steps); len(pending) > 0; pending = pending[1:] {
		if id := pending[0]; !needed[id] && !taken[id] {
			needed[id] = true
			pending = timeline.AppendFeeders(pending, d.Model, id)
		}
	}
	return needed
}

// allBut lists the steps that are not in a set.
func (d *Demands) allBut(set map[ir.NodeID]bool) []ir.NodeID {
	return lists.Filter(d.steps, func(id ir.NodeID) bool { return !set[id] })
}

// addRanks puts values behind those that are ranked already.
func addRanks(ranks map[ir.ValueID]int, values []ir.ValueID) {
	for _, v := range values {
		if ranks[v] == 0 {
			ranks[v] = len(ranks) + 1
		}
	}
}
