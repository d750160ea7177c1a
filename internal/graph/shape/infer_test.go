package shape

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

type (
	sizes  = map[string]int64
	shapes = map[string][]int64
)

func inferProgram(t *testing.T, program string, opts Options) (*ir.Graph, *Result) {
	t.Helper()
	g, r, err := infer(t, parseModel(program, 1), opts)
	require.NoError(t, err)
	return g, r
}

func TestBindingInputs(t *testing.T) {
	const two = "x = f32[batch,3]; y = f32[batch,?]; Concat x y axis=1"
	for _, test := range []struct {
		example
		opts Options
	}{
		{example{"Relu f32[batch,0]", "f32[4,0]"}, Options{Dims: sizes{"batch": 4}}},
		{example{two, "f32[2,8]"}, Options{Shapes: shapes{"y": {2, 5}}}},
		{example{"x = f32[*]; Relu x", "f32[2,5]"}, Options{Shapes: shapes{"x": {2, 5}}}},
		{example{"x = f32[None,None,-1]; Relu x", "f32[2,5,1]"}, Options{Shapes: shapes{"x": {2, 5, 1}}}},
		{example{"Relu f32[s,s+1,2*s,s//2,floor(s/2-1/2),ceiling(s/2),s%4]", "f32[7,8,14,3,3,4,3]"}, Options{Dims: sizes{"s": 7}}},
		{example{"Relu f32[s,s+1]", "f32[7,2]"}, Options{Dims: sizes{"s": 7, "s+1": 2}}},
		{example{"Relu f32[2*s]", "f32[14]"}, Options{Dims: sizes{"s": 7}}},
		{example{"declare y f32[n]; y = vendor.Op f32[2]", "f32[7]"}, Options{Dims: sizes{"n": 7}}},

		{example{two, "error: set them, with a number for each N: Options.Dims batch=N Options.Shapes y=NxN"}, Options{}},
		{example{two, "error: N: Options.Shapes y=2xN"}, Options{Dims: sizes{"batch": 2}}},
		{example{"x = f32[*]; Relu x", "error: Options.Shapes x=NxNx..."}, Options{}},
		{example{"Relu f32[s+1,s,a$b,batch-size]", "error: N: Options.Dims s=N Options.Dims 'a$b=N' Options.Dims batch-size=N"}, Options{}},
		{example{"Relu f32[s,s/2]", "error: N: Options.Dims s/2=N"}, Options{Dims: sizes{"s": 7}}},
		{example{two, `error: no dimension "bach"; its inputs have "batch"`}, Options{Dims: sizes{"bach": 2}}},
		{example{"Relu f32[2]", "error: leave out Options.Dims"}, Options{Dims: sizes{"batch": 2}}},
		{example{two, "error: negative size"}, Options{Dims: sizes{"batch": -2}}},
		{example{"image = f32[?]; Relu image", `error: nearest names are "image"`}, Options{Shapes: shapes{"imag": {2}}}},
		{example{two, `error: its inputs are "x", "y"`}, Options{Shapes: shapes{"pixel_values": {2}}}},
		{example{two, "error: the model fixes it as Nx3"}, Options{Shapes: shapes{"x": {2, 4}}}},
		{example{two, "error: the model fixes it as Nx3"}, Options{Shapes: shapes{"x": {2}}}},
		{example{two, "error: the size 4, but it is 2 elsewhere"}, Options{Shapes: shapes{"x": {2, 3}, "y": {4, 3}}}},
		{example{two, "error: the size 4, but it is 2 elsewhere"}, Options{Dims: sizes{"batch": 2}, Shapes: shapes{"y": {4, 3}}}},
		{example{"x = seq:f32[2]; Identity x", "error: not a tensor"}, Options{Shapes: shapes{"x": {2}}}},
		{example{"Relu f32[n,n]", "error: a size overflows"}, Options{Dims: sizes{"n": 1 << 32}}},
	} {
		test.check(t, test.opts)
	}
}

