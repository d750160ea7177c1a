package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/plan/explain"
	"github.com/onnxcut/onnxcut/internal/plan/row"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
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
	opts.Measure = cmp.Or(opts.Measure, cost.Peak)
	m, err := adapt(ctx, m, opts)
	if err != nil {
		return nil, err
	}
	demands, solver, err := prepare(ctx, m, opts)
	if err != nil {
		return nil, err
	}
	choice := solver.Choose(opts.goal())
	if choice == nil {
		return nil, refuse(ctx, demands, solver, opts)
	}
	choice = spareTargetsUnits(ctx, choice, *demands, solver.Meters, opts)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	plan, err := describe(choice, demands, solver.Meters, opts)
	if err != nil {
		return nil, err
	}
	plan.Passes = m.Passes()
	plan.Warnings = text.Worded(ctx, slices.Concat(warnings(plan, demands, solver.Meters), hostWarnings(m, plan, demands, choice), adaptWarnings(m, opts))...)
	if opts.Target != nil {
		plan.equip(ctx, m, opts.Target)
	}
	return plan, nil
}

// equip adds a target's commands, files and warnings. Those of package targets can word options for the caller.
func (p *Plan) equip(ctx context.Context, m *onnxio.Model, target Target) {
	for _, file := range target.Equip(p) {
		p.Files = append(p.Files, file.Name)
	}
	type worder interface {
		WarningsFor(context.Context, *onnxio.Model, *Plan) []string
	}
	if worded, ok := target.(worder); ok {
		p.Warnings = append(p.Warnings, worded.WarningsFor(ctx, m, p)...)
	} else {
		p.Warnings = append(p.Warnings, target.Warnings(m, p)...)
	}
}

// SmallestCap is the MaxMemory with which Split succeeds, and with one byte less fails, given the other options.
func SmallestCap(ctx context.Context, m *onnxio.Model, opts Options) (int64, error) {
	opts.MaxMemory = 0
	opts.SegmentCaps = nil
	if err := opts.checkValues(); err != nil {
		return 0, err
	}
	opts.Measure = cmp.Or(opts.Measure, cost.Peak)
	m, err := rewriteForCuts(ctx, m, opts)
	if err == nil && opts.mayDivide() {
		m, err = divideUntil(ctx, m, opts, func(*solve.Solver) bool { return false })
	}
	if err != nil {
		return 0, err
	}
	demands, solver, err := prepare(ctx, m, opts)
	if err != nil {
		return 0, err
	}
	smallest, ok := solver.SmallestCap(opts.goal(), solve.Memory)
	if !ok {
		return 0, refuse(ctx, demands, solver, opts)
	}
	return smallest, ctx.Err()
}

// prepare runs the stages before the search: the options become demands, and the demands rows.
func prepare(ctx context.Context, m *onnxio.Model, opts Options) (*demand.Demands, *solve.Solver, error) {
	refused := slices.Collect(maps.Keys(refusals(m, opts)))
	demands, solver, err := prepareRefusing(ctx, model.Of(m), opts, refused)
	// Without a target no chip is known to refuse those nodes, so they go to the host only if there is room for that.
	most := cmp.Or(opts.Segments, len(opts.SegmentCaps), math.MaxInt)
	hasRoom := func(r *row.Row) bool { return r.ForcedSegments() <= most }
	if err == nil && opts.Target == nil && len(refused) > 0 && !slices.ContainsFunc(solver.Rows, hasRoom) {
		return prepareRefusing(ctx, model.Of(m), opts, nil)
	}
	return demands, solver, err
}

func prepareRefusing(ctx context.Context, m *model.Model, opts Options, refused []ir.NodeID) (*demand.Demands, *solve.Solver, error) {
	demands, err := demand.Read(m, opts.request(refused))
	if err != nil {
		return nil, nil, published(m, err)
	}
	rows, err := row.Build(demands, opts.rules(m))
	if err != nil {
		return nil, nil, published(m, err)
	}
	return demands, solve.New(ctx, rows, opts.meters(m)), nil
}

// refuse explains why the solver found nothing.
func refuse(ctx context.Context, demands *demand.Demands, solver *solve.Solver, opts Options) error {
	failure := explain.Failure{Demands: demands, Solver: solver, Goal: opts.goal(), Measure: opts.Measure, Adapted: opts.Adapt}
	refusal := failure.Explain(ctx)
	return cmp.Or(ctx.Err(), published(demands.Model, refusal))
}

// InfeasibleError says why no plan meets the options. Its message also says what would help.
type InfeasibleError struct {
	// Nodes names the costliest stretch of nodes that cannot be divided, and Tensors its largest tensors.
	Nodes   []string
	Tensors []Tensor
	// SmallestCap is exact: the same call succeeds with this cap and fails with one byte less. It is 0 if no cap would
	// help. With Options.SegmentCaps, it is the smallest cap that would do for every segment.
	SmallestCap int64
	// Device means that SmallestCap is a value for MaxDeviceMemory, not for MaxMemory.
	Device bool

	message error
}

func (e *InfeasibleError) Error() string { return fmt.Sprint(e.message) }

// Unwrap leads to the message, which holds the options that it names.
func (e *InfeasibleError) Unwrap() error { return e.message }

// published gives a stage's error the type that callers know it by.
func published(m *model.Model, err error) error {
	if e, ok := errors.AsType[*model.UnknownSizeError](err); ok {
		return (*onnxio.UnknownSizeError)(e.WordedAs(err))
	}
	if e, ok := errors.AsType[*model.NameError](err); ok {
		return text.Messagef("%w", err).Matching((*onnxio.NameError)(e))
	}
	r, ok := errors.AsType[*demand.Refusal](err)
	if !ok {
		return err
	}
	public := &InfeasibleError{Nodes: m.NodeNames(r.Nodes), SmallestCap: r.SmallestCap, Device: r.Device, message: r.Message}
	for _, v := range r.Tensors {
		public.Tensors = append(public.Tensors, describeTensor(m, v, nil))
	}
	return public
}
