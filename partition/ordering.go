package partition

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// line is one order of the steps, with what the structure and the user say of each of its cuts.
type ordering struct {
	*planner
	*timeline.Timeline
	order  string
	blocks []structure.Block

	levels   []structure.Level // by cut, as are the next two
	forced   []bool
	crossing []int64
	together []together
	kept     map[int]*Segment // by the position at which each starts
	tiler    *tile.Tiler      // made when first needed
}

// together is a range of steps, first to last, that a pattern keeps in one segment.
type together struct {
	pattern     string
	first, last int
}

var orders = []struct {
	name  string
	steps func(*model.Model) []ir.NodeID
}{{"file", timeline.FileOrder}, {"branches", timeline.BranchOrder}}

// layOutOrderings makes a line of each distinct order in which the user's cuts are possible.
func (p *planner) layOutOrderings() error {
	var firstErr error
	var previous []ir.NodeID
	for _, order := range orders {
		if slices.ContainsFunc(p.opts.Keep, func(s Segment) bool { return s.Span != nil && s.Span.Order != order.name }) {
			continue
		}
		steps := order.steps(p.model)
		if len(p.opts.HostOps) > 0 {
			steps = timeline.GatherAtEnds(p.model, steps, p.isHost)
		}
		if slices.Equal(steps, previous) {
			continue
		}
		previous = steps
		if o, err := p.newOrdering(order.name, steps); err == nil {
			p.orderings = append(p.orderings, o)
		} else if firstErr == nil {
			firstErr = err
		}
	}
	if len(p.orderings) > 0 {
		return nil
	}
	if firstErr == nil {
		firstErr = errStaleKeep
	}
	return firstErr
}

var errStaleKeep = errors.New("the segments to keep do not match this model; split it afresh")

func (p *planner) isHost(id ir.NodeID) bool {
	return slices.Contains(p.opts.HostOps, p.model.Node(id).Op)
}

func (p *planner) newOrdering(order string, steps []ir.NodeID) (*ordering, error) {
	t := timeline.New(p.model, steps)
	layout := structure.Analyse(t, p.units)
	o := &ordering{
		planner: p, Timeline: t, order: order, blocks: layout.Blocks, levels: layout.Levels,
		forced:   make([]bool, len(steps)+1),
		crossing: t.Across(func(v ir.ValueID) int64 { return p.model.Info(v).Bytes }),
	}
	o.forced[0], o.forced[len(steps)] = true, true
	for _, apply := range []func() error{o.keepTogether, o.cutAtTensors, o.cutRoundHostNodes, o.keepSegments} {
		if err := apply(); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func (o *ordering) forbid(first, last int) {
	for cut := first + 1; cut <= last; cut++ {
		o.levels[cut] = structure.Uncuttable
	}
}

func (o *ordering) keepTogether() error {
	for _, pattern := range o.opts.KeepTogether {
		expression := regexp.MustCompile(pattern) // Options.Check has compiled it
		kept, matched := together{pattern, o.Len(), -1}, false
		for id := range o.model.Graph.Nodes {
			if expression.MatchString(o.model.Graph.Nodes[id].Name) {
				matched = true
				if p := int(o.Position[id]); p >= 0 {
					kept.first, kept.last = min(kept.first, p), max(kept.last, p)
				}
			}
		}
		if !matched {
			return fmt.Errorf("--keep-together %s matches no node; the model's are named like %s",
				text.Quote(pattern), text.Quote(o.Step(o.Len()/2).Name))
		}
		o.forbid(kept.first, kept.last)
		o.together = append(o.together, kept)
	}
	return nil
}

func (o *ordering) cutAtTensors() error {
	for _, name := range o.opts.CutAt {
		v, err := o.model.FindTensor(name)
		if err != nil {
			_, err = o.public.Extract(onnxio.Ends{Outputs: []string{name}}) // the same error, as an *onnxio.NameError
			return fmt.Errorf("--cut-at: %w", err)
		}
		producer, why := o.model.Value(o.model.Carrier(v)).Producer, ""
		switch {
		case o.model.Static[v]:
			why = "is a constant, which every segment that needs it holds or computes"
		case producer == ir.None:
			why = "is an input of the model"
		case o.Position[producer] < 0:
			why = "contributes to no output"
		case int(o.Position[producer]) == o.Len()-1:
			why = "is made by the last node"
		}
		if why != "" {
			return fmt.Errorf("--cut-at: %s %s, so there is nothing to cut there; give a tensor that passes between two nodes",
				text.Quote(name), why)
		}
		if err := o.force(int(o.Position[producer])+1, "--cut-at "+text.Quote(name)); err != nil {
			return err
		}
	}
	return nil
}

func (o *ordering) cutRoundHostNodes() error {
	if len(o.opts.HostOps) == 0 {
		return nil
	}
	for cut := 1; cut < o.Len(); cut++ {
		if o.isHost(o.Steps[cut-1]) != o.isHost(o.Steps[cut]) {
			if err := o.force(cut, "--host-op"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *ordering) force(cut int, reason string) error {
	if o.levels[cut] != structure.Uncuttable {
		o.forced[cut] = true
		return nil
	}
	return &InfeasibleError{
		Nodes: []string{o.Step(cut - 1).Name, o.Step(cut).Name},
		message: fmt.Sprintf("%s needs a cut after %s, but %s; cut elsewhere, or drop one of the two demands",
			reason, o.Step(cut-1), o.whyUncuttable(cut)),
	}
}

func (o *ordering) whyUncuttable(cut int) string {
	for _, kept := range o.together {
		if kept.first < cut && cut <= kept.last {
			return "--keep-together " + text.Quote(kept.pattern) + " holds those nodes together"
		}
	}
	return "a sequence, or a tensor whose size depends on data, would cross"
}

func (o *ordering) keepSegments() error {
	if len(o.opts.Keep) == 0 {
		return nil
	}
	position := make(map[string]int, o.Len())
	for p := range o.Steps {
		position[o.Step(p).Name] = p
	}
	o.kept = map[int]*Segment{}
	for i := range o.opts.Keep {
		segment := &o.opts.Keep[i]
		if segment.Span == nil {
			continue
		}
		first, foundFirst := position[segment.Span.FirstNode]
		last, foundLast := position[segment.Span.LastNode]
		if !foundFirst || !foundLast || last < first || slices.Contains(o.forced[first+1:last+1], true) ||
			!o.hasEndsOf(segment, timeline.Span{From: first, To: last + 1}) {
			return errStaleKeep
		}
		o.forbid(first, last)
		o.forced[first], o.forced[last+1], o.kept[first] = true, true, segment
	}
	return nil
}

// hasEndsOf reports whether a span takes and returns only tensors that the segment does.
func (o *ordering) hasEndsOf(segment *Segment, span timeline.Span) bool {
	lacks := func(tensors []Tensor) func(ir.ValueID) bool {
		return func(v ir.ValueID) bool {
			return !slices.ContainsFunc(tensors, func(t Tensor) bool { return t.Name == o.model.Value(v).Name })
		}
	}
	part := o.Part(span)
	return !slices.ContainsFunc(part.Inputs, lacks(segment.Inputs)) && !slices.ContainsFunc(part.Outputs, lacks(segment.Outputs))
}