func TestUnboundErrorAndSymbols(t *testing.T) {
	file := parseModel("x = f32[b,past+1]; y = f32[?,past,b]; Add x y", 1)
	require.Equal(t, []string{"b", "past"}, Symbols(must(ir.Build(file))))
	_, _, err := infer(t, file, Options{})
	unbound, ok := errors.AsType[*UnboundError](err)
	require.True(t, ok)
	require.Equal(t, []string{"b", "past"}, unbound.Dims)
	require.Equal(t, []string{"y"}, unbound.Inputs)
}

func TestBounds(t *testing.T) {
	const found = "x = f32[9]; n = NonZero x; "
	for _, e := range []example{
		{found + "Transpose n", "~i64[5,1]"},
		{found + "Gather x n", "~f32[1,5]"},
		{found + "i = Transpose n; u = Gather x n; ScatterND x i u", "f32[9]"},
		{found + "ReduceSum n", "i64[1,1]"},
		{found + "Gather n 0", "~i64[5]"},
		{found + "Gather n 0 axis=1", "i64[1]"},
		{found + "ReduceMax n {0}", "~i64[1,5]"},
		{found + "r = Gather f32[9,4] n; s = Relu r; ReduceMean s {1} keepdims=0", "f32[1,4]"},
		{found + "t = Transpose n; MatMul n t", "i64[1,1]"},
		{found + "r = Reshape n {-1,1}; ReduceSum r {0}", "i64[1,1]"},
		{found + "Slice n {0} {3} {1}", "~i64[1,3]"},
		{found + "s = Shape n; z = ConstantOfShape s; ReduceSum z {0}", "~f32[1,5]"},
		{found + "Reshape n {5}", "i64[5]"},
		{found + "Shape n", "i64[2]"},
		{found + "s = Shape n; ConstantOfShape s value={1}", "~i64[1,5]"},
		{found + "s = Size n; r = Range 0 s 1; ReduceSum r keepdims=0", "i64[]"},
		{found + "s = Size n; Loop s _ f32[2] " + steadyBody, "f32[2] ~f32[5,2]"},
		{found + "s = Size n; Loop s _ f32[2] " + growingBody, "~f32[64] ~f32[5,1]"},
		{found + "s = Size n; c = Less s 9; If c then_branch" + rectified + "else_branch" + negated, "f32[9]"},
		{found + "s = Size n; c = Less s 9; If c then_branch" + doubled + "else_branch" + negated, "~f32[18]"},
		{found + "s = SplitToSequence n axis=1; SequenceLength s", "i64[]"},
		{found + "SequenceConstruct n n", "~i64<80>"},
		{found + "Add n i64[3]", "error: these sizes rest on the bounds given"},
		{"n = NonZero f32[3,3]", "error: makes it 2xN"},
		{"n = Relu f32[1,5]", "f32[1,5]"},
		{"n = Relu f32[1,6]", "error: it is always [1,6]"},
		{"n = f32[1,6]{0}; Relu n", "error: it is always [1,6]"},
		{"n = SequenceConstruct f32[1]", "error: not a tensor"},
		{"declare n i32[?,?]; n = vendor.Op f32[2]", "i32[1,5]"},
		{"If bool[]{1} then_branch=( -> n = NonZero f32[9]; return n ) else_branch=( -> m = Neg {1}; return m )", "~i64[1,5]"},
	} {
		e.check(t, Options{Shapes: shapes{"n": {1, 5}}})
	}
}

func TestDimBoundsOnlyADimensionThatNoInputHas(t *testing.T) {
	example{"declare y i64[1,hits]; y = NonZero f32[n]", "~i64[1,4]"}.check(t, Options{Dims: sizes{"n": 9, "hits": 4}})
	example{"declare y i64[1,n]; y = NonZero f32[n]", "~i64[1,9]"}.check(t, Options{Dims: sizes{"n": 9}})
}

