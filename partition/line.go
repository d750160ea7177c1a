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
type line struct {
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

// layOutLines makes a line of each distinct order in which the user's cuts are possible.
func (p *planner) layOutLines() error {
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
		if l, err := p.newLine(order.name, steps); err == nil {
			p.lines = append(p.lines, l)
		} else if firstErr == nil {
			firstErr = err
		}
	}
	if len(p.lines) > 0 {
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

func (p *planner) newLine(order string, steps []ir.NodeID) (*line, error) {
	t := timeline.New(p.model, steps)
	layout := structure.Analyse(t, p.units)
	l := &line{
		planner: p, Timeline: t, order: order, blocks: layout.Blocks, levels: layout.Levels,
		forced:   make([]bool, len(steps)+1),
		crossing: t.Across(func(v ir.ValueID) int64 { return p.model.Info(v).Bytes }),
	}
	l.forced[0], l.forced[len(steps)] = true, true
	for _, apply := range []func() error{l.keepTogether, l.cutAtTensors, l.cutRoundHostNodes, l.keepSegments} {
		if err := apply(); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *line) forbid(first, last int) {
	for cut := first + 1; cut <= last; cut++ {
		l.levels[cut] = structure.Uncuttable
	}
}

func (l *line) keepTogether() error {
	for _, pattern := range l.opts.KeepTogether {
		expression := regexp.MustCompile(pattern) // Options.Check has compiled it
		kept, matched := together{pattern, l.Len(), -1}, false
		for id := range l.model.Graph.Nodes {
			if expression.MatchString(l.model.Graph.Nodes[id].Name) {
				matched = true
				if p := int(l.Position[id]); p >= 0 {
					kept.first, kept.last = min(kept.first, p), max(kept.last, p)
				}
			}
		}
		if !matched {
			return fmt.Errorf("--keep-together %s matches no node; the model's are named like %s",
				text.Quote(pattern), text.Quote(l.Step(l.Len()/2).Name))
		}
		l.forbid(kept.first, kept.last)
		l.together = append(l.together, kept)
	}
	return nil
}

func (l *line) cutAtTensors() error {
	for _, name := range l.opts.CutAt {
		v, err := l.model.FindTensor(name)
		if err != nil {
			_, err = l.public.Extract(onnxio.Ends{Outputs: []string{name}}) // the same error, as an *onnxio.NameError
			return fmt.Errorf("--cut-at: %w", err)
		}
		producer, why := l.model.Value(l.model.Carrier(v)).Producer, ""
		switch {
		case l.model.Static[v]:
			why = "is a constant, which every segment that needs it holds or computes"
		case producer == ir.None:
			why = "is an input of the model"
		case l.Position[producer] < 0:
			why = "contributes to no output"
		case int(l.Position[producer]) == l.Len()-1:
			why = "is made by the last node"
		}
		if why != "" {
			return fmt.Errorf("--cut-at: %s %s, so there is nothing to cut there; give a tensor that passes between two nodes",
				text.Quote(name), why)
		}
		if err := l.force(int(l.Position[producer])+1, "--cut-at "+text.Quote(name)); err != nil {
			return err
		}
	}
	return nil
}

func (l *line) cutRoundHostNodes() error {
	if len(l.opts.HostOps) == 0 {
		return nil
	}
	for cut := 1; cut < l.Len(); cut++ {
		if l.isHost(l.Steps[cut-1]) != l.isHost(l.Steps[cut]) {
			if err := l.force(cut, "--host-op"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *line) force(cut int, reason string) error {
	if l.levels[cut] != structure.Uncuttable {
		l.forced[cut] = true
		return nil
	}
	return &InfeasibleError{
		Nodes: []string{l.Step(cut - 1).Name, l.Step(cut).Name},
		message: fmt.Sprintf("%s needs a cut after %s, but %s; cut elsewhere, or drop one of the two demands",
			reason, l.Step(cut-1), l.whyUncuttable(cut)),
	}
}

func (l *line) whyUncuttable(cut int) string {
	for _, kept := range l.together {
		if kept.first < cut && cut <= kept.last {
			return "--keep-together " + text.Quote(kept.pattern) + " holds those nodes together"
		}
	}
	return "a sequence, or a tensor whose size depends on data, would cross"
}

func (l *line) keepSegments() error {
	if len(l.opts.Keep) == 0 {
		return nil
	}
	position := make(map[string]int, l.Len())
	for p := range l.Steps {
		position[l.Step(p).Name] = p
	}
	l.kept = map[int]*Segment{}
	for i := range l.opts.Keep {
		segment := &l.opts.Keep[i]
		if segment.Span == nil {
			continue
		}
		first, foundFirst := position[segment.Span.FirstNode]
		last, foundLast := position[segment.Span.LastNode]
		if !foundFirst || !foundLast || last < first || slices.Contains(l.forced[first+1:last+1], true) ||
			!l.hasEndsOf(segment, timeline.Span{From: first, To: last + 1}) {
			return errStaleKeep
		}
		l.forbid(first, last)
		l.forced[first], l.forced[last+1], l.kept[first] = true, true, segment
	}
	return nil
}

// hasEndsOf reports whether a span takes and returns only tensors that the segment does.
func (l *line) hasEndsOf(segment *Segment, span timeline.Span) bool {
	lacks := func(tensors []Tensor) func(ir.ValueID) bool {
		return func(v ir.ValueID) bool {
			return !slices.ContainsFunc(tensors, func(t Tensor) bool { return t.Name == l.model.Value(v).Name })
		}
	}
	part := l.Part(span)
	return !slices.ContainsFunc(part.Inputs, lacks(segment.Inputs)) && !slices.ContainsFunc(part.Outputs, lacks(segment.Outputs))
}
