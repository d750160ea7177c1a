package targets

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// refusal is a kind of node that a tool is known not to take.
type refusal struct {
	applies func(*model.Model, *ir.Node) bool
	// reason is a clause, such as "Acme's compiler has no TopK". In it, {op} stands for the node's operator.
	reason string
}

// refusing makes a Target's Refuses. The first refusal that applies gives the reason.
func refusing(refusals ...refusal) func(*onnxio.Model, onnxio.Node) string {
	return func(public *onnxio.Model, node onnxio.Node) string {
		m := model.Of(public)
		n := makerOf(m, node.Outputs)
		for _, r := range refusals {
			if n != nil && r.applies(m, n) {
				return strings.ReplaceAll(r.reason, "{op}", text.Safe(n.Op))
			}
		}
		return ""
	}
}

// makerOf finds a node by the names of its results, or returns nil.
func makerOf(m *model.Model, results []string) *ir.Node {
	for _, name := range results {
		if v, found := m.Graph.Lookup(name); found {
			return m.Graph.Producer(v)
		}
	}
	return nil
}

// isOneOf holds for the standard operators in a list of names, which has spaces between them.
func isOneOf(names string) func(*model.Model, *ir.Node) bool {
	list := strings.Fields(names)
	return func(_ *model.Model, n *ir.Node) bool { return slices.ContainsFunc(list, n.IsOp) }
}

// refusalWarnings has one warning for each reason for which the tool refuses nodes that are not on the host.
func refusalWarnings(m *onnxio.Model, plan *partition.Plan, refuses func(*onnxio.Model, onnxio.Node) string) []string {
	isForTool := map[string]bool{}
	for _, n := range stepsForTool(plan) {
		isForTool[n.Name] = true
	}
	var reasons []string
	names := map[string][]string{}
	for _, node := range m.Nodes() {
		if !isForTool[node.Name] {
			continue
		}
		reason := refuses(m, node)
		if reason == "" {
			continue
		}
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], node.Name)
	}
	var warnings []string
	for _, reason := range reasons {
		warnings = append(warnings, warningf(plan, "%s, as at %s; %s rewrites such nodes or keeps them on the host",
			reason, text.List(names[reason], 2), option.Adapt))
	}
	return warnings
}
