package convert

import (
	"cmp"
	"context"
	"slices"

	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/partition"
)

// planOptions are those of the folder's plan, with what a folder cannot store put back, and with every segment but
// those of the tasks to be kept.
func (c *conversion) planOptions(changing []*task) partition.Options {
	opts := c.plan.Options
	if opts.Target == nil && c.plan.Target != "" && c.Target != nil {
		opts.Target = c.Target.Options(opts).Target
	}
	if opts.Estimate == nil && c.plan.Estimated && c.Target != nil {
		opts.Estimate = c.Target.Estimate
	}
	opts.Keep = c.segmentsToKeep(changing)
	return opts
}

// replan cuts the nodes of tasks to a tighter cap, and keeps the other segments. The new plan still states the user's
// options, which it meets, and estimates that mean what they did.
func (c *conversion) replan(ctx context.Context, tasks []*task, tighter int64) (*partition.Plan, error) {
	asked := c.planOptions(tasks)
	opts := asked
	opts.MaxMemory = min(tighter, cmp.Or(c.plan.MaxMemory, noCap))
	plan, err := c.splitIntoAtLeast(ctx, opts)
	if err != nil {
		return nil, err
	}
	c.forgetIdlePasses(plan)
	plan.Options = asked
	plan.MaxMemory = c.plan.MaxMemory
	plan.ModelScript = c.plan.ModelScript
	for i := range plan.Segments {
		if s, like := &plan.Segments[i], tasks[0].segment; plan.Part(i) != nil && !s.Host && len(s.Inputs) > 0 {
			s.Precision, c.isAuto[s.Name] = like.Precision, c.isAuto[like.Name]
		}
	}
	for i := range min(len(plan.Segments), len(asked.SegmentCaps)) {
		s := &plan.Segments[i]
		if s.Host && c.plan.Target != "" { // a vendor's caps spare the host
			continue
		}
		s.MaxMemory = min(asked.SegmentCaps[i], cmp.Or(asked.MaxMemory, noCap))
		if s.MemoryBytes > s.MaxMemory {
			return nil, &partition.InfeasibleError{} // a kept segment has moved on to a smaller device
		}
	}
	return plan, nil
}

// splitIntoAtLeast is Split, but takes opts.Segments for a count that the cap may exceed.
func (c *conversion) splitIntoAtLeast(ctx context.Context, opts partition.Options) (*partition.Plan, error) {
	fewest, err := partition.Split(ctx, c.original.Model, withoutCount(opts))
	if err != nil || len(fewest.Segments) > opts.Segments {
		return fewest, err
	}
	if counted, err := partition.Split(ctx, c.original.Model, opts); err == nil {
		return counted, nil
	}
	return fewest, nil
}

// withoutCount drops the number of segments, and the options that go with one.
func withoutCount(opts partition.Options) partition.Options {
	opts.Segments = 0
	opts.Balance = ""
	opts.DeviceTOPS = nil
	opts.LinkSpeed = 0
	return opts
}

// segmentsToKeep includes those for the host, which the tool never sees. One that only makes constants stays for as
// long as a reader does. One that the passes no longer give cannot stay.
func (c *conversion) segmentsToKeep(changing []*task) []partition.Segment {
	changed := lists.Map(changing, func(t *task) string { return t.segment.Name })
	if c.original != nil {
		changed = append(changed, c.original.Outdated...)
	}
	isChanging := lists.Set(changed)
	keep := []partition.Segment{} // not nil, which tells Split that this is no first cut
	read := map[string]bool{}
	for _, s := range slices.Backward(c.plan.Segments) {
		makesConstants := s.Span == nil
		isRead := slices.ContainsFunc(s.Outputs, func(t partition.Tensor) bool { return read[t.Name] })
		if isChanging[s.Name] || makesConstants && !isRead {
			continue
		}
		keep = append(keep, s)
		for _, t := range s.Inputs {
			read[t.Name] = true
		}
	}
	slices.Reverse(keep)
	return keep
}
