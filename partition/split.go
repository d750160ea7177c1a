package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	naming "github.com/onnxcut/onnxcut/internal/analysis/names"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Split chooses the cuts. It writes nothing, and reads no weights but the small ones that passes need.
//
// It fails with an *InfeasibleError if no plan meets the options, and with an *onnxio.UnknownSizeError if the size of a
// tensor is unknown.
func Split(ctx context.Context, m *onnxio.Model, opts Options) (*Plan, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	adapted, err := adapt(ctx, m, opts)
	if err != nil {
		return nil, err
	}
	p, err := newPlanner(ctx, adapted, opts)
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
	if err := p.finish(plan); err != nil {
		return nil, err
	}
	return plan, nil
}

// finish checks a plan, and adds what follows from its segments.
func (p *planner) finish(plan *Plan) error {
	for _, s := range plan.Segments {
		if part := plan.source.parts[s.Name]; part != nil {
			if err := p.model.CheckEndNames(part); err != nil {
				return err
			}
		}
	}
	pipeline, err := describePipeline(plan)
	if err != nil && !p.isCuttingAgain() { // a revised plan may have more segments than there are chips
		return err
	}
	plan.Pipeline = pipeline
	notePasses(plan, p.public, p.opts)
	if target := p.opts.Target; target != nil {
		for _, file := range target.Equip(plan) {
			plan.Files = append(plan.Files, file.Name)
		}
		plan.Warnings = append(plan.Warnings, target.Warnings(p.public, plan)...)
	}
	return nil
}

// SmallestCap is the MaxMemory with which Split succeeds, and with one byte less fails, given the other options.
func SmallestCap(ctx context.Context, m *onnxio.Model, opts Options) (int64, error) {
	opts.MaxMemory = 0
	opts.SegmentCaps = nil
	if err := opts.checkValues(); err != nil {
		return 0, err
	}
	adapted, err := adaptForSmallest(ctx, m, opts)
	if err != nil {
		return 0, err
	}
	p, err := newPlanner(ctx, adapted, opts)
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
	ctx     context.Context // once it is done every trial fails, and Split returns its error
	public  *onnxio.Model
	model   *model.Model
	opts    Options
	request request

	steps     []ir.NodeID // as the graph lists them
	units     []structure.Unit
	numbering *structure.Numbering
	names     *naming.Finder
	demands   demands
	orderings []*ordering

	memory   *meter.Meter
	device   *meter.Meter // nil without a device cap
	estimate func(cost.Usage) int64
	effort   *effort // nil unless a hint is being worked out
}

// request is the part of the options that trials vary, to learn what would help.
type request struct {
	memory, device int64 // search.NoCap if there is none
	count          int
	caps           []int64
	most           int // with neither count nor caps: the most segments allowed, or 0
	level          Level
	tile, grid     bool // grid implies tile
	isTrial        bool // it only matters whether there is a plan
}

func newPlanner(ctx context.Context, m *onnxio.Model, opts Options) (*planner, error) {
	opts.Measure = cmp.Or(opts.Measure, cost.Peak)
	p := &planner{ctx: ctx, public: m, model: model.Of(m), opts: opts, request: requestOf(opts)}
	for id, role := range p.model.Roles {
		if role == model.Step {
			p.steps = append(p.steps, ir.NodeID(id))
		}
	}
	isMapOrStrings := func(_ ir.NodeID, gap *shape.Gap) bool { return gap.Cause == shape.Unsized }
	if err := p.model.CheckSizedExcept(isMapOrStrings); err != nil {
		return nil, model.Publish(err)
	}
	if len(p.steps) == 0 {
		return nil, errors.New("no node of the model contributes to an output, so there is nothing to cut; check the export")
	}
	p.units = structure.Units(p.model)
	p.numbering = structure.Number(p.model, p.units)
	p.makeMeters()
	if err := p.readDemands(); err != nil {
		return nil, err
	}
	if err := p.layOutOrderings(); err != nil {
		return nil, err
	}
	return p, p.checkUnsizedIsOnHost()
}

func requestOf(opts Options) request {
	return request{
		memory: cmp.Or(opts.MaxMemory, search.NoCap), device: cmp.Or(opts.MaxDeviceMemory, search.NoCap),
		count: opts.Segments, caps: opts.SegmentCaps, level: cmp.Or(opts.Cuts, Auto),
		tile: opts.Tile || opts.TileGrid, grid: opts.TileGrid,
	}
}

func (p *planner) makeMeters() {
	if p.opts.Estimate == nil {
		p.estimate = p.opts.Measure.Bytes
		p.memory = meter.New(p.model, 0)
	} else {
		p.estimate = p.opts.Estimate
		p.memory = meter.NewDetailed(p.model)
	}
	if p.opts.MaxDeviceMemory > 0 {
		p.device = meter.New(p.model, p.opts.DeviceBits)
	}
}

func (p *planner) isStep(id ir.NodeID) bool { return id != ir.None && p.model.Roles[id] == model.Step }

func (p *planner) stepsWhere(holds func(ir.NodeID) bool) []ir.NodeID {
	return slices.DeleteFunc(slices.Clone(p.steps), func(id ir.NodeID) bool { return !holds(id) })
}

// checkUnsizedIsOnHost fails unless the host has all the maps and strings, whose size no bound could give.
func (p *planner) checkUnsizedIsOnHost() error {
	o := p.orderings[0]
	err := p.model.CheckSizedExcept(func(id ir.NodeID, _ *shape.Gap) bool { return id != ir.None && o.isHost(id) })
	if err == nil {
		return nil
	}
	err = model.Publish(err)
	for _, id := range p.steps {
		if p.model.GapAt(id) != nil && !o.isHost(id) {
			return fmt.Errorf("%w, or leave that node to the host with Options.HostOps %s", err, text.ShellWord(p.model.Node(id).Op))
		}
	}
	return err
}
