package rewrite_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// The values of rewritten models are held against ONNX Runtime in package passes. These tests are about their form.

var attr = onnxtest.Attr

func apply(t *testing.T, b *onnxtest.Builder, runs ...func(*rewrite.Editor) error) *model.Model {
	t.Helper()
	m, err := model.Open(b.Save(t), nil, nil)
	require.NoError(t, err)
	file := m.File
	t.Cleanup(func() { _ = file.Close() })
	for _, run := range runs {
		m, err = rewrite.Apply(m, "test", nil, run)
		require.NoError(t, err)
	}
	return m
}

func operators(m *model.Model) (ops []string) {
	for _, n := range m.Graph.Nodes {
		ops = append(ops, n.Op)
	}
	return ops
}

func floatsOf(t *testing.T, m *model.Model, name string) []float64 {
	t.Helper()
	v, found := m.Graph.Lookup(name)
	require.True(t, found, name)
	values, ok := rewrite.Reader(m).Floats(v)
	require.True(t, ok, name)
	return values
}

func removeIdentities(e *rewrite.Editor) error {
	rewrite.RemoveIdentities(e)
	return nil
}

func inlineIfs(e *rewrite.Editor) error {
	_, err := rewrite.InlineDecidedIfs(e)
	return err
}

func inlineFunctions(e *rewrite.Editor) error {
	_, err := rewrite.InlineFunctions(e)
	return err
}

func absentWeight(b *onnxtest.Builder, dims ...int64) string {
	return b.Initializer(&onnxpb.Tensor{
		DataType: new(int32(dtype.Float32)), Dims: dims, DataLocation: new(onnxpb.LocationExternal),
		ExternalData: []*onnxpb.Entry{{Key: new("location"), Value: new("absent.data")}},
	})
}

func TestFoldingRoundsEachNodeAndStoresEqualResultsOnce(t *testing.T) {
	b := onnxtest.New(17)
	table := func() string { return b.Op("Sin", b.Op("Pow", b.Float(10000), b.Float(0.9))) }
	first := table()
	b.Output(b.Op("Add", b.Op("Mul", b.Input("x", dtype.Float32, 4), first), table()))
	m := apply(t, b, foldConstants)
	assert.Equal(t, []string{"Mul", "Add"}, operators(m))
	assert.Len(t, m.File.Model.GetGraph().GetInitializer(), 1)
	angle := float32(math.Pow(10000, float64(float32(0.9))))
	assert.Equal(t, []float64{float64(float32(math.Sin(float64(angle))))}, floatsOf(t, m, first))
}

func TestFoldingNeedsNoDataFileAndKeepsToItsLimit(t *testing.T) {
	b := onnxtest.New(17)
	small := b.Op("Exp", absentWeight(b, 4096))
	viewed := b.Op("Transpose", absentWeight(b, 4096, 4096))
	large := b.Op("Neg", absentWeight(b, 4096, 4096))
	b.Output(b.Op("MatMul", b.Op("MatMul", b.Op("Add", b.Input("x", dtype.Float32, 1, 4096), small), viewed), large))
	m := apply(t, b, foldConstants)
	assert.Equal(t, []string{"Neg", "Add", "MatMul", "MatMul"}, operators(m))
	require.ErrorContains(t, m.File.CheckData(), "absent.data")
}

func TestFoldingLeavesWhatIsNotCertain(t *testing.T) {
	half := func(b *onnxtest.Builder, x float64) string {
		return b.Initializer(rewrite.FloatTensor(dtype.Float16, nil, []float64{x}))
	}
	for kept, build := range map[string]func(*onnxtest.Builder) string{
		"RandomUniformLike": func(b *onnxtest.Builder) string { return b.Op("RandomUniformLike", b.Float(1)) },
		"Mystery":           func(b *onnxtest.Builder) string { return b.Op("Mystery", b.Float(1), onnxtest.Domain("acme")) },
		"Div":               func(b *onnxtest.Builder) string { return b.Op("Div", b.Int(1), b.Int(0)) },
		"DequantizeLinear": func(b *onnxtest.Builder) string {
			return b.Op("DequantizeLinear", b.Op("QuantizeLinear", b.Float(1), b.Float(0.5)), b.Float(0.5))
		},
		"Mul": func(b *onnxtest.Builder) string {
			return b.Op("Cast", b.Op("Mul", half(b, 0.1), half(b, 30)), attr("to", dtype.Int64))
		},
	} {
		b := onnxtest.New(17)
		b.Output(build(b), b.Op("Relu", b.Input("x", dtype.Float32, 1)))
		assert.Equal(t, kept, operators(apply(t, b, foldConstants))[0])
	}
}

