package partition

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// warnings lists what a user should know about a plan, whatever its target.
func warnings(plan *Plan, demands *demand.Demands, meters solve.Meters) []*text.Message {
	m, opts := demands.Model, plan.Options
	var list []*text.Message
	warnf := func(format string, args ...any) { list = append(list, text.Messagef(format, args...)) }
	for _, warning := range m.Shapes.Warnings {
		warnf("%s", warning)
	}
	if m.Graph.Renamed > 0 {
		warnf("the model has %s with an empty or repeated name; in the segments they have new names, which differ from the original's",
			text.Count(m.Graph.Renamed, "node"))
	}
	list = append(list, demands.Warnings...)
	isOnChip := func(s Segment) bool { return !s.Host }
	if !slices.ContainsFunc(plan.Segments, isOnChip) && !demands.IsAllHostWork() {
		warnf("nothing is left for the chip: all other nodes only move data, or cannot be parted from the host's at this level of %s", option.Cuts)
	}
	if added := len(plan.Outlines()) - len(opts.CutsFrom); len(opts.CutsFrom) > 0 && added > 0 {
		warnf("the plan has %s more than %s gives", text.Count(added, "segment"), option.CutsFrom)
	}
	var inUnit []string
	for i, s := range plan.Segments {
		// A detector's last Conv is meant to be parted from the Sigmoid that decodes it.
		endsAtTail := opts.HostTail && i == len(plan.Segments)-2 && plan.Segments[i+1].Host
		if s.Cut != nil && s.Cut.Level == Any && !endsAtTail {
			inUnit = append(inUnit, s.Name)
		}
		if s.Unsized {
			warnf("%s holds maps or strings, whose size its figures leave out", s.Name)
		}
	}
	if len(inUnit) > 0 {
		warnf("the cut after %s falls inside a fused unit, which a vendor's parser may refuse", text.List(inUnit, 3))
	}
	isTiled := slices.ContainsFunc(plan.Segments, func(s Segment) bool { return s.Runs > 1 })
	if isTiled && opts.TileGrid && workRatio(plan) > solve.WorkLimit {
		remedy := "a larger cap"
		if opts.Segments > 0 || len(opts.SegmentCaps) > 0 {
			remedy = "a larger cap, or more segments,"
		}
		warnf("overlapping windows repeat work: the plan has %.2f times the model's multiply-adds, "+
			"the least that was found, and over the %v aimed at; %s would repeat less", workRatio(plan), solve.WorkLimit, remedy)
	}
	if thin := overTiled(plan, meters); len(thin) > 0 {
		warnf("%s must run on far thinner slices than the cap needs, because the sliced length has no useful divisor; "+
			"%s, or a length with more divisors, would need fewer runs", text.List(thin, 3), option.TileGrid)
	}
	for _, t := range plan.Outputs {
		if t.Bounded {
			warnf("the size of output %s depends on data; the memory figures hold up to the bound given", text.Quote(t.Name))
		}
	}
	if opts.Balance == BalanceCompute && isTiled {
		warnf("the cap needs tiled segments, whose cuts are chosen by memory and not by compute; raise the cap to have them balanced")
	}
	if opts.Balance == BalanceCompute && pipelineOf(plan) == nil {
		warnf("no segment for a chip has multiply-adds, so there is no compute to balance; leave out %s compute", option.Balance)
	}
	if p := plan.Pipeline; p != nil && p.Speedup < 0.995 { // which would not be shown as 1.00
		warnf("the pipeline is slower than one chip: its throughput is at most %.2g times that of the whole model on the fastest; "+
			"use fewer segments, or a faster link or chips", p.Speedup)
	}
	return list
}

// workRatio is the multiply-adds of all the runs of a plan over those of the model. It is 1 if the model has none.
func workRatio(plan *Plan) float64 {
	if plan.MACs == 0 {
		return 1
	}
	return lists.Sum(plan.Segments, func(s Segment) float64 { return s.work() }) / float64(plan.MACs)
}

// overTiled names the segments on equal slices that would still fit with slices four times as thick.
func overTiled(plan *Plan, meters solve.Meters) (names []string) {
	for _, s := range plan.Segments {
		part := plan.source.parts[s.Name]
		if part == nil || plan.Options.TileGrid || s.Runs < 8 || plan.MaxMemory == 0 || s.DeviceBytes > 0 {
			continue
		}
		thicker := *part
		thicker.Tiling = &model.Tiling{Divisions: []model.Division{fourTimesAsThick{part.Tiling.Divisions[0]}}}
		if meters.Bytes(solve.Memory, &thicker) <= plan.MaxMemory {
			names = append(names, s.Name)
		}
	}
	return names
}

// fourTimesAsThick is equal slices in a quarter of the runs. They need not divide, so they are only good for measuring.
type fourTimesAsThick struct{ model.Division }

func (f fourTimesAsThick) Window(v ir.ValueID) (axis int, length int64, sliced bool) {
	axis, length, sliced = f.Division.Window(v)
	return axis, length * f.Count() / (f.Count() / 4), sliced
}
