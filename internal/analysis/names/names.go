// Package names finds what people mean by a name: a tensor, a node, a module of the exported program, or a block.
package names

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Finder looks up names in one model. It is not safe for concurrent use.
type Finder struct {
	model    *model.Model
	paths    []string // by node: its module path; nil until needed
	blocks   []block  // nil until needed
	original *Finder  // of the user's own file, if passes have rewritten it
}

// New returns a Finder for m. In a rewritten model a name means what it meant in the user's own file, and only failing
// that what it means now.
func New(m *model.Model) *Finder {
	if m.Original == nil {
		return &Finder{model: m}
	}
	return &Finder{model: m, original: &Finder{model: m.Original}}
}

// Named is what a name stands for: one tensor, or some nodes.
type Named struct {
	Tensor ir.ValueID  // ir.None unless the name is a tensor's
	Nodes  []ir.NodeID // ascending; one for a node's name, several for a module or a block
}

// Find takes a name for a tensor's, else a node's, else a module's path, else a block's label.
// It fails with a *model.NameError.
func (f *Finder) Find(name string) (Named, error) {
	if v, ok := f.model.Graph.Lookup(name); ok {
		return Named{Tensor: v}, nil
	}
	if f.original != nil {
		if v, ok := f.original.model.Graph.Lookup(name); ok {
			return f.tensorNow(v), nil
		}
	}
	return f.FindNodes(name)
}

// FindNodes is like Find where nodes are expected: a name that a node and a tensor share is the node's.
func (f *Finder) FindNodes(name string) (Named, error) {
	if f.original == nil {
		return f.findNodes(name)
	}
	named, errInOriginal := f.original.findNodes(name)
	if errInOriginal == nil {
		return f.now(named), nil
	}
	if named, err := f.findNodes(name); err == nil {
		return named, nil
	}
	return Named{}, errInOriginal
}

func (f *Finder) findNodes(name string) (Named, error) {
	if id := slices.IndexFunc(f.model.Graph.Nodes, func(n ir.Node) bool { return n.Name == name }); id >= 0 {
		return Named{Tensor: ir.None, Nodes: []ir.NodeID{ir.NodeID(id)}}, nil
	}
	if nodes := f.inModule(name); len(nodes) > 0 {
		return Named{Tensor: ir.None, Nodes: nodes}, nil
	}
	if nodes := f.inBlock(name); len(nodes) > 0 {
		return Named{Tensor: ir.None, Nodes: nodes}, nil
	}
	if v, ok := f.model.Graph.Lookup(name); ok {
		return Named{Tensor: v}, nil
	}
	switch modules := f.modulesEndingIn(name); len(modules) {
	case 0:
		return Named{}, f.notFound(name)
	case 1:
		return Named{Tensor: ir.None, Nodes: f.inModule(modules[0])}, nil
	default:
		message := fmt.Sprintf("%s could be any of the modules %s; give the whole path", text.Quote(name), text.List(modules, 3))
		return Named{}, model.NewNameError(name, modules[:min(len(modules), 3)], message)
	}
}

// Matching lists the nodes that a pattern picks: by their name, by the path of any module that they lie in, or by the
// whole label of their block. It may have matched only nodes that a pass has removed.
func (f *Finder) Matching(pattern *regexp.Regexp) (nodes []ir.NodeID, matched bool) {
	return f.pick(func(in *Finder) []ir.NodeID { return in.matching(pattern) })
}

// OfType lists the steps with an operator.
func (f *Finder) OfType(operator string) []ir.NodeID {
	nodes, _ := f.pick(func(in *Finder) []ir.NodeID {
		return slices.DeleteFunc(in.model.Steps(), func(id ir.NodeID) bool { return in.model.Node(id).Op != operator })
	})
	return slices.DeleteFunc(nodes, func(id ir.NodeID) bool { return f.model.Roles[id] != model.Step })
}

func (f *Finder) matching(pattern *regexp.Regexp) []ir.NodeID {
	var nodes []ir.NodeID
	pathMatches := map[string]bool{}
	for id, path := range f.modulePaths() {
		if _, known := pathMatches[path]; !known {
			pathMatches[path] = slices.ContainsFunc(enclosing(path), pattern.MatchString)
		}
		name := f.model.Graph.Nodes[id].Name
		if pathMatches[path] || pattern.MatchString(name) || name == pattern.String() {
			nodes = append(nodes, ir.NodeID(id))
		}
	}
	if len(nodes) > 0 {
		return nodes
	}
	for _, b := range f.allBlocks() {
		isWhole := func(label string) bool { return label != "" && pattern.FindString(label) == label }
		if slices.ContainsFunc(b.labels, isWhole) {
			nodes = append(nodes, b.nodes...)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// Example words how a node is named, for a message about a pattern that matches nothing.
func (f *Finder) Example(id ir.NodeID) string {
	if origins := f.model.Origins(id); f.original != nil && len(origins) > 0 {
		return f.original.Example(origins[0])
	}
	example := "its nodes are named like " + text.Quote(f.model.Node(id).Name)
	if path := f.modulePaths()[id]; path != "" {
		example += ", and its modules like " + text.Quote(path)
	}
	return example
}

func (f *Finder) notFound(name string) error {
	tensors := lists.Map(f.model.Graph.Values, func(v ir.Value) string { return v.Name })
	nodes := f.model.NodeNames(f.model.Graph.AllNodes())
	items := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(`, '"[]`, r) })
	isUnknown := func(item string) bool { return !slices.Contains(nodes, item) && !slices.Contains(tensors, item) }
	if len(items) > 1 && !slices.ContainsFunc(items, isUnknown) {
		message := fmt.Sprintf("%s is a list of %d names; give each on its own, since a name may hold a comma", text.Quote(name), len(items))
		return model.NewNameError(name, items, message)
	}
	labels := lists.Map(f.allBlocks(), func(b block) string { return b.labels[0] })
	modules := f.allModules()
	labels = slices.DeleteFunc(labels, func(label string) bool { return modules[label] })

	message := "the model has no tensor, node, module or block named " + text.Quote(name)
	var suggested []string
	suggest := func(kind string, candidates []string) {
		if nearest := text.Nearest(name, candidates, 3); len(nearest) > 0 {
			suggested = append(suggested, nearest...)
			message += fmt.Sprintf("; the nearest %s are %s", kind, text.List(nearest, 3))
		}
	}
	suggest("tensor names", tensors)
	suggest("node names", nodes)
	suggest("modules", slices.Sorted(maps.Keys(modules)))
	suggest("blocks", labels)
	if len(suggested) == 0 {
		message += "; `onnxcut inspect --json` lists the tensors and blocks"
	}
	return model.NewNameError(name, suggested, message)
}
