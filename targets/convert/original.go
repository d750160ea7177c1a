package convert

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/original"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// openOriginal opens the model that the folder was cut from, and makes sure that it still is. Otherwise new segments
// would join the finished ones without a fault, and compute something else.
func (c *conversion) openOriginal(ctx context.Context) error {
	if c.original != nil {
		return nil
	}
	opts := c.planOptions(nil)
	lacksTarget := c.plan.Target != "" && opts.Target == nil
	lacksEstimate := c.plan.Estimated && opts.Estimate == nil
	if lacksTarget || lacksEstimate {
		return text.Messagef("it was planned with a program's own target or estimate; "+
			"convert it from that program, with %s, or split it again with a lower cap", option.Target)
	}
	ownPasses := slices.Concat(c.Passes, opts.Passes)
	if adapter, ok := opts.Target.(partition.Adapter); ok {
		ownPasses = append(ownPasses, adapter.Passes()...)
	}
	opened, err := original.Open(ctx, c.folder, original.Options{Path: c.Model, Passes: ownPasses, PathOption: option.ConvertModel})
	if err != nil {
		return err
	}
	err = opened.CheckAll(ctx)
	if err == nil && opened.Model != opened.Plain {
		opened.Model, err = withoutNewPasses(ctx, opened.Model, opts)
	}
	if err != nil {
		opened.Close()
		return err
	}
	c.original = opened
	return nil
}

// withoutNewPasses keeps Split from running the passes that the target has gained since the folder was written, which
// would make the finished segments useless. It puts each on record as having done nothing.
func withoutNewPasses(ctx context.Context, m *onnxio.Model, opts partition.Options) (*onnxio.Model, error) {
	rewritten, err := partition.Rewrite(ctx, m, opts)
	if err != nil {
		return nil, err
	}
	idle := lists.Map(rewritten.Passes()[len(m.Passes()):], func(pass onnxio.AppliedPass) onnxio.Pass {
		return onnxio.Pass{Name: pass.Name, Arguments: pass.Arguments, Run: func(*onnxio.Editor) error { return nil }}
	})
	return m.Apply(idle...)
}

// forgetIdlePasses takes what withoutNewPasses has put on record out of a new plan, lest they be run on a replay.
func (c *conversion) forgetIdlePasses(plan *partition.Plan) {
	if c.original.Model == c.original.Plain {
		return
	}
	plan.Passes = slices.Delete(plan.Passes, len(c.plan.Passes), len(c.original.Model.Passes()))
}

// checkCalibration refuses sets that were made from other segments than the folder has now.
func (c *conversion) checkCalibration(ctx context.Context) error {
	if len(c.Command) > 0 && !c.commandReadsSets() {
		return nil
	}
	stale, err := original.StaleSets(ctx, c.folder)
	if err != nil || len(stale) == 0 {
		return err
	}
	return fmt.Errorf("the segments have changed since %s got a calibration set; calibrate the folder again", text.List(stale, 3))
}
