package convert

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/onnxcut/onnxcut/internal/text"
)

// budget shares the limit among the tools that run side by side.
type budget struct {
	limit  int64
	mutex  sync.Mutex
	shares []*share // oldest first
}

type share struct{ expected, held int64 }

// admit returns a share if there is room for it. There always is for the only one.
func (b *budget) admit(expected int64) *share {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	room := b.limit
	for _, s := range b.shares {
		room -= max(s.expected, s.held)
	}
	if len(b.shares) > 0 && expected > room {
		return nil
	}
	b.shares = append(b.shares, &share{expected: expected})
	return b.shares[len(b.shares)-1]
}

// allow notes what a tool holds. When the sum is too much, the youngest give way, since they have done the least.
func (b *budget) allow(own *share, bytes int64) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	own.held = bytes
	var sum int64
	for _, s := range b.shares[:slices.Index(b.shares, own)+1] {
		sum += s.held
	}
	return sum <= b.limit
}

func (b *budget) release(own *share) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.shares = slices.DeleteFunc(b.shares, func(s *share) bool { return s == own })
}

// runPending runs the unfinished tasks in order. It starts no more once there is a reason to cut again, and returns
// the attempts that took too much memory.
func (c *conversion) runPending(ctx context.Context) (overflows []attempt, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue, shared, ended := c.pending(), &budget{limit: c.Limit}, make(chan attempt)
	fits, running := c.fits(), 0 // the tasks are not to be read while they run
	for {
		for len(queue) > 0 && running < max(c.Jobs, 1) && len(overflows) == 0 && err == nil {
			t := queue[0]
			own := shared.admit(c.expected(t, fits))
			if own == nil {
				break
			}
			c.progress("%s: started (%d of %d)", t.segment.Name, slices.Index(c.tasks, t)+1, len(c.tasks))
			queue, running = queue[1:], running+1
			go func() {
				a := c.runTask(ctx, t, func(bytes int64) bool { return shared.allow(own, bytes) })
				shared.release(own)
				ended <- a
			}()
		}
		if running == 0 {
			return overflows, err
		}
		a := <-ended
		running--
		c.announce(a)
		switch a.outcome {
		case done:
			c.converted[a.task.segment.Name], fits = true, append(fits, fitOf(a.task))
			if c.history.isRecut() && c.widerCap(fits) != c.triedCap {
				queue = nil
			}
		case crowdedOut:
			a.task.alone, queue = true, append([]*task{a.task}, queue...)
		case overLimit, killed:
			overflows = append(overflows, a)
		default:
			if err == nil {
				err = a.err
			}
			cancel()
		}
	}
}

// expected is the room that a task is given: its estimate, or more if the tool has been seen to take more.
func (c *conversion) expected(t *task, fits []fit) int64 {
	fits = slices.DeleteFunc(slices.Clone(fits), func(f fit) bool { return f.steps != len(t.steps) })
	if t.alone || len(fits) == 0 && len(c.history.Overflows) > 0 {
		return c.Limit
	}
	var bounds []int64
	for _, f := range fits {
		bounds = append(bounds, max(f.peak, scale(f.peak, float64(t.segment.MemoryBytes)/float64(f.estimate))))
	}
	if len(bounds) == 0 {
		return t.segment.MemoryBytes
	}
	return max(t.segment.MemoryBytes, slices.Min(bounds))
}

func (c *conversion) announce(a attempt) {
	name, estimate := a.task.segment.Name, text.Bytes(a.task.segment.MemoryBytes)
	switch a.outcome {
	case done:
		peak, seconds := a.task.took()
		c.progress("%s: done in %s, with a peak of %s (estimate %s)", name, Duration(seconds), text.Bytes(peak), estimate)
	case overLimit:
		c.progress("%s: the tool reached %s, over the limit of %s (estimate %s)", name, text.Bytes(a.peak), text.Bytes(c.Limit), estimate)
	case killed:
		c.progress("%s: the tool was killed at %s, presumably for memory (estimate %s)", name, text.Bytes(a.peak), estimate)
	case crowdedOut:
		c.progress("%s: stopped to keep the jobs under %s together; it will run alone", name, text.Bytes(c.Limit))
	}
}

// Duration words a time to a precision that suits it.
func Duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < time.Minute {
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
