// Package placement shares out the steps of a model between the host and the chip.
//
// The two take turns. Given the steps that must run on the host, Place finds the fewest turns that the graph allows,
// and an order in which the steps of each turn stand together.
package placement

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Request says what is settled beforehand. Its slices are indexed by node.
type Request struct {
	// Host marks the steps that must run on the host.
	Host []bool
	// Section numbers the parts that the user has cut the model into. They run in the order of their numbers, and
	// each is placed on its own. No step may need one with a higher number.
	Section []int
	// Outside marks the steps that the user has put beyond a named end of the chip's part. A fused unit does not pull
	// the steps within that end after them.
	Outside []bool
	// Units are the groups of steps that stay on one side.
	Units []structure.Unit
	// Bookkeeping marks steps that go to the host if that takes no further turn. See the function of that name.
	Bookkeeping []bool
}

// Placement is the answer to a Request.
type Placement struct {
	Steps []ir.NodeID // in running order
	Host  []bool      // by node
}

// Place keeps as close to order, a topological order of all steps, as the turns allow.
func Place(m *model.Model, order []ir.NodeID, request Request) Placement {
	placed := Placement{Host: make([]bool, len(m.Graph.Nodes))}
	bySection := make([][]ir.NodeID, slices.Max(request.Section)+1)
	for _, id := range order {
		section := request.Section[id]
		bySection[section] = append(bySection[section], id)
	}
	for _, steps := range bySection {
		placed.addSection(m, steps, request)
	}
	return placed
}

func (p *Placement) addSection(m *model.Model, steps []ir.NodeID, request Request) {
	mustBeOnHost := func(id ir.NodeID) bool { return request.Host[id] }
	if !slices.ContainsFunc(steps, mustBeOnHost) {
		p.Steps = append(p.Steps, steps...)
		return
	}
	groups := groupSteps(m, steps, request)
	best := groups.schedule(mustBeOnHost)
	tidier := groups.schedule(func(id ir.NodeID) bool { return request.Host[id] || request.Bookkeeping[id] })
	if tidier.turns <= best.turns {
		best = tidier
	}
	turnOf := best.assignTurns()
	byTurn := make([][]ir.NodeID, best.turns)
	for position, id := range steps {
		turn := turnOf[groups.groupAt[position]]
		byTurn[turn] = append(byTurn[turn], id)
		p.Host[id] = best.sideOf(turn) == onHost
	}
	p.Steps = append(p.Steps, slices.Concat(byTurn...)...)
}