func TestOnlyCastsThatChangeNothingAreRemoved(t *testing.T) {
	for through, want := range map[dtype.Type][]string{
		dtype.Float32: {"Relu"}, dtype.Float64: {"Relu"}, dtype.Float16: {"Relu", "Cast", "Cast"}, dtype.Int64: {"Relu", "Cast", "Cast"},
	} {
		b := onnxtest.New(17)
		x := b.Op("Identity", b.Op("Relu", b.Input("x", dtype.Float32, 4)))
		b.Output(b.Op("Cast", b.Op("Cast", x, attr("to", through)), attr("to", dtype.Float32), onnxtest.Results{"y"}))
		assert.Equal(t, want, operators(apply(t, b, removeIdentities)), through)
	}
}

func TestAnIdentityStaysBetweenTwoEnds(t *testing.T) {
	b := onnxtest.New(17)
	y := b.Op("Relu", b.Input("x", dtype.Float32, 4))
	b.Output(b.Op("Identity", y), b.Op("Identity", y), b.Op("Identity", "x"))
	m := apply(t, b, removeIdentities, removeIdentities)
	assert.Equal(t, []string{"Relu", "Identity", "Identity"}, operators(m))
	assert.Empty(t, m.Passes[1].Changed)
}

func TestChainsShrinkToWhatTheyDo(t *testing.T) {
	type link struct {
		op   string
		list []int64
	}
	reshape := func(dims ...int64) link { return link{"Reshape", dims} }
	transpose := func(perm ...int64) link { return link{"Transpose", perm} }
	for _, c := range []struct {
		chain []link
		want  []string
	}{
		{[]link{transpose(1, 2, 0), transpose(2, 0, 1)}, nil},
		{[]link{reshape(24), reshape(4, 6)}, []string{"Reshape"}},
		{[]link{reshape(2, 12), transpose(1, 0), reshape(3, 4, 2)}, []string{"Transpose"}},
		{[]link{reshape(1, 24), transpose(1, 0)}, []string{"Reshape"}},
		{[]link{reshape(24), reshape(6, 4), transpose(1, 0)}, []string{"Reshape", "Transpose"}},
		{[]link{transpose(2, 1, 0), reshape(3, 8), transpose(1, 0)}, []string{"Transpose", "Reshape", "Transpose"}},
	} {
		b := onnxtest.New(17)
		x := b.Input("x", dtype.Float32, 2, 3, 4)
		for _, l := range c.chain {
			if l.op == "Reshape" {
				x = b.Op(l.op, x, b.Ints(l.list...))
			} else {
				x = b.Op(l.op, x, attr("perm", l.list))
			}
		}
		b.Output(b.Op("Relu", x))
		assert.Equal(t, append(c.want, "Relu"), operators(apply(t, b, rewrite.Simplify)), c.chain)
	}
}

func TestSimplifyDropsEmptyUnusedAndRepeatedButNotRandomNodes(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Op("Concat", b.Input("past", dtype.Float32, 0, 4), b.Input("x", dtype.Float32, 1, 4), attr("axis", 0))
	b.Op("Exp", x)
	b.Output(b.Op("Sum", b.Op("Relu", x), b.Op("Relu", "x"), b.Op("RandomNormalLike", x), b.Op("RandomNormalLike", x)))
	m := apply(t, b, rewrite.Simplify)
	assert.Equal(t, []string{"Relu", "RandomNormalLike", "RandomNormalLike", "Sum"}, operators(m))
	assert.Len(t, m.Graph.Inputs, 2)
}

