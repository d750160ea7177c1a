// Package original opens the model that a folder was cut from, and holds the folder's segments against it.
package original

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
	"github.com/onnxcut/onnxcut/partition"
)

// Options say where the original is, and what it takes to rewrite it again.
type Options struct {
	Path   string        // empty for the one that plan.json names
	Passes []onnxio.Pass // those of the plan's passes that are not built in
	// PathOption is how the caller's user sets Path. Errors point to it.
	PathOption option.Option
}

// Original is the model that a folder was cut from.
type Original struct {
	// Untouched is the model as its file has it.
	Untouched *onnxio.Model
	// Plain is Untouched with the values of the inputs that were set before cutting.
	Plain *onnxio.Model
	// Model is Untouched after the plan's passes, as they are now. It is Plain if they no longer run as recorded.
	Model *onnxio.Model
	// Outdated names the segments that Compare found to differ from Model only as a change of a pass can explain.
	Outdated []string

	folder *partition.Folder
	option option.Option
	// Of the segments' float weights, in elements: how many there are, and how many Compare found in the original.
	stored, confirmed int64
}

// Open opens the original of a folder, replays the plan's passes on it, and checks that it has the plan's inputs and
// outputs.
func Open(ctx context.Context, folder *partition.Folder, opts Options) (*Original, error) {
	plan := folder.Plan()
	o := &Original{folder: folder, option: opts.PathOption}
	path := opts.Path
	if path == "" {
		path = stage.Locate(folder.Dir(), plan.Model)
	}
	var err error
	o.Untouched, err = onnxio.Open(path, &onnxio.Options{Dims: plan.Dims, Shapes: plan.Shapes})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, text.Messagef("the original model %s is missing; give its path with %s", text.Quote(path), o.option)
	}
	if err != nil {
		return nil, o.notTheOriginal(path, err)
	}
	if err := o.replay(ctx, opts.Passes); err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// notTheOriginal puts a remedy that works here in place of the cause's own, which is about opening a model.
func (o *Original) notTheOriginal(path string, cause error) error {
	if _, damaged := errors.AsType[*onnxio.FormatError](cause); damaged {
		return cause
	}
	return text.Messagef("%s does not open as it did for this folder (%w); %s", text.Safe(path), cause, o.otherModel())
}

func (o *Original) otherModel() *text.Message {
	return text.Messagef("give the model that the folder was cut from with %s", o.option)
}

func (o *Original) replay(ctx context.Context, custom []onnxio.Pass) error {
	path := o.Untouched.Path()
	if err := model.Of(o.Untouched).File.CheckData(); err != nil {
		return fmt.Errorf("%s: %w", text.Safe(path), err)
	}
	plan := o.folder.Plan()
	setInputs := passes.SetInputs(nil).Name
	settings := slices.DeleteFunc(slices.Clone(plan.Passes), func(p onnxio.AppliedPass) bool { return p.Name != setInputs })
	var err error
	o.Plain, err = passes.Replay(o.Untouched, settings)
	if err != nil {
		return o.notTheOriginal(path, err)
	}
	o.Model, err = passes.Replay(o.Untouched, plan.Passes, custom...)
	if unknown, ok := errors.AsType[*passes.UnknownError](err); ok {
		return fmt.Errorf("the model went through the pass %s, which is not built in; "+
			"do this from the Go program that has it, and put it among the Passes of its options", text.Quote(unknown.Name))
	}
	if err != nil {
		o.Model = o.Plain
	}
	g := model.Of(o.Plain).Graph
	return cmp.Or(o.checkEnds("inputs", plan.Inputs, g.Inputs), o.checkEnds("outputs", plan.Outputs, g.Outputs), ctx.Err())
}

func (o *Original) checkEnds(side string, listed []partition.Tensor, found []ir.ValueID) error {
	want := chain.Names(listed)
	got := model.Of(o.Plain).Graph.Names(found)
	slices.Sort(want)
	slices.Sort(got)
	if slices.Equal(want, got) {
		return nil
	}
	return text.Messagef("%s: its %s are %s, but plan.json lists %s; %s",
		text.Safe(o.Untouched.Path()), side, text.List(got, 5), text.List(want, 5), o.otherModel())
}

// Close releases the file. Closing nil does nothing.
func (o *Original) Close() {
	if o != nil {
		_ = o.Untouched.Close() // it was only read
	}
}

// Mismatch is a segment that is no piece of the original.
type Mismatch struct {
	Segment    *partition.Segment
	Difference string // as a clause
}

// Compare holds each segment's file against Model: its nodes, attributes, bodies, functions, weights and opsets.
// It returns the first that differs as no change of a pass can explain, or nil, and sets Outdated. Weights are streamed.
func (o *Original) Compare(ctx context.Context) (*Mismatch, error) {
	o.Outdated, o.stored, o.confirmed = nil, 0, 0
	segments := o.folder.Plan().Segments
	for i := range segments {
		difference, err := o.compareSegment(ctx, &segments[i])
		if err != nil {
			return nil, err
		}
		if difference != "" {
			return &Mismatch{&segments[i], difference}, nil
		}
	}
	return nil, nil
}

func (o *Original) compareSegment(ctx context.Context, s *partition.Segment) (string, error) {
	segment, err := model.Read(stage.Locate(o.folder.Dir(), s.File))
	if err != nil {
		return "", err
	}
	defer segment.File.Close()
	c := &comparer{ctx: ctx, original: model.Of(o.Model), segment: segment, tiled: s.Runs > 1, excuses: o.excuses()}
	difference := c.difference()
	if c.excused {
		o.Outdated = append(o.Outdated, s.Name)
	}
	o.stored += c.stored
	o.confirmed += c.confirmed
	return difference, c.err
}

// CheckAll fails unless the folder was cut from the original, as far as that can be told without running either.
func (o *Original) CheckAll(ctx context.Context) error {
	mismatch, err := o.Compare(ctx)
	if err != nil {
		return err
	}
	var subject, reason string
	switch {
	case mismatch != nil:
		subject, reason = "is not the model that "+mismatch.Segment.File, mismatch.Difference
	case len(o.Outdated) > 0 && 2*o.confirmed < min(o.stored, floatWeights(model.Of(o.Plain))):
		subject, reason = "may not be the model that the folder", "the plan's passes no longer give most of its weights"
	default:
		return nil
	}
	return text.Messagef("%s %s was cut from, since %s; give the right one with %s, or split again with %s",
		text.Safe(o.Untouched.Path()), subject, reason, o.option, option.Force)
}
