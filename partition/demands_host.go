package partition

import (
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
)

// readHostWork marks the steps that must run on the host. Package placement decides what goes with them.
func (p *planner) readHostWork() error {
	for _, name := range p.opts.HostOps {
		steps := p.stepsWhere(func(id ir.NodeID) bool { return p.model.Node(id).Op == name })
		if len(steps) == 0 {
			p.warn("--host-op %s has no effect: no node of that type works on the model's inputs%s", text.Quote(name), p.similarOps(name))
		}
		p.putOnHost(steps)
	}
	for _, pattern := range p.opts.HostNodes {
		named, err := p.matching("Options.HostNodes", pattern)
		if err != nil {
			return err
		}
		if len(named.steps) == 0 {
			p.warn("--host-node %s has no effect: no node that it matches works on the model's inputs", text.Quote(pattern))
		}
		p.putOnHost(named.steps)
	}
	p.putOnHost(refusedNodes(p.public, p.opts))
	if len(p.opts.DeviceOps) > 0 {
		p.readDeviceOps()
	}
	if p.opts.HostTail {
		p.readHostTail()
	}
	return nil
}

func (p *planner) putOnHost(nodes []ir.NodeID) {
	for _, id := range nodes {
		p.demands.Host[id] = p.isStep(id)
	}
}

func (p *planner) readHostTail() {
	tail := structure.FindTail(p.model)
	if tail == nil {
		p.warn("--host-tail has no effect: the model does not end in a detector's decoding; --end-node-names takes any other end")
		return
	}
	p.putOutside(tail.Steps)
}

func (p *planner) similarOps(name string) string {
	used := map[string]bool{}
	for _, id := range p.steps {
		used[p.model.Node(id).Op] = true
	}
	if nearest := text.Nearest(name, slices.Sorted(maps.Keys(used)), 3); len(nearest) > 0 {
		return "; the model has " + text.List(nearest, 3)
	}
	return ""
}

func (p *planner) readDeviceOps() {
	onChip := map[string]bool{}
	for _, name := range p.opts.DeviceOps {
		onChip[op.Fold(name)] = true
	}
	lacking, lackingInConstants := map[string]bool{}, map[string]bool{}
	for id, role := range p.model.Roles {
		if role != model.Step && role != model.Attached {
			continue
		}
		for _, name := range p.operatorsLacking(p.model.Node(ir.NodeID(id)), onChip) {
			if role == model.Step {
				p.demands.Host[id] = true
				lacking[name] = true
			} else {
				lackingInConstants[name] = true
			}
		}
	}
	if len(lacking) > 0 {
		p.warn("--device-ops lacks %s, so those nodes go to the host%s", text.List(slices.Sorted(maps.Keys(lacking)), 12), p.misspeltOps(lacking))
	}
	if len(lackingInConstants) > 0 {
		p.warn("--device-ops lacks %s, with which segments prepare their constants and quantised operands; "+
			"most compilers fold those away, and --adapt folds what it can", text.List(slices.Sorted(maps.Keys(lackingInConstants)), 12))
	}
}

// operatorsLacking lists the operators of a node, and of the graphs that it holds or calls, that the chip lacks.
func (p *planner) operatorsLacking(n *ir.Node, onChip map[string]bool) []string {
	if p.model.IR.Callee(n) != nil && onChip[op.Fold(n.Op)] {
		return nil
	}
	var lacking []string
	p.model.IR.Walk(n, map[*ir.Function]bool{}, func(inner *ir.Node) {
		if !onChip[op.Fold(inner.Op)] && !inner.IsConstant() && p.model.IR.Callee(inner) == nil {
			lacking = append(lacking, inner.Op)
		}
	})
	return lacking
}

// misspeltOps points out an entry of the list that is no operator, but resembles one that the list lacks.
func (p *planner) misspeltOps(lacking map[string]bool) string {
	candidates := slices.Sorted(maps.Keys(lacking))
	for _, name := range p.opts.DeviceOps {
		if op.IsKnownName(name) {
			continue
		}
		if nearest := text.Nearest(name, candidates, 1); len(nearest) > 0 {
			return "; its " + text.Quote(name) + " is no ONNX operator, and may stand for " + text.Quote(nearest[0])
		}
	}
	return ""
}