// ifOn gives Sin or Cos of x. Both branches call their result alike, as exporters' do.
func ifOn(b *onnxtest.Builder, condition, x string) string {
	branch := func(op string) *onnxpb.Graph {
		body := b.Body()
		body.Output(body.Op("Neg", body.Op(op, x, onnxtest.Results{"inner"})))
		return body.Graph
	}
	return b.Op("If", condition, attr("then_branch", branch("Sin")), attr("else_branch", branch("Cos")))
}

func TestASetInputDecidesItsIfsAndNoOthers(t *testing.T) {
	b := onnxtest.New(17)
	set, free := b.Input("set", dtype.Bool, 1), b.Input("free", dtype.Bool, 1)
	b.Output(ifOn(b, free, b.Op("Identity", ifOn(b, set, ifOn(b, set, b.Input("x", dtype.Float32, 4))))))
	m := apply(t, b, func(e *rewrite.Editor) error { return rewrite.SetInputs(e, map[string]string{"set": "False"}) },
		inlineIfs, removeIdentities)
	assert.Equal(t, []string{"Cos", "Neg", "Cos", "Neg", "If"}, operators(m))
	assert.Len(t, m.Graph.Inputs, 2)
	_, hoisted := m.Graph.Lookup("inner")
	assert.False(t, hoisted, "the If that stays defines it too")
}

func TestSetInputsSaysWhatAValueMustBe(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Cast", b.Input("n", dtype.Uint8, 3), attr("to", dtype.Float32)))
	m := apply(t, b)
	set := func(value string) (*model.Model, error) {
		return rewrite.Apply(m, "test", nil, func(e *rewrite.Editor) error { return rewrite.SetInputs(e, map[string]string{"n": value}) })
	}
	for value, want := range map[string][]float64{"7": {7, 7, 7}, "[1, 2, 255]": {1, 2, 255}} {
		fixed, err := set(value)
		require.NoError(t, err)
		assert.Equal(t, want, floatsOf(t, fixed, "n"))
	}
	for value, message := range map[string]string{"256": "whole number", "1.5": "whole number", "1,2": "all 3", "": "all 3"} {
		_, err := set(value)
		require.ErrorContains(t, err, message)
	}
}

func function(b *onnxtest.Builder, name string, opset int64, body func(*onnxtest.Builder) string) *onnxpb.Function {
	inner := b.Body()
	f := &onnxpb.Function{Name: &name, Domain: new("local"), Input: []string{"x"}, Output: []string{body(inner)}}
	f.Node = inner.Graph.GetNode()
	f.OpsetImport = []*onnxpb.Opset{{Domain: new(""), Version: &opset}, {Domain: new("local"), Version: new(int64(1))}}
	b.Model.Functions = append(b.Model.Functions, f)
	return f
}

func TestInliningPassesAttributesDownAndEntersBodies(t *testing.T) {
	b, local := onnxtest.New(17), onnxtest.Domain("local")
	b.Import("local", 1)
	reference := func(name, to string) *onnxpb.Attribute {
		return &onnxpb.Attribute{Name: &name, RefAttrName: &to, Type: new(onnxpb.AttributeFloat)}
	}
	inner := function(b, "Inner", 17, func(f *onnxtest.Builder) string { return f.Op("LeakyRelu", "x", reference("alpha", "slope")) })
	inner.AttributeProto = []*onnxpb.Attribute{attr("slope", 0.25)}
	function(b, "Outer", 17, func(f *onnxtest.Builder) string { return f.Op("Inner", "x", reference("slope", "s"), local) })
	x := b.Op("Outer", b.Op("Outer", b.Input("x", dtype.Float32, 4), attr("s", 0.5), local), local)
	body := b.Body()
	body.Output(body.Op("Outer", x, local))
	b.Output(b.Op("If", b.Input("c", dtype.Bool), attr("then_branch", body.Graph), attr("else_branch", body.Graph)))

	m := apply(t, b, inlineFunctions)
	require.Equal(t, []string{"LeakyRelu", "LeakyRelu", "If"}, operators(m))
	assert.InDelta(t, 0.5, m.Node(0).Attribute("alpha").GetF(), 0)
	assert.InDelta(t, 0.25, m.Node(1).Attribute("alpha").GetF(), 0)
	assert.Equal(t, "LeakyRelu", m.Node(2).Bodies[0].Graph.Nodes[0].Op)
	assert.Empty(t, m.IR.Functions)
	assert.Equal(t, map[string]int64{"": 17}, m.IR.Opsets)
}

