package demand

import (
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// readHostWork marks the steps that must run on the host. Package placement decides what goes with them.
func (d *Demands) readHostWork(r Request) error {
	for _, name := range r.HostOps {
		steps := d.names.OfType(name)
		if len(steps) == 0 {
			d.warnf("%s has no effect: no node of that type works on the model's inputs%s", withValue(option.HostOps, name), d.similarOps(name))
		}
		d.putOnHost(steps)
	}
	for _, pattern := range r.HostNodes {
		named, err := d.matching(option.HostNodes, pattern)
		if err != nil {
			return err
		}
		if len(named.Steps) == 0 {
			d.warnf("%s has no effect: no node that it matches works on the model's inputs", named.Option)
		}
		d.putOnHost(named.Steps)
	}
	d.putOnHost(r.Refused)
	if len(r.DeviceOps) > 0 {
		d.readDeviceOps(r.DeviceOps)
	}
	if !r.HostTail {
		return nil
	}
	if tail := placement.DetectorTail(d.Model); tail != nil {
		d.putOutside(tail.Steps)
	} else {
		d.warnf("%s has no effect: the model does not end in a detector's decoding; %s takes any other end", option.HostTail, option.EndNodes)
	}
	return nil
}

func (d *Demands) putOnHost(nodes []ir.NodeID) {
	for _, id := range nodes {
		d.Placement.Host[id] = d.isStep(id)
	}
}

// putOutside sends steps beyond a named end of the chip's part to the host.
func (d *Demands) putOutside(steps []ir.NodeID) {
	for _, id := range steps {
		d.Placement.Host[id] = true
		d.Placement.Outside[id] = true
	}
}

func (d *Demands) similarOps(name string) string {
	used := lists.Set(lists.Map(d.steps, func(id ir.NodeID) string { return d.Model.Node(id).Op }))
	if nearest := text.Nearest(name, slices.Sorted(maps.Keys(used)), 3); len(nearest) > 0 {
		return "; the model has " + text.List(nearest, 3)
	}
	return ""
}

func (d *Demands) readDeviceOps(listed []string) {
	onChip := lists.Set(lists.Map(listed, op.Fold))
	lacking, lackingInConstants := map[string]bool{}, map[string]bool{}
	for id, role := range d.Model.Roles {
		operators := operatorsLacking(d.Model, ir.NodeID(id), onChip)
		// The list counts for the user's own nodes too, whatever a pass has made of them.
		for _, origin := range d.Model.Origins(ir.NodeID(id)) {
			if original := d.Model.Original; original != nil && original.Roles[origin] == model.Step {
				operators = append(operators, operatorsLacking(original, origin, onChip)...)
			}
		}
		for _, name := range operators {
			switch role {
			case model.Step:
				d.Placement.Host[id] = true
				lacking[name] = true
			case model.Attached:
				lackingInConstants[name] = true
			}
		}
	}
	if sorted := slices.Sorted(maps.Keys(lacking)); len(sorted) > 0 {
		d.warnf("%s lacks %s, so those nodes go to the host%s", option.DeviceOps, text.List(sorted, 12), misspeltOp(listed, sorted))
	}
	if sorted := slices.Sorted(maps.Keys(lackingInConstants)); len(sorted) > 0 {
		d.warnf("%s lacks %s, with which segments prepare their constants and quantised operands; "+
			"most compilers fold those away, and %s folds what it can", option.DeviceOps, text.List(sorted, 12), option.Adapt)
	}
}

// operatorsLacking lists the operators of a node, and of the graphs that it holds or calls, that the chip lacks.
func operatorsLacking(m *model.Model, id ir.NodeID, onChip map[string]bool) []string {
	n := m.Node(id)
	if m.IR.Callee(n) != nil && onChip[op.Fold(n.Op)] {
		return nil
	}
	var lacking []string
	m.IR.Walk(n, map[*ir.Function]bool{}, func(inner *ir.Node) {
		if !onChip[op.Fold(inner.Op)] && !inner.IsConstant() && m.IR.Callee(inner) == nil {
			lacking = append(lacking, inner.Op)
		}
	})
	return lacking
}

// misspeltOp points out a listed name that is no operator, but resembles one that the list lacks.
func misspeltOp(listed, lacking []string) string {
	for _, name := range listed {
		if nearest := text.Nearest(name, lacking, 1); !op.IsKnownName(name) && len(nearest) > 0 {
			return "; its " + text.Quote(name) + " is no ONNX operator, and may stand for " + text.Quote(nearest[0])
		}
	}
	return ""
}
