package convert

import (
	"cmp"
	"context"
	"slices"

	"github.com/onnxcut/onnxcut/internal/text"
)

// round runs the unfinished tasks of one plan, until there is a reason to cut again.
type round struct {
	*conversion
	queue   []*task
	budget  budget
	running int
	ended   chan attempt
	seen    []fit // a copy, since tasks are not to be read while they run

	stopped []attempt // for memory or time
	err     error
}

// runPending runs the unfinished tasks in order, and returns the attempts that took too much memory or time.
func (c *conversion) runPending(ctx context.Context) ([]attempt, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &round{conversion: c, queue: c.pending(), budget: budget{limit: c.ToolMemory}, ended: make(chan attempt), seen: c.fits()}
	r.startWhatFits(ctx)
	for r.running > 0 {
		r.settle(<-r.ended)
		if r.err != nil {
			cancel()
		}
		r.startWhatFits(ctx)
	}
	return r.stopped, r.err
}

func (r *round) startWhatFits(ctx context.Context) {
	for len(r.queue) > 0 && r.running < max(r.Jobs, 1) && len(r.stopped) == 0 && r.err == nil {
		t := r.queue[0]
		own := r.budget.admit(r.expected(t))
		if own == nil {
			return
		}
		r.progress("%s: started (%d of %d)", t.segment.Name, slices.Index(r.tasks, t)+1, len(r.tasks))
		r.queue = r.queue[1:]
		r.running++
		go func() {
			a := r.runTask(ctx, t, func(bytes int64) bool { return r.budget.allow(own, bytes) })
			r.budget.release(own)
			r.ended <- a
		}()
	}
}

// settle takes note of an attempt that has ended.
func (r *round) settle(a attempt) {
	r.running--
	name := a.task.segment.Name
	estimate := text.Bytes(a.task.segment.MemoryBytes)
	switch a.outcome {
	case done:
		took := a.task.total()
		r.progress("%s: done in %s, with a peak of %s (estimate %s)", name, text.Seconds(took.Seconds), text.Bytes(took.Peak), estimate)
		r.converted[name] = true
		r.seen = append(r.seen, r.fitOf(a.task))
		if r.history.isRecut() && r.history.hopefulCap(r.seen) != r.triedCap {
			r.queue = nil // the rest may now be joined
		}
	case crowdedOut:
		r.progress("%s: stopped to keep the jobs under %s together; it will run alone", name, text.Bytes(r.ToolMemory))
		a.task.alone = true
		r.queue = slices.Insert(r.queue, 0, a.task)
	case overLimit, killed, stalled:
		r.progress("%s: %s (estimate %s)", name, r.describe(a), estimate)
		r.stopped = append(r.stopped, a)
	default:
		r.err = cmp.Or(r.err, a.err)
	}
}

// expected is the room that a task is given: its estimate, or more if the tool has been seen to take more.
func (r *round) expected(t *task) int64 {
	estimate := t.segment.MemoryBytes
	var bounds []int64
	for _, f := range r.seen {
		if f.commands == len(t.commands) {
			bounds = append(bounds, max(f.peak, scale(f.peak, float64(estimate)/float64(f.estimate))))
		}
	}
	switch {
	case t.alone, len(bounds) == 0 && len(r.history.Overruns) > 0:
		return r.ToolMemory
	case len(bounds) == 0:
		return estimate
	}
	return max(estimate, slices.Min(bounds))
}