func TestGapNamesItsFirstNodeAndValue(t *testing.T) {
	g, r := inferProgram(t, "a = Relu f32[3,3]; b = Unique a; Transpose b", Options{})
	b, _ := g.Lookup("b")
	require.Equal(t, &Gap{DependsOnData, 1, b, `it depends on the values in "a"`, "N", &g.Nodes[1]}, r.Values[b].Gap)
	require.Same(t, r.Values[b].Gap, r.Values[g.Outputs[0]].Gap)

	g, r = inferProgram(t, "function F ( a -> b = Unique a; c = Size b; return c ); x = Neg f32[3]; local.F x", Options{})
	require.Nil(t, r.Values[g.Outputs[0]].Gap)
	require.EqualValues(t, ir.None, r.Inner[1].Gap.Value)
	require.Equal(t, `it depends on the values in "a" (at the inner tensor "b")`, r.Inner[1].Gap.Detail)
	require.Equal(t, []Missing{{"b", 1, "N"}}, r.Missing)
}

func TestOnlyWhatIsCertainIsOffered(t *testing.T) {
	const rank = "; s = Shape x; Size s"
	for _, e := range []example{
		{"x = NonZero f32[4]" + rank, "i64[]{2}"},
		{"n = NonZero f32[4]; x = Squeeze n" + rank, "i64[]"},
		{"n = NonZero f32[2]; z = Reshape n {-1}; e = Shape z; o = ConstantOfShape e value={1}; x = ConstantOfShape o" + rank, "i64[]"},
		{"declare v f32[2,3]; v = vendor.Op f32[2]; x = Relu v; Shape x", "i64[2]"},
		{"function F ( a -> declare v f32[2]; v = vendor.Op a; s = Shape v; return s ); local.F f32[2]", "i64[1]"},
		{"declare x f32[2,7]; x = ms.GatedAdd f32[2,3]; Shape x", "i64[2]"},
		{"h = Cast {2048} to=f16; o = Cast {1} to=f16; x = Add h o; y = Sub x h; Cast y to=i64", "i64[1]"},
		{"h = Cast {1024} to=f16; o = Cast {1} to=f16; x = Add h o; y = Sub x h; Cast y to=i64", "i64[1]{1}"},
		{"h = Cast {2049} to=f16; i = Cast h to=i64; x = ConstantOfShape i; Shape x", "i64[1]"},
	} {
		e.check(t, Options{})
	}
	given := Options{Shapes: shapes{"x": {2, 3}}}
	example{"x = vendor.Op f32[2]" + rank, "i64[]"}.check(t, given)
	example{"x = Reshape f32[6] i64[2]" + rank, "i64[]{2}"}.check(t, given)
	example{"a = f32[2,3]; x = If bool[] then_branch=( -> r = Relu a; return r ) else_branch=( -> f = Reshape a {6}; return f )" + rank, "i64[]"}.check(t, given)
}

func TestAllMissingShapesAreListed(t *testing.T) {
	_, r := inferProgram(t, "declare known f32[2]; a,b = vendor.Op f32[2]; c = Relu a; d = vendor.Op c; known = vendor.Op d; "+
		"n = NonZero d; s = Shape n; e = Reshape d s; count = ReduceSum n keepdims=0; r = Range 0 count 1; u = Unique r", Options{})
	assert.Equal(t, []Missing{{"a", 0, ""}, {"b", 0, ""}, {"d", 2, ""}, {"r", 8, "N"}, {"u", 9, ""}}, r.Missing)
}

func TestSketches(t *testing.T) {
	for program, want := range map[string]string{
		"MatMul f32[batch,tokens,8] f32[8,4]":                                     "batch tokens 4",
		"Conv f32[batch,3,?,?] f32[8,3,7,7] strides=[32,32]":                      "batch 8 ? ?",
		"Slice f32[tokens,4] {0} {512} {0}":                                       "? 4",
		"Add f32[a,4] f32[b,4]":                                                   "a 4",
		"x = Concat f32[past,4] f32[new,4] axis=0; Relu x":                        "? 4",
		"a = Shape f32[m]; b = Shape f32[n]; s = Max a b; ConstantOfShape s":      "?",
		"r = Range 0 i64[] 1; Gather f32[1,8,4] r axis=2":                         "1 8 ?",
		"n = NonZero f32[3,3]; Transpose n":                                       "? 2",
		"x = Reshape f32[24] i64[3]; Relu x":                                      "? ? ?",
		"s = NonMaxSuppression f32[1,9,4] f32[1,2,9]; Gather s {2} axis=1":        "? 1",
		"Loop i64[] _ f32[2] body=( i c v -> w = Concat v v axis=0; return c w )": "?",
	} {
		m := must(ir.Build(parseModel(program, 1)))
		var axes []string
		for _, axis := range Sketches(m, Options{Read: readRaw, Symbolic: true}, m.Graph.Outputs)[m.Graph.Outputs[0]].Axes {
			if axis.Size == Open {
				axes = append(axes, cmp.Or(axis.Symbol, "?"))
			} else {
				axes = append(axes, fmt.Sprint(axis.Size))
			}
		}
		assert.Equal(t, want, strings.Join(axes, " "), program)
	}
}

