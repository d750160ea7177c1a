package ir

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// nameNodes gives each node a name that a parser can address. Invented names depend only on the file.
func (g *Graph) nameNodes() {
	taken := make(map[string]struct{}, len(g.Nodes))
	claim := func(n *Node, name string) {
		if _, found := taken[name]; found || name == "" || !utf8.ValidString(name) {
			return
		}
		taken[name] = struct{}{}
		n.Name = name
	}
	for i := range g.Nodes {
		claim(&g.Nodes[i], g.Nodes[i].Proto.GetName())
	}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		if n.Name != "" {
			continue
		}
		g.Renamed++
		name := n.Proto.GetName()
		if name == "" {
			name = n.Op
		}
		name = strings.ToValidUTF8(name, "_") + "_" + strconv.Itoa(i)
		for n.Name == "" {
			claim(n, name)
			name += "_"
		}
	}
}
