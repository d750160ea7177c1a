package partition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/plan/row"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
)

// mostChanges of side are no cause for a warning: host work at both ends, and once in between.
const mostChanges = 4

// hostWarnings speaks up if the host has most of the work or a layer that the tool refuses, or if the work keeps
// changing sides.
func hostWarnings(m *onnxio.Model, plan *Plan, demands *demand.Demands, choice *solve.Choice) []*text.Message {
	if !demands.HasHostWork() {
		return nil
	}
	var onHost, all float64
	changes := 0
	for i, s := range plan.Segments {
		all += s.work()
		if s.Host {
			onHost += s.work()
		}
		if i > 0 && s.Host != plan.Segments[i-1].Host {
			changes++
		}
	}
	reasons := refusals(m, plan.Options)
	isLayer := func(id ir.NodeID) bool { return choice.Row.Host[id] && isLearnedLayer(demands, id) }
	var faults []string
	switch {
	case onHost > all/2:
		faults = append(faults, fmt.Sprintf("the host has %.0f%% of the multiply-adds", 100*onHost/all))
	case plan.Options.Adapt && demands.IsAllHostWork():
		faults = append(faults, "the host has all the work")
	case slices.ContainsFunc(slices.Collect(maps.Keys(reasons)), isLayer):
		faults = append(faults, "the host has some of the layers")
	}
	if changes > mostChanges {
		faults = append(faults, fmt.Sprintf("the work changes sides between host and chip %d times", changes))
	}
	if len(faults) == 0 {
		return nil
	}
	return []*text.Message{text.Messagef("%s, because %s%s", strings.Join(faults, ", and "),
		hostCauses(reasons, demands, choice.Row), text.Remedies(hostRemedies(plan.Options, choice.Row)))}
}

// isLearnedLayer reports whether a node multiplies by a matrix of weights. An unknown operator that reads one may.
func isLearnedLayer(d *demand.Demands, id ir.NodeID) bool {
	n := d.Model.Node(id)
	isMatrix := func(v ir.ValueID) bool { return d.Model.Static[v] && len(d.Model.Info(v).Dims) >= 2 }
	return (n.Is(op.Multiplies) || !n.Operator.Known) && !d.Placement.Bookkeeping[id] && slices.ContainsFunc(n.Reads, isMatrix)
}

// hostCauses words the main reasons for the host's work: those that come up in the most turns, then with the most work.
func hostCauses(reasons map[ir.NodeID]string, demands *demand.Demands, r *row.Row) string {
	type cause struct {
		reason string
		nodes  []string
		turns  map[int]bool
		work   int64
	}
	var causes []*cause
	turn := 0
	for _, id := range r.Timeline.Steps {
		if !r.Host[id] {
			turn++
		}
		if !demands.Placement.Host[id] {
			continue
		}
		reason := cmp.Or(reasons[id], "the options send "+text.Safe(r.Model.Node(id).Op)+" to the host")
		i := slices.IndexFunc(causes, func(c *cause) bool { return c.reason == reason })
		if i < 0 {
			i, causes = len(causes), append(causes, &cause{reason: reason, turns: map[int]bool{}})
		}
		causes[i].nodes = append(causes[i].nodes, r.Model.Node(id).Name)
		causes[i].turns[turn] = true
		causes[i].work = op.Plus(causes[i].work, r.Model.MACs(id, nil))
	}
	slices.SortStableFunc(causes, func(a, b *cause) int { return cmp.Or(len(b.turns)-len(a.turns), cmp.Compare(b.work, a.work)) })
	clauses := lists.Map(causes[:min(len(causes), 3)], func(c *cause) string { return c.reason + ", as at " + text.List(c.nodes, 1) })
	return strings.Join(clauses, "; and ")
}

func hostRemedies(opts Options, r *row.Row) []*text.Message {
	help := r.HostExtractRemedy()
	if slices.ContainsFunc(r.Timeline.Steps, func(id ir.NodeID) bool { return r.Host[id] && r.Model.Node(id).IsOp("If") }) {
		help = append(help, text.Messagef("if an input decides an If, make it a constant with %s, so that %s keeps one branch",
			option.SetInputs, option.Adapt))
	}
	if len(slices.Concat(opts.HostOps, opts.HostNodes, opts.DeviceOps, opts.StartNodes, opts.EndNodes)) > 0 {
		help = append(help, text.Messagef("send fewer nodes to the host"))
	}
	return append(help, text.Messagef("export the model without such nodes"))
}
