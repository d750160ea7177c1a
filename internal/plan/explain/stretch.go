package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/plan/row"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// stretch is the steps that need the most of a cap, and that no allowed cut divides.
type stretch solve.Stretch

// describe says what the stretch is, what it needs and why.
func (s stretch) describe(largest []ir.ValueID, units []structure.Unit) *text.Message {
	m, first := s.Row.Model, s.Row.Timeline.Step(s.Span.From)
	what := text.Messagef("%s alone needs", first)
	if count := s.Span.To - s.Span.From; count > 1 {
		what = text.Messagef("The %s from %s to %s cannot be divided, since %s. They need",
			text.Count(count, "node"), nameWithModule(first), nameWithModule(s.Row.Timeline.Step(s.Span.To-1)), s.whyWhole(units))
	} else if s.holdsGraph() {
		what = text.Messagef("%s holds a whole graph, which cannot be cut, and needs", first)
	}
	var tensors strings.Builder
	for i, v := range largest {
		if i == 0 {
			tensors.WriteString(" The largest tensors there:")
		}
		fmt.Fprintf(&tensors, "\n  %9s  %s  %s", text.Bytes(m.Info(v).Bytes), m.Describe(v), text.Shorten(m.Value(v).Name, 80))
	}
	return text.Messagef("\n%s %s.%s", what, text.Cap(s.Need), tensors.String())
}

// nameWithModule quotes a node's name, with its module if the name does not show that.
func nameWithModule(n *ir.Node) string {
	if path := n.RecordedModulePath(); path != "" {
		return text.Quote(n.Name) + " in " + text.Quote(path)
	}
	return text.Quote(n.Name)
}

func (s stretch) holdsGraph() bool {
	n := s.Row.Timeline.Step(s.Span.From)
	return s.Span.To == s.Span.From+1 && (len(n.Bodies) > 0 || s.Row.Model.IR.Callee(n) != nil)
}

// whyWhole says why there is no allowed cut inside the stretch.
func (s stretch) whyWhole(units []structure.Unit) *text.Message {
	finest := slices.MinFunc(s.Row.Cuts[s.Span.From+1:s.Span.To], func(a, b row.Cut) int { return cmp.Compare(a.Level, b.Level) }).Level
	if finest == structure.Uncuttable {
		return s.Row.WhyForbidden(s.Span.From + 1)
	}
	if finest < structure.AnyLevel {
		return text.Messagef("%s allows no cut among them", option.Cuts)
	}
	longest, kind := 0, structure.Kind("a fused unit")
	for _, unit := range units {
		span := s.Row.Timeline.SpanOf(unit.Nodes)
		if cuts := span.To - span.From - 1; span.From >= s.Span.From && span.To <= s.Span.To && cuts > longest {
			longest = cuts
			kind = unit.Kind
		}
	}
	return text.Messagef("a cut would fall inside %s", kind)
}

func (s stretch) largestTensors(measure cost.Measure) []ir.ValueID {
	var values []ir.ValueID
	for _, id := range s.Row.Timeline.Part(s.Span).Nodes {
		values = append(values, s.Row.Model.Node(id).Reads...)
		values = append(values, s.Row.Model.Node(id).Results()...)
	}
	values = slices.DeleteFunc(values, func(v ir.ValueID) bool { return measure == cost.Weights && !s.Row.Model.IsWeight(v) })
	slices.SortFunc(values, func(a, b ir.ValueID) int {
		return cmp.Or(cmp.Compare(s.Row.Model.Info(b).Bytes, s.Row.Model.Info(a).Bytes), cmp.Compare(a, b))
	})
	values = slices.Compact(values)
	return values[:min(len(values), 4)]
}

