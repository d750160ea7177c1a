package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/original"
	"github.com/onnxcut/onnxcut/internal/text"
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
		return errors.New("it was planned with a program's own target or estimate; " +
			"convert it from that program, with Options.Target, or split it again with a lower cap")
	}
	ownPasses := slices.Concat(c.Passes, opts.Passes)
	if adapter, ok := opts.Target.(partition.Adapter); ok {
		ownPasses = append(ownPasses, adapter.Passes()...)
	}
	opened, err := original.Open(ctx, c.folder, original.Options{Path: c.Model, Passes: ownPasses, Option: "Options"})
	if err != nil {
		return err
	}
	if err := opened.CheckAll(ctx); err != nil {
		opened.Close()
		return err
	}
	c.original = opened
	return nil
}

// checkCalibration refuses sets that were made from other segments than the folder has now.
func (c *conversion) checkCalibration(ctx context.Context) error {
	if len(c.Command) > 0 { // the user's command may have no use for them
		return nil
	}
	stale, err := original.StaleSets(ctx, c.folder)
	if err != nil || len(stale) == 0 {
		return err
	}
	return fmt.Errorf("the segments have changed since %s got a calibration set; calibrate the folder again", text.List(stale, 3))
}