func TestWarnings(t *testing.T) {
	_, r := inferProgram(t, "declare a f32[9]; declare b i32[2]; declare c f32[n]; declare gone f32[2]; "+
		"a = Relu f32[2]; b = Neg a; c = Abs b", Options{})
	require.Len(t, r.Warnings, 1)
	require.Contains(t, r.Warnings[0], `stale for 2 tensors ("a", "b")`)

	g, r := inferProgram(t, "y = vendor.Op f16[2]", Options{Shapes: shapes{"y": {4}}})
	require.Equal(t, "f16[4]", describeAll(r, g.Outputs))
	require.Len(t, r.Warnings, 1)
	require.Contains(t, r.Warnings[0], `no element type for "y"`)
}

func TestADilatedPoolWithSamePaddingIsOnlyAssumed(t *testing.T) {
	for _, pool := range []string{"MaxPool", "AveragePool", "LpPool"} {
		for attributes, differs := range map[string]bool{
			"kernel_shape=[3] dilations=[2] auto_pad=SAME_UPPER": true,
			"kernel_shape=[3] dilations=[2] auto_pad=SAME_LOWER": true,
			"kernel_shape=[1] dilations=[2] auto_pad=SAME_UPPER": false,
			"kernel_shape=[3] auto_pad=SAME_UPPER":               false,
			"kernel_shape=[3] dilations=[2] pads=[2,2]":          false,
		} {
			g, r := inferProgram(t, "y = "+pool+" f32[1,1,9] "+attributes+"; Relu y", Options{})
			assert.Equal(t, "f32[1,1,9]", describeAll(r, g.Outputs), attributes)
			assert.Equal(t, differs, r.Values[g.Outputs[0]].Assumed(), attributes)
			assert.Equal(t, differs, strings.Contains(strings.Join(r.Warnings, ""), "explicit pads"), attributes)
		}
	}
}

func TestInner(t *testing.T) {
	const chain = "( a -> w = f32[10]{1}; b = Add a w; c = Concat b b axis=0; d = ReduceSum c; return d )"
	const function = "function F ( a -> w = Constant value=f32[10]{1}; b = Add a w; c = Neg b; d = Neg c; return d ); "
	for program, want := range map[string]Inner{
		"Scan f32[7,10] num_scan_inputs=1 body=" + chain: {Weights: 40, Peak: 120, Total: 164},
		function + "local.F f32[10]":                     {Weights: 40, Peak: 80, Total: 120},

		function + "function G ( a -> b = local.F a; c = local.F b; return c ); local.G f32[10]": {Weights: 80, Peak: 160, Total: 320},

		"x = f32[2]; If bool[] then_branch" + doubled + "else_branch" + negated:    {Peak: 16, Total: 16},
		"x = f32[2]; If bool[]{1} then_branch" + negated + "else_branch" + invalid: {Weights: 8, Peak: 8, Total: 8},

		"Loop 1000 _ f32[2] " + steadyBody: {Peak: 25, Total: 34},
	} {
		_, r := inferProgram(t, program, Options{})
		assert.Equal(t, map[ir.NodeID]Inner{0: want}, r.Inner, program)
	}
}

