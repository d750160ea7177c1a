package convert

import (
	"context"
	"errors"
	"regexp/syntax"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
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
	err = c.bisect(ctx, failure)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		failure.add(text.Messagef("The failure cannot be narrowed down: %w", err))
	}
	return failure
}

// bisection looks for the shortest piece of a segment on which the tool fails as it did on the whole.
// A piece is given by two positions in line.
type bisection struct {
	*conversion
	failure *ToolError
	line    *timeline.Timeline

	toolWorks bool  // it has taken some piece
	err       error // once set, nothing more is tried
}

// unclear is the outcome of a piece on which the tool ends otherwise than on the whole, which the piece's own inputs
// and outputs may have caused.
const unclear outcome = "unclear"

const (
	mostUnclear   = 6 // bounds the runs that one search wastes
	confirmations = 2 // how often the piece that was found must fail again, lest chance be blamed on it
)

func (c *conversion) bisect(ctx context.Context, failure *ToolError) error {
	opened, err := c.openSegment(failure.task.segment)
	if err != nil {
		return err
	}
	defer opened.Close()
	m := model.Of(opened)
	b := &bisection{conversion: c, failure: failure, line: timeline.New(m, timeline.FileOrder(m))}
	end := b.line.Len()
	if end == 0 {
		return errors.New("the segment only makes constants")
	}
	cuts := sizedCuts(b.line)

	// First the shortest beginning that fails, and then as little of that as still does.
	sound, to := narrow(cuts, func(cut int) outcome { return b.judge(ctx, 0, cut) })
	starts := slices.Clone(cuts[:slices.Index(cuts, to)+1])
	slices.Reverse(starts)
	_, from := narrow(starts, func(cut int) outcome { return b.judge(ctx, cut, to) })
	restFails := to < end && b.judge(ctx, to, end) == failed
	isDivisible := len(cuts) > 2
	if isDivisible && !b.toolWorks {
		b.judge(ctx, cuts[len(cuts)-2], end)
	}
	isSteady := true
	for range confirmations {
		isSteady = isSteady && b.judge(ctx, from, to) == failed
	}
	switch {
	case b.err != nil:
		return b.err
	case isDivisible && !b.toolWorks:
		return errors.New("the tool took none of the pieces that were tried, so check the tool and its command")
	case !isSteady:
		return errors.New("the tool does not fail every time on the same nodes, so converting again may get past it")
	}
	failure.Nodes = m.NodeNames(b.line.Steps[from:to])
	failure.add(b.finding(from, to))
	// The tool got through all before sound, so that can stay on the chip.
	failure.add(remedy(m.NodeNames(b.line.Steps[max(sound, from):to])))
	if restFails {
		failure.add(text.Messagef("The later nodes fail too, so then bisect again, or move a whole operator with %s.", option.HostOps))
	}
	return nil
}

// narrow is a binary search among cuts, of which the first passes and the last fails. It steps round unclear ones.
func narrow(cuts []int, judge func(cut int) outcome) (passing, failing int) {
	cuts = slices.Clone(cuts)
	for skipped := 0; len(cuts) > 2 && skipped < mostUnclear; {
		middle := len(cuts) / 2
		switch judge(cuts[middle]) {
		case done:
			cuts = cuts[middle:]
		case failed:
			cuts = cuts[:middle+1]
		default:
			cuts = slices.Delete(cuts, middle, middle+1)
			skipped++
		}
	}
	return cuts[0], cuts[len(cuts)-1]
}

// sizedCuts lists both ends, and the positions between at which all that crosses is a tensor of known size.
func sizedCuts(line *timeline.Timeline) []int {
	unsized := line.Across(func(v ir.ValueID) int64 {
		if line.Model.IsFixed(v) {
			return 0
		}
		return 1
	})
	return lists.Filter(lists.Range(0, len(unsized)), func(at int) bool { return unsized[at] == 0 || at == 0 || at == line.Len() })
}

// judge runs the tool on a piece.
func (b *bisection) judge(ctx context.Context, from, to int) outcome {
	if b.err != nil {
		return unclear
	}
	a := b.try(ctx, b.failure.task, b.line.Model, b.line.Part(timeline.Span{From: from, To: to}))
	failure, isTools := errors.AsType[*ToolError](a.err)
	if a.err != nil && !isTools {
		b.err = a.err
		return unclear
	}
	b.progress("%s: nodes %d to %d of %d: %s", b.failure.Segment, from+1, to, b.line.Len(), a.outcome)
	switch {
	case a.outcome == done:
		b.toolWorks = true
		return done
	case isTools && failure.exit == b.failure.exit:
		return failed
	}
	return unclear
}

func (b *bisection) finding(from, to int) *text.Message {
	describe := func(n *ir.Node) string { return "the " + text.Safe(n.Op) + " node " + text.Quote(n.Name) }
	if to-from == 1 {
		return text.Messagef("The tool fails on %s.", describe(b.line.Step(from)))
	}
	return text.Messagef("The tool fails on the %d nodes from %s to %s.", to-from, describe(b.line.Step(from)), describe(b.line.Step(to-1)))
}

// remedy gives the options that send just these nodes to the host. Each name has its own, since a pattern that matches
// a node of the user's file is not tried on those that a pass has made.
func remedy(names []string) *text.Message {
	var options []*text.Message
	for _, name := range names {
		literal := syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune(name)} // it also escapes what a terminal cannot show
		options = append(options, text.Messagef("%s %s", option.HostNodes, text.ShellWord("^"+literal.String()+"$")))
	}
	return text.Messagef("To get past that, split again with %w", text.JoinMessages(options, " "))
}
