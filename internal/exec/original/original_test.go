package original_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/original"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// everything has a weight, an attribute, a body, a function, folded shape arithmetic and a table of strings.
func everything() *onnxtest.Builder {
	b := onnxtest.New(17)
	b.Import("local", 1)
	inner := b.Body()
	inner.Op("LeakyRelu", "in", onnxtest.Attr("alpha", 0.5), onnxtest.Results{"out"})
	b.Model.Functions = []*onnxpb.Function{{
		Name: new("Block"), Domain: new("local"), Input: []string{"in"}, Output: []string{"out"},
		Node: inner.Graph.GetNode(), OpsetImport: onnxtest.New(17).Model.GetOpsetImport(),
	}}
	x := b.Op("MatMul", b.Input("x", dtype.Float32, 4, 4), pt.Weight(b, "w", 4, 4), onnxtest.Name("product"))
	x = b.Op("Sub", x, "x", onnxtest.Name("difference"))
	x = b.Op("Softmax", x, onnxtest.Attr("axis", 0), onnxtest.Name("softmax"))
	x = b.Op("Reshape", x, b.Op("Shape", x, onnxtest.Results{"shape"}))
	x = b.Op("Block", x, onnxtest.Domain("local"))
	branch := func(name string) *onnxpb.Attribute {
		body := b.Body()
		body.Output(body.Op("Add", x, body.Weight(4)))
		return onnxtest.Attr(name, body.Graph)
	}
	b.Output(b.Op("If", b.Input("c", dtype.Bool), branch("then_branch"), branch("else_branch"), onnxtest.Name("if")))
	words := slices.Repeat([][]byte{bytes.Repeat([]byte("word"), 50)}, 100)
	table := b.Initializer(&onnxpb.Tensor{Name: new("words"), DataType: new(int32(dtype.String)), Dims: []int64{100}, StringData: words})
	b.Output(b.Op("Gather", table, b.Input("i", dtype.Int64, 1)))
	return b
}

func node(m *onnxpb.Model, name string) *onnxpb.Node {
	nodes := m.GetGraph().GetNode()
	return nodes[slices.IndexFunc(nodes, func(n *onnxpb.Node) bool { return n.GetName() == name })]
}

func weight(m *onnxpb.Model, name string) *onnxpb.Tensor {
	weights := m.GetGraph().GetInitializer()
	return weights[slices.IndexFunc(weights, func(w *onnxpb.Tensor) bool { return w.GetName() == name })]
}

func TestEveryKindOfChangeIsFound(t *testing.T) {
	c := pt.Split(t, everything(), partition.Options{HostOps: []string{"Gather"}})
	o, err := original.Open(t.Context(), c.Folder, original.Options{})
	require.NoError(t, err)
	defer o.Close()
	require.NoError(t, o.CheckAll(t.Context()))
	for _, change := range []struct {
		want string
		host bool
		edit func(m *onnxpb.Model)
	}{
		{`nodes differ from the original's in "difference"`, false, func(m *onnxpb.Model) { node(m, "difference").OpType = new("Add") }},
		{`in "difference"`, false, func(m *onnxpb.Model) { slices.Reverse(node(m, "difference").Input) }},
		{`in "softmax"`, false, func(m *onnxpb.Model) { node(m, "softmax").Attribute[0].I = new(int64(1)) }},
		{`in "softmax"`, false, func(m *onnxpb.Model) { node(m, "softmax").Attribute = nil }},
		{`weights differ from the original's in "w"`, false, func(m *onnxpb.Model) { weight(m, "w").RawData[0] ^= 1 }},
		{`in "shape"`, false, func(m *onnxpb.Model) { weight(m, "shape").RawData[0]++ }},
		{`in "words"`, true, func(m *onnxpb.Model) { weight(m, "words").StringData[99][7]++ }},
		{`in "if"`, false, func(m *onnxpb.Model) { node(m, "if").Attribute[1].G.Node[0].OpType = new("Mul") }},
		{`in "if"`, false, func(m *onnxpb.Model) { node(m, "if").Attribute[0].G.Initializer[0].RawData[0] ^= 1 }},
		{`functions differ from the original's in "Block"`, false, func(m *onnxpb.Model) { m.Functions[0].Node[0].Attribute[0].F = new(float32(1)) }},
		{`in "Block"`, false, func(m *onnxpb.Model) { m.Functions = nil }},
		{`opsets differ from the original's in "ai.onnx"`, false, func(m *onnxpb.Model) { m.OpsetImport[0].Version = new(int64(12)) }},
		{`in "product"`, false, func(m *onnxpb.Model) {
			weight(m, "w").Name = new("another")
			node(m, "product").Input[1] = "another"
		}},
		{"", false, func(m *onnxpb.Model) { // none of this changes what is computed
			slices.Reverse(node(m, "if").Attribute)
			node(m, "product").Name = nil
			w := weight(m, "w")
			for i := range 16 {
				w.FloatData = append(w.FloatData, float32(pt.Wave(16).At(i)))
			}
			w.RawData = nil
		}},
	} {
		s := &c.Segments[slices.IndexFunc(c.Segments, func(s partition.Segment) bool { return s.Host == change.host })]
		path := c.Path(s.File)
		before, edited := onnxtest.Load(t, path), onnxtest.Load(t, path)
		change.edit(edited)
		onnxtest.Save(t, edited, path)
		mismatch, err := o.Compare(t.Context())
		require.NoError(t, err)
		difference := ""
		if mismatch != nil {
			difference = mismatch.Difference
		}
		assert.Contains(t, difference, change.want)
		assert.Equal(t, change.want == "", o.CheckAll(t.Context()) == nil, difference)
		onnxtest.Save(t, before, path)
	}
}

