package names

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
)

func (f *Finder) modulePaths() []string {
	if f.paths == nil {
		f.paths = lists.Map(f.model.Graph.Nodes, func(n ir.Node) string { return n.ModulePath() })
	}
	return f.paths
}

// enclosing lists the modules that a path passes through: "a", "a.0" and "a.0.b" for the last.
func enclosing(path string) []string {
	if path == "" {
		return nil
	}
	var paths []string
	for end := range len(path) {
		if path[end] == '.' {
			paths = append(paths, path[:end])
		}
	}
	return append(paths, path)
}

func (f *Finder) allModules() map[string]bool {
	modules := map[string]bool{}
	for _, path := range f.modulePaths() {
		if !modules[path] {
			for _, module := range enclosing(path) {
				modules[module] = true
			}
		}
	}
	return modules
}

// inModule lists the nodes of a module, given by its path ("model.layers.3") or as their names begin ("/model/layers.3").
func (f *Finder) inModule(module string) []ir.NodeID {
	module = strings.TrimSuffix(module, "/")
	if module == "" {
		return nil
	}
	return lists.Filter(f.model.Graph.AllNodes(), func(id ir.NodeID) bool {
		path := f.modulePaths()[id]
		return path == module || liesIn(path, module) || liesIn(f.model.Node(id).Name, module)
	})
}

func liesIn(path, module string) bool {
	rest, ok := strings.CutPrefix(path, module)
	return ok && (strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "/"))
}

// modulesEndingIn finds "model.layers.3" for "layers.3", since exporters wrap a model in modules of their own.
func (f *Finder) modulesEndingIn(end string) []string {
	return lists.Filter(slices.Sorted(maps.Keys(f.allModules())), func(module string) bool { return strings.HasSuffix(module, "."+end) })
}

// block is a repeated block, with its label and then its number in words.
type block struct {
	labels []string
	nodes  []ir.NodeID
}

func (f *Finder) allBlocks() []block {
	if f.blocks != nil {
		return f.blocks
	}
	f.blocks = []block{}
	numbering := structure.Number(f.model, structure.Units(f.model))
	for i := range numbering.Blocks {
		labels := []string{numbering.Label(i), fmt.Sprint("block ", i)}
		f.blocks = append(f.blocks, block{labels: labels, nodes: slices.Sorted(slices.Values(numbering.Steps(i)))})
	}
	return f.blocks
}

func (f *Finder) inBlock(label string) []ir.NodeID {
	for _, b := range f.allBlocks() {
		if label != "" && slices.Contains(b.labels, label) {
			return b.nodes
		}
	}
	return nil
}
