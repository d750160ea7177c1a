package partition

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// stretch is the steps between two neighbouring cuts of the finest level that is allowed.
type stretch struct {
	*ordering
	span timeline.Span
	need int64
}

func (s stretch) addEvidence(err *InfeasibleError) {
	err.Nodes = s.model.NodeNames(s.Steps[s.span.From:s.span.To])
	for _, v := range s.largestTensors() {
		err.Tensors = append(err.Tensors, describeTensor(s.model, v, nil))
	}
}

// describe says what the stretch is, what it needs and why.
func (s stretch) describe() string {
	m, first := s.model, s.Step(s.span.From)
	what := first.String() + " alone needs"
	if count := s.span.To - s.span.From; count > 1 {
		what = fmt.Sprintf("The %s from %s to %s cannot be divided, since %s. They need",
			text.Count(count, "node"), nameWithModule(first), nameWithModule(s.Step(s.span.To-1)), s.whyWhole())
	} else if s.holdsGraph() {
		what = first.String() + " holds a whole graph, which cannot be cut, and needs"
	}
	var words strings.Builder
	fmt.Fprintf(&words, "\n%s %s.", what, text.Cap(s.need))
	for i, v := range s.largestTensors() {
		if i == 0 {
			words.WriteString(" The largest tensors there:")
		}
		fmt.Fprintf(&words, "\n  %9s  %s  %s", text.Bytes(m.Info(v).Bytes), m.Describe(v), text.Shorten(m.Value(v).Name, 80))
	}
	return words.String()
}

// nameWithModule quotes a node's name, with its module if the name does not show that.
func nameWithModule(n *ir.Node) string {
	if path := n.RecordedModulePath(); path != "" {
		return text.Quote(n.Name) + " in " + text.Quote(path)
	}
	return text.Quote(n.Name)
}

func (s stretch) holdsGraph() bool {
	n := s.Step(s.span.From)
	return s.span.To == s.span.From+1 && (len(n.Bodies) > 0 || s.model.IR.Callee(n) != nil)
}

// whyWhole says why there is no allowed cut inside the stretch.
func (s stretch) whyWhole() string {
	finest := slices.Min(s.levels[s.span.From+1 : s.span.To])
	if finest == structure.Uncuttable {
		return s.whyUncuttable(s.span.From + 1)
	}
	if finest < structure.AnyLevel {
		return "Options.Cuts allows no cut among them"
	}
	longest, kind := 0, structure.Kind("")
	for _, unit := range s.units {
		first, last := unit.Extent(s.Timeline)
		if first >= s.span.From && last < s.span.To && last-first > longest {
			longest = last - first
			kind = unit.Kind
		}
	}
	return "a cut would fall inside " + cmp.Or(string(kind), "a fused unit")
}

func (s stretch) largestTensors() []ir.ValueID {
	var values []ir.ValueID
	for _, id := range s.Part(s.span).Nodes {
		values = append(values, s.model.Node(id).Reads...)
		values = append(values, s.model.Node(id).Outputs...)
	}
	values = slices.DeleteFunc(values, func(v ir.ValueID) bool {
		return v == ir.None || s.opts.Measure == cost.Weights && !s.model.IsWeight(v)
	})
	slices.SortFunc(values, func(a, b ir.ValueID) int {
		return cmp.Or(cmp.Compare(s.model.Info(b).Bytes, s.model.Info(a).Bytes), cmp.Compare(a, b))
	})
	values = slices.Compact(values)
	return values[:min(len(values), 4)]
}

// remedies are those that change the model, or what is asked of it, so that the stretch fits limit.
func (s stretch) remedies(limit int64) []string {
	help := s.extractRemedy(s.span.From + 1)
	if len(s.opts.CutsFrom) > 0 && s.span.To > s.span.From+1 {
		help = append(help, "split this model first, without Options.CutsFrom, and give its cuts to the other")
	}
	largest := s.largestTensors()
	isWeight := len(largest) > 0 && s.model.Static[largest[0]]
	switch {
	case s.holdsGraph() && s.model.IR.Callee(s.Step(s.span.From)) != nil:
		return append(help, "Options.Adapt inlines functions")
	case s.holdsGraph() && s.Step(s.span.From).IsOp("If"):
		return append(help, "if an input decides the branch, fix it with Options.SetInputs and add Options.Adapt; "+
			"else export the network inside that node as a model of its own")
	case s.holdsGraph():
		return append(help, "export the network inside that node as a model of its own")
	case isWeight && !s.opts.Adapt && s.model.Info(largest[0]).Bytes > limit:
		return append(help, "Options.Adapt divides the weight of a product, a Conv or an embedding that alone exceeds the cap",
			"quantise the weights, or store them as float16")
	case isWeight:
		return append(help, "quantise the weights, or store them as float16")
	case len(s.model.Dims)+len(s.model.GivenShapes) > 0:
		return append(help, "give the inputs a smaller size with Options.Dims or Options.Shapes")
	}
	return append(help, "export the model for a smaller input or batch")
}
