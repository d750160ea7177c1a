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

// InfeasibleError says why no plan meets the options. Its message also says what would help.
type InfeasibleError struct {
	// Nodes names the costliest run of nodes that cannot be divided, and Tensors its largest tensors.
	Nodes   []string
	Tensors []Tensor
	// SmallestCap is exact: the same call succeeds with this cap and fails with one byte less. It is 0 if no cap would
	// help. With Options.SegmentCaps, it is the smallest cap that would do for every segment.
	SmallestCap int64
	// Device means that SmallestCap is a value for MaxDeviceMemory, not for MaxMemory.
	Device bool

	message string
}

func (e *InfeasibleError) Error() string { return e.message }

// explain finds out which demand cannot be met, by lifting one at a time.
func (p *planner) explain() error {
	r := p.request
	if len(r.caps) > 0 && r.count == 0 {
		r.most = len(r.caps)
	}
	r.caps = nil
	if smallest, ok := p.smallestCap(r); ok {
		return p.explainCap(r, smallest)
	}
	if smallest, ok := p.smallestDeviceCap(r); ok {
		return p.explainDeviceCap(r, smallest, "")
	}
	r.memory = noCap
	if smallest, ok := p.smallestDeviceCap(r); ok {
		return p.explainDeviceCap(r, smallest, " The other cap is too small as well.")
	}
	return p.explainCount(r)
}

func (p *planner) explainCap(r request, smallest int64) error {
	err := &InfeasibleError{SmallestCap: smallest}
	flag, asked := "--max-memory", text.Bytes(r.memory)
	if len(p.request.caps) > 0 {
		flag, asked = "each of --segment-caps", "the caps of the segments"
	}
	var help []string
	first := fmt.Sprintf("no plan fits %s by the %s measure", asked, p.opts.Measure)
	if limit := max(r.count, r.most); limit > 0 {
		first = fmt.Sprintf("no plan of %s fits %s by the %s measure", text.Count(limit, "segment"), asked, p.opts.Measure)
		if len(p.request.caps) > 0 {
			r.memory = slices.Max(p.request.segmentCaps())
		}
		free := r
		free.count, free.most = 0, 0
		if c := p.choose(free); c != nil && len(c.spans) > limit {
			help = append(help, fmt.Sprintf("allow more segments: %d of %s would do", len(c.spans), text.Bytes(r.memory)))
		} else if c != nil && len(p.request.caps) > 0 {
			help = append(help, "allow more segments, by adding caps")
		}
	}
	help = append(help, fmt.Sprintf("raise %s to %d (%s)", flag, smallest, text.Cap(smallest)))
	worst := p.worstStretch(r, false)
	body := ""
	if worst.need > r.memory {
		body = worst.describe(err) + worst.tilingNote(r)
		help = append(help, p.finerRemedies(r, smallest, p.smallestCap)...)
		help = append(help, worst.remedies()...)
	} else {
		worst.describe(err)
	}
	err.message = fmt.Sprintf("%s; the smallest cap that works is %s.%s%s", first, text.Cap(smallest), body, bullets(help))
	return err
}

func (p *planner) explainDeviceCap(r request, smallest int64, note string) error {
	err := &InfeasibleError{SmallestCap: smallest, Device: true}
	help := []string{fmt.Sprintf("raise --max-device-memory to %d (%s)", smallest, text.Cap(smallest))}
	help = append(help, p.finerRemedies(r, smallest, p.smallestDeviceCap)...)
	worst := p.worstStretch(r, true)
	body := worst.describe(err)
	if worst.need <= r.device {
		body, help = "", append(help, "allow more segments")
	}
	err.message = fmt.Sprintf("no plan fits a device of %s; the smallest device cap that works is %s.%s%s%s",
		text.Bytes(r.device), text.Cap(smallest), note, body, bullets(help))
	return err
}

// smallestCapFunc is smallestCap or smallestDeviceCap.
type smallestCapFunc = func(request) (int64, bool)

// offer words a change of the request as a remedy, if it reaches a cap that is clearly below smallest.
func offer(change string, changed request, note string, smallest int64, smallestOf smallestCapFunc) []string {
	reached, ok := smallestOf(changed)
	if !ok || reached >= smallest-smallest/100 {
		return nil
	}
	return []string{fmt.Sprintf("%s reaches %s (%d bytes)%s", change, text.Cap(reached), reached, note)}
}

