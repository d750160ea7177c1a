package rewrite

import (
	"strconv"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// namer invents names of tensors. It avoids those of the original too, where they stand for other values.
type namer struct {
	models []*model.Model
	graphs []*ir.Graph // the main ones
	taken  *nameSet    // in bodies, and by us; nil until the first name is asked for
}

func newNamer(m *model.Model) *namer {
	if m.Original != nil {
		return &namer{models: []*model.Model{m, m.Original}}
	}
	return &namer{models: []*model.Model{m}}
}

func (n *namer) fresh(hint string) string {
	if n.taken == nil {
		n.taken = newNameSet()
		for _, m := range n.models {
			n.graphs = append(n.graphs, m.Graph)
			n.reserveBodies(m.Graph)
		}
	}
	for {
		if name := n.taken.claim(hint); !n.inMainGraph(name) {
			return name
		}
	}
}

func (n *namer) inMainGraph(name string) bool {
	for _, g := range n.graphs {
		if _, found := g.Lookup(name); found {
			return true
		}
	}
	return false
}

func (n *namer) reserveBodies(g *ir.Graph) {
	for i := range g.Nodes {
		for _, body := range g.Nodes[i].Bodies {
			for v := range body.Graph.Values {
				n.taken.reserve(body.Graph.Values[v].Name)
			}
			n.reserveBodies(body.Graph)
		}
	}
}

// nameSet hands out each name once.
type nameSet struct {
	suffixes map[string]int // for each name that is taken, the last suffix that was tried on it
}

func newNameSet() *nameSet { return &nameSet{suffixes: map[string]int{"": 0}} }

// reserve takes a name, and reports whether it was free.
func (s *nameSet) reserve(name string) bool {
	_, taken := s.suffixes[name]
	if !taken {
		s.suffixes[name] = 0
	}
	return !taken
}

// claim takes hint or, if that is taken, hint with a number.
func (s *nameSet) claim(hint string) string {
	name := hint
	for !s.reserve(name) {
		s.suffixes[hint]++
		name = hint + "_" + strconv.Itoa(s.suffixes[hint])
	}
	return name
}
