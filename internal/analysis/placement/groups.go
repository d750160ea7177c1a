package placement

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// group is steps that no change of side may part: a fused unit, or the makers and readers of a tensor that cannot cross
// a cut, with all that lies between them.
type group struct {
	steps         []ir.NodeID
	before, after []int // the groups that it reads from, and that read from it
	isOutside     bool
}

// grouping is the groups of one section, each after those that it reads from.
type grouping struct {
	model      *model.Model
	groups     []group
	groupAt    []int // by position in the section
	hasOutside bool  // some group is beyond a named end
}

// groupSteps draws an arrow from each step to its readers, and arrows both ways between steps that must stay together.
// The groups are then the strongly connected components.
func groupSteps(m *model.Model, steps []ir.NodeID, request Request) *grouping {
	position := make(map[ir.NodeID]int, len(steps))
	for p, id := range steps {
		position[id] = p
	}
	arrows := make([][]int, len(steps))
	for reader, id := range steps {
		for _, v := range m.Node(id).Reads {
			v = m.Carrier(v)
			maker, inSection := position[m.Value(v).Producer]
			if !inSection {
				continue
			}
			arrows[maker] = append(arrows[maker], reader)
			if !m.IsFixed(v) {
				arrows[reader] = append(arrows[reader], maker)
			}
		}
	}
	for _, unit := range request.Units {
		previous := map[bool]int{} // the unit's latest step within the chip's part, and outside it
		for _, id := range unit.Nodes {
			p, inSection := position[id]
			if !inSection {
				continue
			}
			if other, ok := previous[request.Outside[id]]; ok {
				arrows[p] = append(arrows[p], other)
				arrows[other] = append(arrows[other], p)
			}
			previous[request.Outside[id]] = p
		}
	}

	g := &grouping{model: m, groupAt: components(arrows)}
	g.groups = make([]group, slices.Max(g.groupAt)+1)
	for p, id := range steps {
		from := g.groupAt[p]
		g.groups[from].steps = append(g.groups[from].steps, id)
		if request.Outside[id] {
			g.groups[from].isOutside = true
			g.hasOutside = true
		}
		for _, reader := range arrows[p] {
			if to := g.groupAt[reader]; to != from {
				g.groups[from].after = append(g.groups[from].after, to)
				g.groups[to].before = append(g.groups[to].before, from)
			}
		}
	}
	return g
}

// components numbers the strongly connected components of a graph so that no arrow leads to a lower number.
// It is Kosaraju's algorithm. gonum's topo.TarjanSCC recurses once for each node of a chain.
func components(arrows [][]int) []int {
	reversed := make([][]int, len(arrows))
	var finished []int
	entered := make([]bool, len(arrows))
	for from := range arrows {
		for _, to := range arrows[from] {
			reversed[to] = append(reversed[to], from)
		}
		finished = append(finished, explore(arrows, from, entered)...)
	}
	clear(entered)
	component := make([]int, len(arrows))
	count := 0
	for _, root := range slices.Backward(finished) {
		if entered[root] {
			continue
		}
		for _, member := range explore(reversed, root, entered) {
			component[member] = count
		}
		count++
	}
	return component
}

// explore enters the new nodes that root leads to, depth first, and lists them in the order in which it leaves them.
func explore(arrows [][]int, root int, entered []bool) (finished []int) {
	if entered[root] {
		return nil
	}
	entered[root] = true
	type visit struct{ node, followed int }
	for path := []visit{{node: root}}; len(path) > 0; {
		top := &path[len(path)-1]
		if top.followed == len(arrows[top.node]) {
			finished = append(finished, top.node)
			path = path[:len(path)-1]
			continue
		}
		next := arrows[top.node][top.followed]
		top.followed++
		if !entered[next] {
			entered[next] = true
			path = append(path, visit{node: next})
		}
	}
	return finished
}