func TestPackedAndSparseWeights(t *testing.T) {
	b := onnxtest.New(21)
	b.Graph.SparseInitializer = []*onnxpb.SparseTensor{{Values: onnxtest.FloatTensor([]int64{1}, 1), Dims: []int64{5, 5}}}
	b.Graph.SparseInitializer[0].Values.Name = new("sparse")
	b.Output(b.Op("Neg", "sparse"), b.Op("Identity", b.Input("packed", dtype.Int4, 5)))
	g, r, err := infer(t, b.Model, Options{})
	require.NoError(t, err)
	require.EqualValues(t, 100, r.Values[g.Outputs[0]].Bytes)
	require.EqualValues(t, 3, r.Values[g.Outputs[1]].Bytes)
}

func TestReadsOnlyWhatMatters(t *testing.T) {
	var read []string
	inferProgram(t, "w = f32[4]{1}; big = i64[70000]{1}; scales = f32{1}; axes = {0}; "+
		"a = Neg w; b = ReduceSum big axes; c = Neg scales; d = Neg c; Resize a _ d", Options{Read: func(t *onnxpb.Tensor) ([]byte, error) {
		read = append(read, t.GetName())
		return readRaw(t)
	}})
	require.ElementsMatch(t, []string{"scales", "axes"}, read)
}

func TestAbsentDataIsAGap(t *testing.T) {
	g, r := inferProgram(t, "s = Neg {-6}; Reshape f32[2,3] s", Options{Read: func(*onnxpb.Tensor) ([]byte, error) {
		return nil, errors.New("model.data is absent")
	}})
	gap := r.Values[g.Outputs[0]].Gap
	require.Equal(t, UnreadableValue, gap.Cause)
	require.Contains(t, gap.Detail, "model.data is absent")
}

func TestSizesMustAddUp(t *testing.T) {
	program := "x0 = u8[1000000000,1000000000]"
	for i := range 3 {
		program += fmt.Sprintf("; x%d = Identity x%d", i+1, i)
	}
	example{program, "error: a size overflows: at Identity node"}.check(t, Options{})
}

func TestWorkIsBounded(t *testing.T) {
	nested := "function F0 ( a -> b = Neg a; return b ); "
	for i := range 50 {
		nested += fmt.Sprintf("function F%d ( a -> b = local.F%d a; c = local.F%[2]d b; return c ); ", i+1, i)
	}
	for _, e := range []example{
		{nested + "local.F50 f32[2]", "untyped?unreadable"},
		{"Loop 1000000000000 _ f32[2] " + steadyBody, "f32[2] f32[1000000000000,2]"},
		{"Loop 1000000000000 _ f32[1] body=( i c v -> w = Concat v f32[1] axis=0; return c w )", "f32?data"},
		{"x = Tile {1} {1000000000000}; NonZero x", "i64?unreadable"},
		{"x = ConstantOfShape {1000000}; y = Sum " + strings.Repeat("x ", 1000) + "; NonZero y", "i64?unreadable"},
	} {
		e.check(t, Options{})
	}
}

func chain(length int, start func(*onnxtest.Builder) string) *onnxtest.Builder {
	b := onnxtest.New(17)
	x := start(b)
	for range length {
		x = b.Op("Neg", x)
	}
	b.Output(b.Op("Cast", x, onnxtest.Attr("to", dtype.Int64)))
	return b
}

func TestLongChainOfConstantsIsEvaluated(t *testing.T) {
	g, r, err := infer(t, chain(100_001, func(b *onnxtest.Builder) string { return b.Float(3) }).Model, Options{})
	require.NoError(t, err)
	require.Equal(t, "i64[]{-3}", describeAll(r, g.Outputs))
}

func BenchmarkInferMillionNodes(b *testing.B) {
	m := must(ir.Build(chain(1_000_000, func(b *onnxtest.Builder) string { return b.Input("x", dtype.Float32, 8, 8) }).Model))
	b.ReportAllocs()
	for b.Loop() {
		must(Infer(m, Options{}))
	}
}

func TestTheGapOfAContradictionNamesNoOption(t *testing.T) {
	g, r := inferProgram(t, "Pad f32[2] pads=[1]", Options{Symbolic: true})
	assert.Equal(t, `Pad node "Pad_1" on [2]: it needs two pads for each axis`, r.Values[g.Outputs[0]].Gap.Detail)
	assert.ErrorContains(t, r.Failures[0], "Options.Dims")
}
