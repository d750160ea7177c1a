// Package original opens the model that a folder was cut from, and holds the folder's segments against it.
package original

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
	"github.com/onnxcut/onnxcut/partition"
)

// Options say where the original is, and what it takes to rewrite it again.
type Options struct {
	Path   string        // empty for the one that plan.json names
	Passes []onnxio.Pass // those of the plan's passes that are not built in
	// Option is the name of the caller's own options, such as "VerifyOptions". Errors point to its Model and Passes.
	Option string
}

// Original is the model that a folder was cut from.
type Original struct {
	// Untouched is the model as its file has it.
	Untouched *onnxio.Model
	// Model is what was cut: Untouched after the plan's passes.
	Model *onnxio.Model

	folder *partition.Folder
	option string
}

// Open opens the original of a folder, replays the plan's passes on it, and checks that it has the plan's inputs and
// outputs.
func Open(ctx context.Context, folder *partition.Folder, opts Options) (*Original, error) {
	plan := folder.Plan()
	o := &Original{folder: folder, option: opts.Option}
	path := opts.Path
	if path == "" {
		path = stage.Locate(folder.Dir(), plan.Model)
	}
	var err error
	o.Untouched, err = onnxio.Open(path, &onnxio.Options{Dims: plan.Dims, Shapes: plan.Shapes})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the original model %s is missing; give its path with %s.Model", text.Quote(path), o.option)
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
	return fmt.Errorf("%s does not open as it did for this folder (%w); %s", text.Safe(path), cause, o.otherModel())
}

func (o *Original) otherModel() string {
	return fmt.Sprintf("give the model that the folder was cut from with %s.Model", o.option)
}

func (o *Original) replay(ctx context.Context, custom []onnxio.Pass) error {
	path := o.Untouched.Path()
	if err := model.Of(o.Untouched).File.CheckData(); err != nil {
		return fmt.Errorf("%s: %w", text.Safe(path), err)
	}
	plan := o.folder.Plan()
	var err error
	o.Model, err = passes.Replay(o.Untouched, plan.Passes, custom...)
	if unknown, ok := errors.AsType[*passes.UnknownError](err); ok {
		return fmt.Errorf("the model went through the pass %s, which is not built in; "+
			"do this from the Go program that has it, and put it among the Passes of its options", text.Quote(unknown.Name))
	}
	if err != nil {
		return o.notTheOriginal(path, err)
	}
	g := model.Of(o.Model).Graph
	if err := o.checkEnds("inputs", plan.Inputs, g.Inputs); err != nil {
		return err
	}
	if err := o.checkEnds("outputs", plan.Outputs, g.Outputs); err != nil {
		return err
	}
	return ctx.Err()
}

func (o *Original) checkEnds(side string, listed []partition.Tensor, found []ir.ValueID) error {
	var want, got []string
	for _, t := range listed {
		want = append(want, t.Name)
	}
	for _, v := range found {
		got = append(got, model.Of(o.Model).Value(v).Name)
	}
	slices.Sort(want)
	slices.Sort(got)
	if slices.Equal(want, got) {
		return nil
	}
	return fmt.Errorf("%s: its %s are %s, but plan.json lists %s; %s",
		text.Safe(o.Untouched.Path()), side, text.List(got, 5), text.List(want, 5), o.otherModel())
}

// Close releases the file. Closing nil does nothing.
func (o *Original) Close() {
	if o != nil {
		_ = o.Untouched.Close() // it was only read
	}
}

// Difference compares a segment's file with the original: its nodes, attributes, bodies, functions, weights and opsets.
// It words what differs, or returns "". Weights are streamed.
func (o *Original) Difference(ctx context.Context, s *partition.Segment) (string, error) {
	segment, err := model.Read(stage.Locate(o.folder.Dir(), s.File))
	if err != nil {
		return "", err
	}
	defer segment.File.Close()
	c := &comparer{ctx: ctx, original: model.Of(o.Model), segment: segment, tiled: s.Runs > 1}
	difference := c.difference()
	return difference, c.err
}

// CheckAll fails unless every segment of the folder is a piece of the original.
func (o *Original) CheckAll(ctx context.Context) error {
	segments := o.folder.Plan().Segments
	for i := range segments {
		difference, err := o.Difference(ctx, &segments[i])
		if err != nil {
			return err
		}
		if difference != "" {
			return fmt.Errorf("%s is not the model that %s was cut from, since %s; give the right one with %s.Model, "+
				"or split again with WriteOptions.Force", text.Safe(o.Untouched.Path()), segments[i].File, difference, o.option)
		}
	}
	return nil
}
