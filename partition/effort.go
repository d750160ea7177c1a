package partition

import (
	"context"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
)

// effort limits a search whose answer is only a hint. It counts the steps that are measured, and not time, so that the
// same call always gives the same message.
type effort struct {
	stepsLeft int
	giveUp    context.CancelFunc
}

// A hint may take about a second, and a few hundred passes over the model.
const (
	hintSteps  = 2_000_000
	hintPasses = 200
)

// spend notes that a span is being measured.
func (p *planner) spend(span timeline.Span) {
	if p.effort == nil {
		return
	}
	p.effort.stepsLeft -= 1 + span.To - span.From + len(span.Fed) + len(span.Exports)
	if p.effort.stepsLeft < 0 {
		p.effort.giveUp()
	}
}

// withLimitedEffort runs a search, and reports whether it was finished. If not, its results mean nothing.
func (p *planner) withLimitedEffort(search func()) (finished bool) {
	outer := p.ctx
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	p.ctx = ctx
	p.effort = &effort{stepsLeft: hintSteps + hintPasses*len(p.steps), giveUp: cancel}
	search()
	p.ctx = outer
	p.effort = nil
	return ctx.Err() == nil
}

// tilingHints is tilingRemedies, with a vaguer sentence for what would take long to find out.
func (p *planner) tilingHints(r request, smallest int64, onDevice bool) []string {
	unfinished := ""
	help := p.tilingRemedies(r, smallest, func(changed request) (reached int64, ok bool) {
		finished := p.withLimitedEffort(func() { reached, ok = p.smallestCapFunc(onDevice)(changed) })
		switch {
		case finished || unfinished != "":
		case changed.grid:
			unfinished = "Options.TileGrid"
		default:
			unfinished = "Options.Tile"
		}
		return reached, ok && finished
	})
	if unfinished != "" {
		help = append(help, unfinished+" may reach less, by running the largest parts on slices")
	}
	return help
}
