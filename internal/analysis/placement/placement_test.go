package placement_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

func open(t *testing.T, b *onnxtest.Builder) *model.Model {
	t.Helper()
	m, err := onnxio.Open(b.Save(t), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return model.Of(m)
}

// hosting asks for the nodes of one operator on the host.
func hosting(m *model.Model, operator string) placement.Request {
	nodes := len(m.Graph.Nodes)
	r := placement.Request{Host: make([]bool, nodes), Section: make([]int, nodes), Outside: make([]bool, nodes)}
	for id := range nodes {
		r.Host[id] = m.Graph.Nodes[id].Op == operator
	}
	r.Bookkeeping = placement.Bookkeeping(m, structure.Units(m))
	return r
}

// placed spells out the operators in running order, with those of the host in brackets.
func placed(m *model.Model, r placement.Request) string {
	p := placement.Place(m, timeline.FileOrder(m), r)
	var words []string
	for _, id := range p.Steps {
		word := m.Node(id).Op
		if p.Host[id] {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestBranchesShareOneTurnOfTheHost(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 4, 4)
	b.Output(b.Op("Add", b.Op("Erf", b.Op("Relu", x)), b.Op("Erf", b.Op("Tanh", x))))
	m := open(t, b)
	assert.Equal(t, "Relu Tanh [Erf] [Erf] Add", placed(m, hosting(m, "Erf")))
	assert.Equal(t, "Relu Erf Tanh Erf Add", placed(m, hosting(m, "Sin")))
}

func TestMovingDataEarnsTheChipNoTurn(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Op("Erf", b.Input("x", dtype.Float32, 4, 4))
	b.Output(b.Op("Relu", b.Op("Erf", b.Op("Transpose", x))))
	m := open(t, b)
	assert.Equal(t, "[Erf] [Transpose] [Erf] Relu", placed(m, hosting(m, "Erf")))
}

func TestAUnitGoesToTheHostWhole(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Relu", b.Op("Erf", b.Op("Tanh", b.Input("x", dtype.Float32, 4, 4)))))
	m := open(t, b)
	r := hosting(m, "Erf")
	r.Units = []structure.Unit{{Nodes: []ir.NodeID{0, 1}}}
	assert.Equal(t, "[Tanh] [Erf] Relu", placed(m, r))
}

func TestArithmeticOnIndicesJoinsTheHost(t *testing.T) {
	b := onnxtest.New(17)
	rows := b.Op("Gather", b.Weight(8, 4), b.Input("ids", dtype.Int64, 4))
	mask := b.Op("Cast", b.Op("Not", b.Input("mask", dtype.Bool, 4, 4)), onnxtest.Attr("to", int(dtype.Float32)))
	b.Output(b.Op("Mul", b.Op("MatMul", rows, b.Weight(4, 4)), mask))
	m := open(t, b)
	assert.Equal(t, "[Not] [Cast] [Gather] MatMul Mul", placed(m, hosting(m, "Gather")))
}

func TestIntegerArithmeticAfterTheHostStaysThere(t *testing.T) {
	b := onnxtest.New(17)
	scores := b.Op("MatMul", b.Input("x", dtype.Float32, 4, 4), b.Weight(4, 4))
	row := b.Op("Div", b.Op("Add", b.Op("ArgMax", scores), b.Int(1)), b.Int(2))
	b.Output(b.Op("Mul", b.Op("Cast", row, onnxtest.Attr("to", int(dtype.Float32))), scores))
	m := open(t, b)
	assert.Equal(t, "MatMul [ArgMax] [Add] [Div] [Cast] Mul", placed(m, hosting(m, "ArgMax")))
}

func TestUnsignedArithmeticAfterTheHostStaysThere(t *testing.T) {
	b := onnxtest.New(17)
	scores := b.Op("MatMul", b.Input("x", dtype.Float32, 4, 4), b.Weight(4, 4))
	row := b.Op("Cast", b.Op("ArgMax", scores), onnxtest.Attr("to", int(dtype.Uint32)))
	b.Output(b.Op("Mul", row, row))
	m := open(t, b)
	assert.Equal(t, "MatMul [ArgMax] [Cast] [Mul]", placed(m, hosting(m, "ArgMax")))
}

func TestRandomGraphsKeepTheirOrderAndTheHostsWork(t *testing.T) {
	for seed := range uint64(100) {
		m := open(t, onnxtest.Random(seed, 20))
		order := timeline.FileOrder(m)
		r := hosting(m, m.Node(order[len(order)/2]).Op)
		p := placement.Place(m, order, r)
		require.ElementsMatch(t, order, p.Steps, seed)
		for i, id := range p.Steps {
			require.True(t, p.Host[id] || !r.Host[id], seed)
			require.Subset(t, p.Steps[:i], timeline.AppendFeeders(nil, m, id), seed)
		}
	}
}

func TestOnlyAModelWithBoxesIsADetector(t *testing.T) {
	// flattened has two heads, on maps of different sizes.
	flattened := func(channels, height int64) *model.Model {
		b := onnxtest.New(17)
		x := b.Input("x", dtype.Float32, 1, 3, height, 16)
		for _, width := range []int64{1, 9} {
			b.Output(b.Op("Flatten", b.Op("Conv", x, b.Weight(channels, 3, 1, width))))
		}
		return open(t, b)
	}
	assert.NotNil(t, placement.DetectorTail(flattened(6, 16)))
	assert.Nil(t, placement.DetectorTail(flattened(1, 16)), "a score for each note and moment")
	assert.Nil(t, placement.DetectorTail(flattened(6, 1)), "one frame of sound")

	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 3, 8, 16)
	flow := b.Op("Sub", b.Op("Conv", x, b.Weight(2, 3, 1, 1)), b.Weight(1, 2, 8, 16))
	weights := b.Op("ReduceMean", b.Op("Conv", x, b.Weight(9, 3, 1, 1)), onnxtest.Attr("axes", []int64{1}))
	b.Output(b.Op("Mul", flow, weights))
	assert.Nil(t, placement.DetectorTail(open(t, b)), "optical flow")
}
