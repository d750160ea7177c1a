package partition

import (
	"fmt"
	"slices"
	"strings"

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
	option, asked := "Options.MaxMemory", text.Bytes(r.memory)
	if len(p.request.caps) > 0 {
		option, asked = "each of Options.SegmentCaps", "the caps of the segments"
		r.memory = slices.Max(p.request.segmentCaps())
	}
	subject := "no plan"
	var help []string
	if limit := max(r.count, r.most); limit > 0 {
		subject += " of " + text.Count(limit, "segment")
		help = p.moreSegmentsRemedy(r, limit)
	}
	help = append(help, fmt.Sprintf("raise %s to %d (%s)", option, smallest, text.Cap(smallest)))

	err := &InfeasibleError{SmallestCap: smallest}
	worst := p.worstStretch(r, false)
	worst.addEvidence(err)
	cause := ""
	if worst.need > r.memory {
		cause = worst.describe()
		help = slices.Concat(help, p.finerRemedies(r, smallest, false), worst.remedies(r.memory))
	} else if r.tile {
		if r.count == 0 && r.most == 0 {
			cause = worst.describe()
		}
		help = append(help, p.tilingHints(r, smallest, false)...)
	}
	err.message = fmt.Sprintf("%s fits %s by the %s measure; the smallest cap that works is %s.%s%s%s",
		subject, asked, p.opts.Measure, text.Cap(smallest), cause, worst.tilingNote(r), bullets(help))
	return err
}

// moreSegmentsRemedy says how many segments would fit the cap, if that is more than limit.
func (p *planner) moreSegmentsRemedy(r request, limit int) []string {
	r.count = 0
	r.most = 0
	r.isTrial = true
	switch c := p.choose(r); {
	case c != nil && len(c.spans) > limit:
		return []string{fmt.Sprintf("allow more segments: %d of %s would do", len(c.spans), text.Bytes(r.memory))}
	case c != nil && len(p.request.caps) > 0:
		return []string{"allow more segments, by adding caps"}
	}
	return nil
}

func (p *planner) explainDeviceCap(r request, smallest int64, note string) error {
	help := []string{fmt.Sprintf("raise Options.MaxDeviceMemory to %d (%s)", smallest, text.Cap(smallest))}
	help = append(help, p.finerRemedies(r, smallest, true)...)

	err := &InfeasibleError{SmallestCap: smallest, Device: true}
	worst := p.worstStretch(r, true)
	worst.addEvidence(err)
	cause := ""
	if worst.need > r.device {
		cause = worst.describe()
		help = append(help, worst.remedies(r.device)...)
	} else {
		help = append(help, "allow more segments")
	}
	err.message = fmt.Sprintf("no plan fits a device of %s; the smallest device cap that works is %s.%s%s%s%s",
		text.Bytes(r.device), text.Cap(smallest), note, cause, worst.tilingNote(r), bullets(help))
	return err
}

// smallestCapFunc is smallestCap or smallestDeviceCap.
type smallestCapFunc = func(request) (int64, bool)

func (p *planner) smallestCapFunc(onDevice bool) smallestCapFunc {
	if onDevice {
		return p.smallestDeviceCap
	}
	return p.smallestCap
}

// offer words a change of the request as a remedy, if it reaches a cap that is clearly below smallest.
func offer(change string, changed request, note string, smallest int64, smallestOf smallestCapFunc) []string {
	reached, ok := smallestOf(changed)
	if !ok || reached >= smallest-smallest/100 {
		return nil
	}
	return []string{fmt.Sprintf("%s reaches %s (%d bytes)%s", change, text.Cap(reached), reached, note)}
}

// finerRemedies offers tiling and finer cuts where they reach a smaller cap.
func (p *planner) finerRemedies(r request, smallest int64, onDevice bool) []string {
	help := p.tilingHints(r, smallest, onDevice)
	note := ""
	switch {
	case r.level == Block || r.level == Sublayer:
		r.level = Safe
	case r.level != Any && !r.tile:
		r.level = Any
		note = ", but a vendor's parser may refuse a cut inside a fused unit"
	default:
		return help
	}
	finer := p.atLevel(r.level)
	if finer == nil {
		return help
	}
	return append(help, offer("Options.Cuts "+string(r.level), r, note, smallest, finer.smallestCapFunc(onDevice))...)
}

// atLevel is the planner for another level of cuts, which decides how much goes to the host. It is nil if there is none.
func (p *planner) atLevel(level Level) *planner {
	if !p.hasHostWork() {
		return p
	}
	opts := p.opts
	opts.Cuts = level
	other, err := newPlanner(p.ctx, p.public, opts)
	if err != nil {
		return nil
	}
	return other
}

func (p *planner) explainCount(r request) error {
	r.device = noCap
	fewest, most := len(p.steps), 0
	for _, o := range p.orderings {
		cuts := o.cutsAt(r.finest())
		most = max(most, len(cuts)-1)
		fewest = min(fewest, o.problem(cuts, noCap).Count(noCap))
	}
	err := &InfeasibleError{}
	worst := p.worstStretch(r, false)
	worst.addEvidence(err)
	if limit := max(r.count, r.most); limit < fewest {
		err.message = fmt.Sprintf("the named cuts and the host's work already make %s, more than the %d allowed; allow at least %d",
			text.Count(fewest, "segment"), limit, fewest)
		return err
	}
	help := []string{fmt.Sprintf("ask for at most Options.Segments %d", most)}
	for _, level := range []Level{Sublayer, Safe, Any} {
		r.level = level
		if finer := p.atLevel(level); finer != nil && finer.isFeasible(r) {
			help = append(help, fmt.Sprintf("Options.Cuts %s gives %d", level, r.count))
			break
		}
	}
	help = append(help, worst.extractRemedy(worst.span.From+1)...)
	err.message = fmt.Sprintf("the model cannot be cut into %d segments: the allowed cuts give at most %d.%s%s",
		r.count, most, worst.describe(), bullets(help))
	return err
}

// bullets lists remedies at the end of a message.
func bullets(help []string) string {
	if len(help) == 0 {
		return ""
	}
	return "\nWhat would help:\n  - " + strings.Join(help, "\n  - ")
}
