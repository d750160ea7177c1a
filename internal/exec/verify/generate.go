package verify

import (
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/partition"
)

// A graph says which values are valid for an index, but only the name says what else an input means.
var (
	paddingMask = regexp.MustCompile(`(?i)pad.*mask`) // true hides a token
	mask        = regexp.MustCompile(`(?i)mask`)      // 1 shows one
	positions   = regexp.MustCompile(`(?i)position|pos_?ids?$|_pos$`)
	lengths     = regexp.MustCompile(`(?i)len(s|gths?)?(_|$)`)
)

// rearranging operators pass on values of their first operand unchanged.
var rearranging = []string{
	"Cast", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze",
}

// lookups finds the tables that the model's inputs index.
type lookups struct {
	holds map[string][]string // the inputs whose values a tensor holds
	rows  map[string]int64    // for an input, the rows of the smallest table that it indexes
}

func newLookups(inputs []partition.Tensor) *lookups {
	l := &lookups{holds: map[string][]string{}, rows: map[string]int64{}}
	for _, t := range inputs {
		if chain.Type(t).IsInteger() {
			l.holds[t.Name] = []string{t.Name}
		}
	}
	return l
}

// follow takes in the graph of the next segment.
func (l *lookups) follow(g *ir.Graph) {
	held := func(v ir.ValueID) []string {
		if v == ir.None {
			return nil
		}
		return l.holds[g.Values[v].Name]
	}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		if n.Op == "Gather" || n.Op == "GatherBlockQuantized" {
			for _, input := range held(n.Input(1)) {
				rows := tableRows(g, n)
				if known, found := l.rows[input]; !found || rows < known {
					l.rows[input] = rows
				}
			}
		}
		var passed []string
		for position, v := range n.Inputs {
			if n.Op == "Concat" || position == 0 && slices.Contains(rearranging, n.Op) {
				passed = append(passed, held(v)...)
			}
		}
		slices.Sort(passed)
		passed = slices.Compact(passed)
		for _, v := range n.Outputs {
			if v != ir.None && len(passed) > 0 {
				l.holds[g.Values[v].Name] = passed
			}
		}
	}
}

// tableRows is the number of valid indices of a lookup, or 1 if the graph does not tell.
func tableRows(g *ir.Graph, lookup *ir.Node) int64 {
	for table := lookup.Input(0); table != ir.None; {
		_, dims := chain.Declared(g.Values[table].Declared)
		n := g.Producer(table)
		if n == nil && g.Values[table].Dense != nil {
			dims = g.Values[table].Dense.GetDims()
		} else if n != nil && n.IsConstant() {
			dims = n.Attribute("value").GetT().GetDims()
		}
		axis := lookup.Int("axis", lookup.Int("gather_axis", 0))
		if axis < 0 {
			axis += int64(len(dims))
		}
		if axis >= 0 && axis < int64(len(dims)) {
			return max(1, dims[axis])
		}
		if n == nil || n.Op != "Cast" && n.Op != "Identity" && n.Op != "DequantizeLinear" {
			break
		}
		table = n.Input(0)
	}
	return 1
}

// generate makes a valid value for an input. With positive, floats lie in (0, 1].
func (l *lookups) generate(t partition.Tensor, seed uint64, positive bool) (*tensor.Tensor, error) {
	value, err := chain.Allocate(t)
	if err != nil {
		return nil, err
	}
	name := fnv.New64a()
	_, _ = name.Write([]byte(t.Name)) // a hash takes anything
	next := l.source(t, rand.New(rand.NewPCG(seed, name.Sum64())), positive)
	for i := range value.Len() {
		value.Set(i, next(i))
	}
	return value, nil
}

func (l *lookups) source(t partition.Tensor, random *rand.Rand, positive bool) func(i int) float64 {
	always := func(x float64) func(int) float64 { return func(int) float64 { return x } }
	elementType := chain.Type(t)
	rows, isIndex := l.rows[t.Name]
	limit := int64(1) << (min(elementType.Bits(), 32) - 1)
	if isIndex {
		limit = min(limit, rows)
	}
	switch {
	case paddingMask.MatchString(t.Name):
		return always(0)
	case mask.MatchString(t.Name) && !isIndex:
		return always(1)
	case elementType.IsFloat() && positive:
		return func(int) float64 { return 1 - random.Float64() }
	case elementType.IsFloat():
		return func(int) float64 { return random.NormFloat64() }
	case elementType == dtype.Bool:
		limit = 2
	case positions.MatchString(t.Name) && len(t.Shape) > 0:
		return func(i int) float64 { return float64(int64(i) % t.Shape[len(t.Shape)-1] % limit) }
	case isIndex:
	case lengths.MatchString(t.Name) || len(t.Shape) == 0:
		return always(1)
	case elementType.Bits() > 16: // it may be an index on a path that was not followed; narrower types are pixels or sound
		limit = 2
	}
	return func(int) float64 { return float64(random.Int64N(limit)) }
}
