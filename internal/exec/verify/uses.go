package verify

import (
	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// inputUses is what the graph tells of the values that are valid for the model's inputs.
type inputUses struct {
	rows    map[string]int64 // for an input, the rows of the smallest table that it indexes
	divides map[string]bool  // the inputs that go into a divisor or a stride

	holds   map[string][]string // for a tensor, the inputs whose very values it holds
	follows map[string][]string // for a tensor, the inputs that it may be zero with
}

func findUses(c *chain.Chain) (*inputUses, error) {
	u := &inputUses{rows: map[string]int64{}, divides: map[string]bool{}, holds: map[string][]string{}, follows: map[string][]string{}}
	for _, t := range c.Inputs {
		if !chain.Type(t).IsFloat() {
			u.holds[t.Name] = []string{t.Name}
			u.follows[t.Name] = []string{t.Name}
		}
	}
	if len(u.holds) == 0 {
		return u, nil // a generated float is never zero
	}
	for _, s := range c.Segments {
		m, err := model.Read(c.Path(s.File))
		if err != nil {
			return nil, err
		}
		for i := range m.IR.Graph.Nodes {
			u.followIndices(m.IR.Graph, &m.IR.Graph.Nodes[i])
			u.followDivisors(m.IR, &m.IR.Graph.Nodes[i])
		}
		_ = m.File.Close() // it was only read
	}
	return u, nil
}

// inputsIn joins the entries of a table for some values.
func inputsIn(table map[string][]string, g *ir.Graph, values ...ir.ValueID) []string {
	var inputs []string
	for _, v := range values {
		if v != ir.None {
			inputs = append(inputs, table[g.Values[v].Name]...)
		}
	}
	return distinct(inputs)
}

// passOn gives the results of n the entries that some of its operands have in a table.
func passOn(table map[string][]string, g *ir.Graph, n *ir.Node, operands ...ir.ValueID) {
	inputs := inputsIn(table, g, operands...)
	for _, v := range n.Outputs {
		if v != ir.None && len(inputs) > 0 {
			table[g.Values[v].Name] = inputs
		}
	}
}

func (u *inputUses) followIndices(g *ir.Graph, n *ir.Node) {
	if n.Is(op.Gathers) && !n.IsOp("GatherND") || n.Op == "GatherBlockQuantized" {
		for _, input := range inputsIn(u.holds, g, n.Input(1)) {
			rows := tableRows(g, n)
			if known, found := u.rows[input]; !found || rows < known {
				u.rows[input] = rows
			}
		}
	}
	switch {
	case n.IsOp("Concat"):
		passOn(u.holds, g, n, n.Inputs...)
	case n.Is(op.Rearranges | op.Cast):
		passOn(u.holds, g, n, n.Input(0))
	}
}

// nonZeroOperands gives the position of the operand that must not be zero.
var nonZeroOperands = op.Rules[int]{}.Add(op.Standard, map[string]int{"Div Mod": 1, "Reciprocal": 0, "Range": 2, "Slice": 4})

func (u *inputUses) followDivisors(m *ir.Model, n *ir.Node) {
	var divisors []ir.ValueID
	m.Walk(n, map[*ir.Function]bool{}, func(inner *ir.Node) {
		position, divides := nonZeroOperands[inner.OpName()]
		switch {
		case !divides || inner.Input(position) == ir.None:
		case inner == n:
			divisors = []ir.ValueID{n.Input(position)}
		case inner.IsOp("Div") || inner.IsOp("Mod"): // in a body or function, where any operand of n may end up
			divisors = n.Reads
		}
	})
	for _, input := range inputsIn(u.follows, m.Graph, divisors...) {
		u.divides[input] = true
	}
	switch {
	case n.Is(op.Rearranges):
		passOn(u.follows, m.Graph, n, n.Input(0))
	case !n.Is(op.ReadsShape | op.Multiplies | op.Logical):
		passOn(u.follows, m.Graph, n, n.Reads...)
	}
}

// tableRows is the number of valid indices of a lookup, or 1 if the graph does not tell.
func tableRows(g *ir.Graph, lookup *ir.Node) int64 {
	table := lookup.Input(0)
	for table != ir.None {
		_, dims := chain.Declared(g.Values[table].Declared)
		if stored := g.Stored(table); stored != nil {
			dims = stored.GetDims()
		}
		axis := lookup.Int("axis", lookup.Int("gather_axis", 0))
		if axis < 0 {
			axis += int64(len(dims))
		}
		if axis >= 0 && axis < int64(len(dims)) {
			return max(1, dims[axis])
		}
		n := g.Producer(table)
		if n == nil || !n.Is(op.Cast|op.Dequantize) && !n.IsOp("Identity") {
			break
		}
		table = n.Input(0)
	}
	return 1
}
