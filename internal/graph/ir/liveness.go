package ir

import "github.com/onnxcut/onnxcut/internal/lists"

// Program is some nodes of a graph in running order, with the values that are fed to them and those that they return.
type Program struct {
	Nodes           []NodeID
	Inputs, Outputs []ValueID
	// Reads tells what a node reads, if that is not its own Reads. It may be nil.
	Reads func(NodeID) []ValueID
}

// Lifetime is the positions in a Program, first to last, at which an activation is live.
type Lifetime struct {
	Value       ValueID
	First, Last int
}

// Lifetimes lists the activations of a program: its inputs, then the results of every node but Constant.
//
// An input is live from the start until its last reader, and a result from its node until its last reader, or to the
// end if the program returns it. This is the definition behind every peak that we report. The meter reaches the same peak
// node by node, without looking ahead, and is tested against it.
func (g *Graph) Lifetimes(program Program) []Lifetime {
	lifetimes := make([]Lifetime, 0, len(program.Inputs)+len(program.Nodes))
	index := make(map[ValueID]int, cap(lifetimes))
	begin := func(v ValueID, position int) {
		index[v] = len(lifetimes)
		lifetimes = append(lifetimes, Lifetime{v, position, position})
	}
	extend := func(values []ValueID, position int) {
		for _, v := range values {
			if i, isActivation := index[v]; isActivation {
				lifetimes[i].Last = position
			}
		}
	}
	for _, v := range program.Inputs {
		begin(v, 0)
	}
	for position, id := range program.Nodes {
		n := &g.Nodes[id]
		if program.Reads != nil {
			extend(program.Reads(id), position)
		} else {
			extend(n.Reads, position)
		}
		for _, v := range n.Results() {
			if !n.IsConstant() {
				begin(v, position)
			}
		}
	}
	extend(program.Outputs, max(len(program.Nodes)-1, 0))
	return lifetimes
}

// LiveBytes sums the sizes of what is live at each position of a program of so many nodes.
func LiveBytes(lifetimes []Lifetime, nodes int, size func(ValueID) int64) []int64 {
	live := make([]int64, nodes+2)
	for _, l := range lifetimes {
		bytes := size(l.Value)
		live[l.First] += bytes
		live[l.Last+1] -= bytes
	}
	for position := 1; position < nodes; position++ {
		live[position] += live[position-1]
	}
	return live[:nodes]
}

// AllNodes lists the IDs of the nodes, in running order.
func (g *Graph) AllNodes() []NodeID { return lists.Range(0, NodeID(len(g.Nodes))) }