// remedies are those that change the model so that the stretch, with its largest tensors, fits limit.
func (s stretch) remedies(limit int64, largest []ir.ValueID, adapted bool) []*text.Message {
	m, first := s.Row.Model, s.Row.Timeline.Step(s.Span.From)
	isWeight := len(largest) > 0 && m.Static[largest[0]]
	remedy := text.Messagef("export the model for a smaller input or batch")
	switch {
	case s.holdsGraph() && m.IR.Callee(first) != nil:
		remedy = text.Messagef("%s inlines functions", option.Adapt)
	case s.holdsGraph() && first.IsOp("If"):
		remedy = text.Messagef("if an input decides the branch, fix it with %s and add %s; "+
			"else export the network inside that node as a model of its own", option.SetInputs, option.Adapt)
	case s.holdsGraph():
		remedy = text.Messagef("export the network inside that node as a model of its own")
	case isWeight:
		remedy = text.Messagef("quantise the weights, or store them as float16")
		if !adapted && m.Info(largest[0]).Bytes > limit {
			divide := text.Messagef("%s divides the weight of a product, a Conv or an embedding that alone exceeds the cap", option.Adapt)
			return []*text.Message{divide, remedy}
		}
	case len(m.Dims)+len(m.GivenShapes) > 0:
		remedy = text.Messagef("give the inputs a smaller size with %s or %s", option.Dims, option.Shapes)
	}
	return []*text.Message{remedy}
}

// tilingNote says why tiling did not bring a stretch lower.
func (s stretch) tilingNote(solver *solve.Solver, tiles solve.Tiles) string {
	if tiles == solve.Untiled {
		return ""
	}
	m := s.Row.Model
	switch tilings := solver.FinestTilings(s.Row, s.Span, tiles); {
	case s.Constant != ir.None:
		return fmt.Sprintf("\nThe constant %s, %s, varies along the sliced axis, so an earlier segment must make it whole: that is what needs so much.",
			text.Quote(m.Value(s.Constant).Name), m.Describe(s.Constant))
	case s.Tiled.Tiling != nil:
		return "\nThat is with the thinnest slices; " + s.whatRemains(s.Tiled) + "."
	case len(tilings) > 0:
		return "\nSlicing it does not help: " + s.whySlicesDoNotHelp(tilings[0]) + "."
	case tiles == solve.Windows:
		return "\nNo axis of it can be proved to divide into windows: " + s.whyUnproved(solver, tiles) + "."
	}
	return "\nNo axis of it can be proved to divide into independent, equal slices: " + s.whyUnproved(solver, tiles) + "."
}

// whatRemains names the largest tensor of one run.
func (s stretch) whatRemains(span timeline.Span) string {
	m := s.Row.Model
	largest := ir.ValueID(ir.None)
	var most int64
	for _, id := range s.Row.Timeline.Part(span).Nodes {
		for _, v := range slices.Concat(m.Reads(id, span.Tiling), m.Node(id).Results()) {
			if bytes, _ := m.Info(v).DType.Bytes(m.DimsIn(v, span.Tiling)); largest == ir.None || bytes > most {
				largest = v
				most = bytes
			}
		}
	}
	name := text.Quote(m.Value(largest).Name)
	if _, sliced := span.Tiling.SlicedAlong(largest); sliced {
		return fmt.Sprintf("one run still needs %s of %s (%s)", text.Shape(m.DimsIn(largest, span.Tiling)), name, text.Bytes(most))
	}
	return fmt.Sprintf("every run needs %s whole (%s)", name, text.Bytes(most))
}

func (s stretch) whySlicesDoNotHelp(finest timeline.Span) string {
	switch {
	case !solve.HasSlicedInput(s.Row.Timeline.Part(finest)):
		return "none of its inputs has the axis that could be sliced"
	case len(finest.Fed) > 0:
		v := finest.Fed[0]
		return fmt.Sprintf("the constant %s varies along the axis, so an earlier segment would have to make it whole",
			text.Quote(s.Row.Model.Value(v).Name))
	}
	return s.whatRemains(finest)
}

// whyUnproved names the step at which the last proof ended.
func (s stretch) whyUnproved(solver *solve.Solver, tiles solve.Tiles) string {
	prover := solver.Prove(s.Row, s.Span, tiles, true)
	switch {
	case prover.Position() == s.Span.To:
		return "it also returns a constant output of the model, which has no slices to join"
	case len(prover.Open()) > 0:
		return "a window would have to be as long as the whole"
	}
	id := s.Row.Timeline.Steps[prover.Position()]
	if !solver.Tiler(s.Row, tiles).CanSlice(id) {
		return "none longer than 1 passes through " + s.Row.Model.Node(id).String()
	}
	return "those that pass through " + s.Row.Model.Node(id).String() + " clash with what the rest of it needs"
}