// finerRemedies offers tiling and finer cuts where they reach a smaller cap.
func (p *planner) finerRemedies(r request, smallest int64, smallestOf smallestCapFunc) []string {
	help := p.tilingRemedies(r, smallest, smallestOf)
	if changed := r; r.level == Block || r.level == Sublayer {
		changed.level = Safe
		help = append(help, offer("Options.Cuts safe", changed, "", smallest, smallestOf)...)
	} else if r.level != Any && !r.tile {
		changed.level = Any
		help = append(help, offer("Options.Cuts any", changed, ", but a vendor's parser may refuse a cut inside a fused unit", smallest, smallestOf)...)
	}
	return help
}

func (p *planner) explainCount(r request) error {
	r.device = noCap
	fewest, most := p.orderings[0].Len(), 0
	for _, o := range p.orderings {
		most = max(most, len(o.cutsAt(r.finest()))-1)
		fewest = min(fewest, o.problem(o.cutsAt(r.finest()), noCap).Count(noCap))
	}
	err := &InfeasibleError{}
	body := p.worstStretch(r, false).describe(err)
	if limit := max(r.count, r.most); limit < fewest {
		err.message = fmt.Sprintf("--cut-at and --host-op already make %s, more than the %d allowed; allow at least %d",
			text.Count(fewest, "segment"), limit, fewest)
		return err
	}
	help := []string{fmt.Sprintf("ask for at most --segments %d", most)}
	for _, finer := range []Level{Sublayer, Safe, Any} {
		if r.level = finer; p.isFeasible(r) {
			help = append(help, fmt.Sprintf("--cuts %s gives %d", finer, r.count))
			break
		}
	}
	err.message = fmt.Sprintf("the model cannot be cut into %d segments: the allowed cuts give at most %d.%s%s",
		r.count, most, body, bullets(help))
	return err
}

func bullets(help []string) string {
	return "\nWhat would help:\n  - " + strings.Join(help, "\n  - ")
}

// stretch is the steps between two neighbouring cuts of the finest level that is allowed.
type stretch struct {
	*ordering
	span timeline.Span
	need int64
}

// describe fills in the evidence of err, and words it.
func (s stretch) describe(err *InfeasibleError) string {
	m := s.model
	err.Nodes = m.NodeNames(s.Steps[s.span.From:s.span.To])
	what := s.Step(s.span.From).String() + " alone needs"
	if len(err.Nodes) > 1 {
		what = fmt.Sprintf("The %s from %s to %s cannot be divided, since %s. They need",
			text.Count(len(err.Nodes), "node"), text.Quote(err.Nodes[0]), text.Quote(err.Nodes[len(err.Nodes)-1]), s.bond())
	} else if n := s.Step(s.span.From); len(n.Bodies) > 0 || m.IR.Callee(n) != nil {
		what = n.String() + " holds a whole graph, which cannot be cut, and needs"
	}
	var words strings.Builder
	fmt.Fprintf(&words, "\n%s %s.", what, text.Cap(s.need))
	for i, v := range s.largestTensors() {
		if i == 0 {
			words.WriteString(" The largest tensors there:")
		}
		err.Tensors = append(err.Tensors, describeTensor(m, v, nil))
		fmt.Fprintf(&words, "\n  %9s  %s  %s", text.Bytes(m.Info(v).Bytes), m.Describe(v), text.Shorten(m.Value(v).Name, 80))
	}
	return words.String()
}

// bond says why there is no allowed cut inside the stretch.
func (s stretch) bond() string {
	finest := slices.Min(s.levels[s.span.From+1 : s.span.To])
	if finest == structure.Uncuttable {
		return s.whyUncuttable(s.span.From + 1)
	}
	if finest < structure.AnyLevel {
		return "--cuts allows no cut among them"
	}
	longest, kind := 0, structure.Kind("")
	for _, unit := range s.units {
		if first, last := unit.Extent(s.Timeline); first >= s.span.From && last < s.span.To && last-first > longest {
			longest, kind = last-first, unit.Kind
		}
	}
	return "a cut would fall inside " + cmp.Or(string(kind), "a fused unit")
}

func (s stretch) largestTensors() []ir.ValueID {
	var values []ir.ValueID
	for _, id := range s.Part(s.span).Nodes {
		values = append(append(values, s.model.Node(id).Reads...), s.model.Node(id).Outputs...)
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

// remedies are those that change the model.
func (s stretch) remedies() []string {
	largest := s.largestTensors()
	switch n := s.Step(s.span.From); {
	case len(n.Bodies) > 0 || s.model.IR.Callee(n) != nil:
		return []string{"export the network inside that node as a model of its own, or inline it"}
	case len(largest) > 0 && s.model.Static[largest[0]]:
		return []string{"quantise the weights, or store them as float16"}
	case len(s.model.Dims)+len(s.model.GivenShapes) > 0:
		return []string{"give the inputs a smaller size with --dim or --shape"}
	}
	return []string{"export the model for a smaller input or batch"}
}
