package partition

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// Adapter is a Target that knows how a model must be rewritten for its tool. Options.Adapt uses it.
type Adapter interface {
	// Passes lists the rewrites that the tool needs, in order. Nil stands for the general ones.
	Passes() []onnxio.Pass
	// Refuses says why the tool refuses a node of the rewritten model, which then goes to the host, or returns "".
	Refuses(m *onnxio.Model, node onnxio.Node) string
}

// Rewrite runs the passes that opts.SetInputs, Adapt and Passes ask for, as Split does before it looks at the caps.
// It skips a pass that m has been through already.
func Rewrite(ctx context.Context, m *onnxio.Model, opts Options) (*onnxio.Model, error) {
	given := m
	for _, pass := range opts.passes() {
		if hasRun(given, pass.Name, pass.Arguments) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var err error
		if m, err = m.Apply(pass); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// hasRun reports whether m has been through a pass with just these arguments.
func hasRun(m *onnxio.Model, name string, arguments map[string]string) bool {
	return slices.ContainsFunc(m.Passes(), func(done AppliedPass) bool { return done.Name == name && maps.Equal(done.Arguments, arguments) })
}

// passes lists all that the options ask for, in running order.
func (o Options) passes() []onnxio.Pass {
	var list []onnxio.Pass
	if len(o.SetInputs) > 0 {
		list = append(list, passes.SetInputs(o.SetInputs))
	}
	if !o.Adapt {
		return append(list, o.Passes...)
	}
	list = append(list, o.adaptingPasses()...)
	for _, extra := range o.Passes {
		list = withPass(list, extra)
	}
	return list
}

func (o Options) adaptingPasses() []onnxio.Pass {
	if adapter, ok := o.Target.(Adapter); ok && adapter.Passes() != nil {
		return adapter.Passes()
	}
	return passes.General()
}

// withPass lets extra replace its namesakes in list, or else adds it before the passes that expect to run after it.
func withPass(list []onnxio.Pass, extra onnxio.Pass) []onnxio.Pass {
	replaced := false
	for i := range list {
		if list[i].Name == extra.Name {
			list[i], replaced = extra, true
		}
	}
	if replaced {
		return list
	}
	table := passes.All()
	place := func(name string) int {
		return slices.IndexFunc(table, func(pass onnxio.Pass) bool { return pass.Name == name })
	}
	before := slices.IndexFunc(list, func(pass onnxio.Pass) bool { return place(pass.Name) > place(extra.Name) })
	if before < 0 || place(extra.Name) < 0 {
		return append(list, extra)
	}
	return slices.Insert(list, before, extra)
}

// adaptWarnings says, without Options.Adapt, what the passes that the target needs would do.
func adaptWarnings(m *onnxio.Model, opts Options) []*text.Message {
	if _, adapts := opts.Target.(Adapter); opts.Adapt || !adapts {
		return nil
	}
	var would []string
	for _, pass := range opts.adaptingPasses() {
		isNamesake := func(done model.AppliedPass) bool { return done.Name == pass.Name }
		if slices.ContainsFunc(model.Of(m).Passes, isNamesake) || pass.Preview == nil {
			continue
		}
		if clause := pass.Preview(m); clause != "" && !slices.Contains(would, clause) {
			would = append(would, clause)
		}
	}
	if len(would) == 0 {
		return nil
	}
	return []*text.Message{text.Messagef("the graph is not in the form that suits this target's tool; %s would %s", option.Adapt, strings.Join(would, "; "))}
}

// refusals says why Options.Adapt sends nodes to the host: the target refuses them, or a pass could not bring them down
// to its MaxRank.
func refusals(m *onnxio.Model, opts Options) map[ir.NodeID]string {
	if !opts.Adapt {
		return nil
	}
	core, maxRank := model.Of(m), math.MaxInt
	for _, pass := range core.Passes {
		if pass.MaxRank > 0 {
			maxRank = min(maxRank, pass.MaxRank)
		}
	}
	hasTooManyAxes := func(v ir.ValueID) bool { return v != ir.None && len(core.Info(v).Dims) > maxRank }
	adapter, adapts := opts.Target.(Adapter)
	reasons := map[ir.NodeID]string{}
	for id, node := range m.Nodes() {
		n, reason := core.Node(ir.NodeID(id)), ""
		if adapts && core.Roles[id] == model.Step {
			reason = adapter.Refuses(m, node)
		}
		if reason == "" && slices.ContainsFunc(slices.Concat(n.Reads, n.Outputs), hasTooManyAxes) {
			reason = "tensors stay above rank " + strconv.Itoa(maxRank)
		}
		if reason != "" {
			reasons[ir.NodeID(id)] = reason
		}
	}
	return reasons
}