func TestAFunctionWhoseOperatorWouldChangeStays(t *testing.T) {
	b := onnxtest.New(17)
	function(b, "Old", 11, func(f *onnxtest.Builder) string { return f.Op("Softmax", "x") })
	b.Output(b.Op("Old", b.Input("x", dtype.Float32, 2, 3, 4), onnxtest.Domain("local")))
	m := apply(t, b, inlineFunctions)
	assert.Equal(t, []string{"Old"}, operators(m))
	assert.Contains(t, m.Passes[0].Declined, "one opset")
}

func TestTheOpsetIsLoweredAsFarAsEveryNodeAllows(t *testing.T) {
	for want, node := range map[int64]func(b *onnxtest.Builder) string{
		11: func(b *onnxtest.Builder) string { return b.Op("ReduceMean", b.Op("Gelu", "x"), b.Ints(1)) },
		13: func(b *onnxtest.Builder) string { return b.Op("Softmax", "x", attr("axis", 1)) },
		14: func(b *onnxtest.Builder) string { return b.Op("Relu", b.Op("Cast", "x", attr("to", dtype.Int32))) },
		18: func(b *onnxtest.Builder) string { return b.Op("ReduceMax", "x", attr("noop_with_empty_axes", 1)) },
		19: func(b *onnxtest.Builder) string {
			return b.Op("Pad", "x", b.Ints(0, 0, 1, 0, 0, 1), attr("mode", "wrap"))
		},
		21: func(b *onnxtest.Builder) string { return b.Op("Cast", "x", attr("to", dtype.Float8E5M2)) },
	} {
		b := onnxtest.New(21)
		b.Input("x", dtype.Float32, 2, 3, 4)
		b.Output(node(b))
		m := apply(t, b, func(e *rewrite.Editor) error {
			rewrite.LowerOpset(e, 11)
			return nil
		})
		assert.Equal(t, want, m.Opset())
		if want == 11 {
			assert.Equal(t, []string{"Div", "Erf", "Add", "Mul", "Mul", "ReduceMean"}, operators(m))
			assert.Equal(t, []int64{1}, m.Node(5).Attribute("axes").GetInts())
		}
	}
}

func TestTheIRVersionIsLoweredAsFarAsTheTypesAllow(t *testing.T) {
	for to, want := range map[dtype.Type]int64{dtype.Float16: 8, dtype.Float8E5M2: 9, dtype.Int4: 10, dtype.Float4E2M1: 11} {
		b := onnxtest.New(23)
		b.Model.IrVersion = new(int64(11))
		b.Output(b.Op("Cast", b.Input("x", dtype.Float32, 2), attr("to", to)))
		m := apply(t, b, func(e *rewrite.Editor) error {
			rewrite.LowerIR(e, 8)
			return nil
		})
		assert.Equal(t, want, m.File.Model.GetIrVersion(), to)
	}
}

func TestNewWeightsAreListedAsInputsBeforeIR4(t *testing.T) {
	b := onnxtest.New(9)
	b.Model.IrVersion = new(int64(3))
	w := b.Input(b.Weight(4), dtype.Float32, 4)
	folded := b.Op("Neg", w)
	b.Output(b.Op("Add", b.Input("x", dtype.Float32, 4), folded))
	inputs := apply(t, b, foldConstants).File.Model.GetGraph().GetInput()
	require.Len(t, inputs, 2)
	assert.Equal(t, []string{"x", folded}, []string{inputs[0].GetName(), inputs[1].GetName()})
}