// rewriting is a pass that stores the weight "w" transposed, and divides by a constant of its own.
func rewriting(report, op string, divisor float64) onnxio.Pass {
	return onnxio.Pass{Name: "own", Run: func(e *onnxio.Editor) error {
		e.Describe("%s", report)
		nodes := e.Model().Nodes()
		w, _ := e.Weight("w")
		e.Replace(nodes[0], "Gemm", []string{"x", e.AddWeight("turned", w.Transpose(1, 0))}, onnxio.Attributes{"transB": int64(1)})
		e.Replace(nodes[1], op, []string{nodes[1].Inputs[0], e.AddFloats("divisor", []int64{8}, slices.Repeat([]float64{divisor}, 8))}, nil)
		return nil
	}}
}

func TestAChangeOfPassIsToldFromDamage(t *testing.T) {
	then := rewriting("rewrote", "Div", 2)
	idle := onnxio.Pass{Name: "own", Run: func(*onnxio.Editor) error { return nil }}
	failing := onnxio.Pass{Name: "own", Run: func(*onnxio.Editor) error { return errors.New("no such argument") }}
	flip := func(name string) func(*onnxpb.Model) {
		return func(m *onnxpb.Model) { weight(m, name).RawData[0] ^= 1 }
	}
	swapRows := func(m *onnxpb.Model) {
		w := weight(m, "turned")
		w.RawData = slices.Concat(w.RawData[32:64], w.RawData[:32], w.RawData[64:])
	}
	for name, c := range map[string]struct {
		now      onnxio.Pass
		edit     func(*onnxpb.Model)
		outdated bool
		mismatch string
	}{
		"the same":                         {now: then},
		"another report":                   {now: rewriting("said otherwise", "Div", 2)},
		"another node":                     {now: rewriting("rewrote", "Mul", 0.5), outdated: true},
		"another constant":                 {now: rewriting("rewrote", "Div", 2.0001), outdated: true},
		"it declines":                      {now: idle, outdated: true},
		"it fails":                         {now: failing, outdated: true},
		"a weight of the pass is damaged":  {now: then, edit: flip("turned"), mismatch: "turned"},
		"two of its rows are swapped":      {now: then, edit: swapRows, mismatch: "turned"},
		"and the pass has changed":         {now: rewriting("other", "Mul", 0.5), edit: flip("turned"), mismatch: "turned"},
		"a weight of the model is damaged": {now: idle, edit: flip("bias"), mismatch: "bias"},
		"a node that no pass touches":      {now: then, edit: func(m *onnxpb.Model) { node(m, "last").OpType = new("Sub") }, mismatch: "last"},
	} {
		b := onnxtest.New(17)
		product := b.Op("MatMul", b.Input("x", dtype.Float32, 1, 8), pt.Weight(b, "w", 8, 8))
		b.Output(b.Op("Add", b.Op("Mul", product, b.Float(0.5)), pt.Weight(b, "bias", 8), onnxtest.Name("last")))
		cut := pt.Split(t, b, partition.Options{Segments: 1, Passes: []onnxio.Pass{then}})
		if c.edit != nil {
			path := cut.Path(cut.Segments[0].File)
			edited := onnxtest.Load(t, path)
			c.edit(edited)
			onnxtest.Save(t, edited, path)
		}
		o, err := original.Open(t.Context(), cut.Folder, original.Options{Passes: []onnxio.Pass{c.now}})
		require.NoError(t, err, name)
		mismatch, err := o.Compare(t.Context())
		o.Close()
		require.NoError(t, err, name)
		if c.mismatch == "" {
			assert.Nil(t, mismatch, name)
			assert.Equal(t, c.outdated, len(o.Outdated) > 0, name)
		} else if assert.NotNil(t, mismatch, name) {
			assert.Contains(t, mismatch.Difference, c.mismatch, name)
		}
	}
}
