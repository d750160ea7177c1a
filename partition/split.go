package partition

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Split chooses the cuts. It reads no weights and writes nothing.
//
// It fails with an *InfeasibleError if no plan meets the options, and with an *onnxio.UnknownSizeError if the size of a
// tensor is unknown.
func Split(ctx context.Context, m *onnxio.Model, opts Options) (*Plan, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	p, err := newPlanner(ctx, m, opts)
	if err != nil {
		return nil, err
	}
	best := p.choose(p.request)
	if best == nil {
		err = p.explain()
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	plan := best.plan()
	if opts.Target != nil {
		for _, file := range opts.Target.Equip(plan) {
			plan.Files = append(plan.Files, file.Name)
		}
		plan.Warnings = append(plan.Warnings, opts.Target.Warnings(m, plan)...)
	}
	return plan, nil
}

// SmallestCap is the MaxMemory with which Split succeeds, and with one byte less fails, given the other options.
func SmallestCap(ctx context.Context, m *onnxio.Model, opts Options) (int64, error) {
	opts.MaxMemory, opts.SegmentCaps = 0, nil
	if err := opts.checkValues(); err != nil {
		return 0, err
	}
	p, err := newPlanner(ctx, m, opts)
	if err != nil {
		return 0, err
	}
	smallest, ok := p.smallestCap(p.request)
	if !ok {
		err = p.explain()
	}
	return smallest, cmp.Or(ctx.Err(), err)
}

// planner holds what every trial of one call to Split shares.
type planner struct {
	ctx       context.Context // once it is done every trial fails, and Split returns its error
	public    *onnxio.Model
	model     *model.Model
	opts      Options
	request   request
	units     []structure.Unit
	orderings []*ordering

	memory   *meter.Meter
	device   *meter.Meter // nil without a device cap
	estimate func(cost.Usage) int64
}

// request is the part of the options that trials vary, to learn what would help.
type request struct {
	memory, device int64 // search.NoCap if there is none
	count          int
	caps           []int64
	most           int // with neither count nor caps: the most segments allowed, or 0
	level          Level
	tile, grid     bool // grid implies tile
}

func newPlanner(ctx context.Context, m *onnxio.Model, opts Options) (*planner, error) {
	if err := m.CheckSizes(); err != nil {
		return nil, err
	}
	opts.Measure = cmp.Or(opts.Measure, cost.Peak)
	core := model.Of((*model.Handle)(m))
	p := &planner{
		ctx: ctx, public: m, model: core, opts: opts, units: structure.Units(core),
		memory: meter.New(core, 0), estimate: opts.Estimate,
		request: request{
			memory: cmp.Or(opts.MaxMemory, search.NoCap), device: cmp.Or(opts.MaxDeviceMemory, search.NoCap),
			count: opts.Segments, caps: opts.SegmentCaps, level: cmp.Or(opts.Cuts, Auto), tile: opts.Tile || opts.TileGrid, grid: opts.TileGrid,
		},
	}
	if p.estimate == nil {
		p.estimate = opts.Measure.Bytes
	} else {
		p.memory = meter.NewDetailed(core)
	}
	if opts.MaxDeviceMemory > 0 {
		p.device = meter.New(core, opts.DeviceBits)
	}
	if !slices.Contains(core.Roles, model.Step) {
		return nil, errors.New("no node of the model contributes to an output, so there is nothing to cut; check the export")
	}
	return p, p.layOutOrderings()
}

// choice is a way to cut one line.
type choice struct {
	ordering *ordering
	spans    []timeline.Span
	largest  int64
	penalty  search.Penalty
}

// choose finds the best choice over all lines, or returns nil. It tiles only if nothing else fits.
func (p *planner) choose(r request) *choice {
	best := p.bestOf(func(o *ordering) *choice { return o.solve(r) })
	if best == nil && r.tile {
		best = p.chooseTiled(r)
	}
	return best
}

// bestOf leaves the first line for a later one only if that is strictly better, and not through finer cuts.
func (p *planner) bestOf(solve func(*ordering) *choice) *choice {
	var best *choice
	for _, o := range p.orderings {
		c := solve(o)
		if c != nil && (best == nil || c.finest() <= best.finest() && cmp.Or(
			cmp.Compare(len(c.spans), len(best.spans)),
			cmp.Compare(c.largest, best.largest),
			cmp.Compare(c.penalty.Bytes, best.penalty.Bytes)) < 0) {
			best = c
		}
	}
	return best
}

// isFeasible is choose(r) != nil, but quicker.
func (p *planner) isFeasible(r request) bool {
	return slices.ContainsFunc(p.orderings, func(o *ordering) bool { return o.isFeasible(r) }) ||
		r.tile && p.isFeasibleTiled(r)
}

// finest is the finest level among the cuts that were free to choose.
func (c *choice) finest() structure.Level {
	finest := structure.BlockLevel
	for _, s := range c.spans {
		if !c.ordering.forced[s.From] {
			finest = max(finest, c.ordering.levels[s.From])
		}
	}
	return finest
}
