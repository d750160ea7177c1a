package partition

import (
	"cmp"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/plan/row"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
)

// This file gives each stage of the planner its own share of the Options.

func (o Options) request(refused []ir.NodeID) demand.Request {
	r := demand.Request{
		CutAt: o.CutAt, CutThrough: o.CutThrough, StartNodes: o.StartNodes, EndNodes: o.EndNodes, KeepTogether: o.KeepTogether,
		HostOps: o.HostOps, HostNodes: o.HostNodes, DeviceOps: o.DeviceOps, HostTail: o.HostTail, Refused: refused,
	}
	for _, outline := range o.CutsFrom {
		r.CutsFrom = append(r.CutsFrom, demand.Outline{Host: outline.Host, Outputs: outline.Outputs, EndsBlock: outline.EndsBlock})
	}
	return r
}

// isRevision reports whether the plan revises an earlier one. The released API says so with a Keep that is not nil.
func (o Options) isRevision() bool { return o.Keep != nil }

func (o Options) rules(m *model.Model) row.Rules {
	rules := row.Rules{Level: levels[o.Cuts], ExemptHost: o.Target != nil, PinSections: len(o.CutsFrom) > 0 && !o.isRevision()}
	if target, ok := o.Target.(interface{ NeedsFormat(Tensor) bool }); ok {
		rules.NeedsFormat = func(v ir.ValueID) bool { return target.NeedsFormat(describeAxes(m, v)) }
	}
	for i, s := range o.Keep {
		inputs, _ := demand.Lookup(m, tensorNames(s.Inputs))
		outputs, _ := demand.Lookup(m, tensorNames(s.Outputs))
		if s.Span == nil {
			rules.Supplied = append(rules.Supplied, outputs...)
			continue
		}
		rules.Keep = append(rules.Keep, row.Kept{
			Index: i, Order: s.Span.Order, FirstNode: s.Span.FirstNode, LastNode: s.Span.LastNode,
			Inputs: inputs, Outputs: outputs, Work: s.work(),
		})
	}
	return rules
}

func (o Options) meters(m *model.Model) solve.Meters {
	meters := solve.Meters{Estimate: o.estimate()}
	if o.Estimate == nil {
		meters.ByCap[solve.Memory] = meter.New(m, 0)
	} else {
		meters.ByCap[solve.Memory] = meter.NewDetailed(m)
	}
	if o.MaxDeviceMemory > 0 {
		meters.ByCap[solve.Device] = meter.New(m, o.DeviceBits)
	}
	return meters
}

func (o Options) estimate() func(cost.Usage) int64 {
	if o.Estimate == nil {
		return o.Measure.Bytes
	}
	return o.Estimate
}

func (o Options) goal() solve.Goal {
	g := solve.Goal{
		Caps:        solve.Limits{cmp.Or(o.MaxMemory, search.NoCap), cmp.Or(o.MaxDeviceMemory, search.NoCap)},
		SegmentCaps: o.SegmentCaps, Count: o.Segments, Level: levels[o.Cuts], Auto: cmp.Or(o.Cuts, Auto) == Auto,
	}
	if o.TileGrid {
		g.Tiles = solve.Windows
	} else if o.Tile {
		g.Tiles = solve.Slices
	}
	if o.Balance == BalanceCompute && !o.isRevision() {
		g.Chips = o.chips()
	}
	return g
}

func (o Options) chips() *solve.Chips {
	c := &solve.Chips{TOPS: o.DeviceTOPS, LinkSpeed: o.LinkSpeed, FloatBits: o.DeviceBits}
	if len(c.TOPS) == 0 {
		c.TOPS = []float64{1} // any one speed gives the same cuts
	}
	return c
}
