package passes_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// damage spoils one node: it drops or swaps an operand, or puts a wrong number in an attribute or a list.
func (g *graph) damage() {
	n := choose(g, g.Graph.GetNode()...)
	wrong := choose[int64](g, -9, -1, 0, 1, 2, 9, 1<<62)
	switch choice := g.dice.IntN(7); {
	case choice <= 1 && len(n.Attribute) > 0:
		a := choose(g, n.Attribute...)
		a.I = &wrong
		if len(a.Ints) > 0 {
			a.Ints = choose(g, a.Ints[1:], append(slices.Clone(a.Ints[1:]), wrong))
		}
	case len(n.Input) == 0:
	case choice == 2:
		n.Input[len(n.Input)-1] = choose(g, g.Int(wrong), g.Ints(wrong), g.Ints(), g.Ints(wrong, wrong))
	case choice == 3:
		n.Input = n.Input[:len(n.Input)-1]
	case choice == 4:
		n.Input[g.dice.IntN(len(n.Input))] = ""
	case choice == 5:
		n.Input[g.dice.IntN(len(n.Input))] = g.typedInput(choose(g, dtype.Float32, dtype.Int64), g.someOnes([]int64{2, 2, 2, 2, 2})[g.dice.IntN(6):]...).name
	default:
		n.Input = append(n.Input, n.Input[0])
	}
}

func TestNoPassPanicsOnADamagedModel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "damaged.onnx")
	opened := 0
	for seed := range uint64(1100) {
		tr := trials[seed%uint64(len(trials))]
		g := newGraph(seed, choose(newGraph(seed, 0), opsets...))
		if g.coin() {
			tr = trial{pass: passes.Rank4(), motif: (*graph).highRankWalk}
		}
		g.Output(tr.motif(g).name)
		g.damage()
		m, err := onnxio.Open(onnxtest.Save(t, g.Model, path), nil)
		if err != nil {
			continue
		}
		opened++
		assert.NotPanics(t, func() { _, _ = m.Apply(tr.pass) }, "%s, seed %d", tr.pass.Name, seed)
		require.NoError(t, m.Close())
	}
	assert.Greater(t, opened, 300)
}

func TestALongChainOfFlipsIsLeftAsItIs(t *testing.T) {
	const flips = 1000
	m := rewritten(t, passes.Rotary(), func(g *graph) value {
		x := g.input(1, 8)
		for range flips {
			x = g.slice(x, 1, 7, -1, 8)
		}
		return x
	})
	assert.Len(t, m.Nodes(), flips)
}
