package convert

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// explain adds to a tool's failure the nodes that cause it, or else how to find them. Other errors stay as they are.
func (c *conversion) explain(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*ToolError](err)
	if !ok {
		return err
	}
	if !c.Bisect {
		failure.add(text.Messagef("If the fault is in the model, %s finds its nodes.", option.Bisect))
		return failure
	}
	at := slices.IndexFunc(c.tasks, func(t *task) bool { return t.segment.Name == failure.Segment })
	err = c.bisect(ctx, c.tasks[at], failure)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		failure.add(text.Messagef("The failure cannot be narrowed down: %w", err))
	}
	return failure
}

// bisection looks for the shortest piece of a segment on which the tool fails as it did on the whole.
// A piece is given by two indices into cuts.
type bisection struct {
	*conversion
	task    *task
	failure *ToolError
	line    *timeline.Timeline
	cuts    []int // the positions at which a piece can start or end

	toolWorks bool  // it has taken some piece
	err       error // once set, nothing more is tried
}

func (c *conversion) bisect(ctx context.Context, t *task, failure *ToolError) error {
	opened, err := c.openSegment(t.segment)
	if err != nil {
		return err
	}
	defer opened.Close()
	m := model.Of(opened)
	b := &bisection{conversion: c, task: t, failure: failure, line: timeline.New(m, timeline.FileOrder(m))}
	b.cuts = sizedCuts(b.line)
	last := len(b.cuts) - 1
	if last == 0 {
		return errors.New("the segment only makes constants")
	}

	// First the shortest beginning that fails, and then as little of that as still does.
	to := 1 + sort.Search(last-1, func(i int) bool { return b.fails(ctx, 0, i+1) })
	from := sort.Search(to-1, func(i int) bool { return !b.fails(ctx, i+1, to) })
	restFails := to < last && b.fails(ctx, to, last)
	if !b.toolWorks && last > 1 {
		b.fails(ctx, last-1, last)
	}
	if b.err != nil {
		return b.err
	}
	if !b.toolWorks && last > 1 {
		return errors.New("the tool took none of the pieces that were tried, so check the tool and its command")
	}
	failure.Nodes = m.NodeNames(b.steps(from, to))
	failure.add(b.finding(from, to))
	if restFails {
		failure.add(text.Messagef("The nodes after these fail too. Bisect again then, or move a whole operator with %s.", option.HostOps))
	}
	return nil
}

// sizedCuts lists both ends, and the positions between at which all that crosses is a tensor of known size.
func sizedCuts(line *timeline.Timeline) []int {
	unsized := line.Across(func(v ir.ValueID) int64 {
		if line.Model.IsFixed(v) {
			return 0
		}
		return 1
	})
	var cuts []int
	for position, count := range unsized {
		if count == 0 || position == 0 || position == line.Len() {
			cuts = append(cuts, position)
		}
	}
	return cuts
}

func (b *bisection) steps(from, to int) []ir.NodeID { return b.line.Steps[b.cuts[from]:b.cuts[to]] }

// fails reports whether the tool ends on a piece as it did on the segment. Any other end is taken for another fault,
// which the piece's own inputs and outputs may have caused.
func (b *bisection) fails(ctx context.Context, from, to int) bool {
	if b.err != nil {
		return false
	}
	a := b.try(ctx, b.task, b.line.Model, b.line.Part(timeline.Span{From: b.cuts[from], To: b.cuts[to]}))
	failure, isTools := errors.AsType[*ToolError](a.err)
	if a.err != nil && !isTools {
		b.err = a.err
		return false
	}
	b.toolWorks = b.toolWorks || a.outcome == done
	b.progress("%s: nodes %d to %d of %d: %s", b.task.segment.Name, b.cuts[from]+1, b.cuts[to], b.line.Len(), a.outcome)
	return isTools && failure.exit == b.failure.exit
}

// finding words the piece that fails. Only its end need go to the host, since the tool got through all before that.
func (b *bisection) finding(from, to int) *text.Message {
	m := b.line.Model
	steps := b.steps(from, to)
	found := fmt.Sprintf("the %s node %s", text.Safe(m.Node(steps[0]).Op), text.Quote(m.Node(steps[0]).Name))
	if len(steps) > 1 {
		last := m.Node(steps[len(steps)-1])
		found = fmt.Sprintf("%d nodes together, from %s to the %s node %s", len(steps), found, text.Safe(last.Op), text.Quote(last.Name))
	}
	var remedies []*text.Message
	for _, name := range m.NodeNames(b.steps(to-1, to)) {
		pattern := "^" + regexp.QuoteMeta(name) + "$"
		remedies = append(remedies, text.Messagef("%s %s", option.HostNodes, text.ShellWord(pattern)))
	}
	return text.Messagef("The tool fails on %s.\nTo get past that, split again with %w", found, text.JoinMessages(remedies, " "))
}
