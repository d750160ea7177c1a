package partition

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

// cutAt writes the segments of b and decodes them.
func cutAt(t *testing.T, b *onnxtest.Builder, tensors ...string) (*Plan, []*onnxpb.Model) {
	t.Helper()
	plan := mustSplit(t, open(t, b.Save(t), nil), Options{CutAt: tensors, Segments: len(tensors) + 1})
	dir := writeAndCheck(t, plan)
	var files []*onnxpb.Model
	for _, s := range plan.Segments {
		files = append(files, onnxtest.Load(t, filepath.Join(dir, s.File)))
	}
	return plan, files
}

func TestSkipGoesStraightToItsReader(t *testing.T) {
	b := chain("Sin", "Cos", "Tan")
	b.Output(b.Op("Add", "a", "c"))
	plan, _ := cutAt(t, b, "a", "b")
	assert.Equal(t, []string{"b"}, names(plan.Segments[1].Outputs))
	assert.Equal(t, []string{"a", "b"}, names(plan.Segments[2].Inputs))
	assert.EqualValues(t, 128, plan.Segments[1].Cut.Bytes)
}

func TestShapeOfAnEarlierTensorIsFolded(t *testing.T) {
	b := chain("Sin", "Cos")
	b.Graph.Output = nil
	b.Output(b.Op("Reshape", "b", b.Op("Shape", "x")), b.Op("Shape", "a", onnxtest.Name("S")))
	plan, _ := cutAt(t, b, "b")
	assert.Equal(t, []string{"b"}, names(plan.Segments[1].Inputs))
	assert.Contains(t, plan.Segments[1].EndNodes, "S")
}

func TestOldFilesKeepTheirVersionMetadataAndListedWeights(t *testing.T) {
	b := onnxtest.New(8)
	b.Model.IrVersion, b.Model.MetadataProps = new(int64(3)), []*onnxpb.Entry{{Key: new("labels"), Value: new("cat")}}
	weight := b.Weight(4)
	b.Input(weight, dtype.Float32, 4)
	a := b.Op("Sin", b.Input("x", dtype.Float32, 4))
	b.Output(b.Op("Reshape", b.Op("Add", a, weight), b.Op("Shape", "x")))
	plan, files := cutAt(t, b, a)
	assert.Equal(t, []string{a}, names(plan.Segments[1].Inputs))
	assert.Len(t, files[1].GetGraph().GetInput(), 3, "the activation, the weight and the folded shape")
	assert.EqualValues(t, 3, files[1].GetIrVersion())
	assert.Equal(t, "cat", files[1].GetMetadataProps()[0].GetValue())
}

func TestFunctionsGoWhereTheyCanBeReached(t *testing.T) {
	b := chain("Sin")
	b.Import("local", 1)
	for name, op := range map[string]string{"Outer": "Inner", "Inner": "Neg", "Spare": "Neg"} {
		body := b.Body()
		node := body.Node(op, "i", onnxtest.Results{"o"})
		if op == "Inner" {
			node.Domain = new("local")
		}
		b.Model.Functions = append(b.Model.Functions, &onnxpb.Function{
			Name: &name, Domain: new("local"), Input: []string{"i"}, Output: []string{"o"},
			Node: body.Graph.Node, OpsetImport: b.Model.OpsetImport,
		})
	}
	then, otherwise := b.Body(), b.Body()
	then.Output(then.Op("Outer", "a", onnxtest.Domain("local")))
	otherwise.Output(otherwise.Op("Neg", "x"))
	b.Output(b.Op("If", b.Input("c", dtype.Bool), onnxtest.Attr("then_branch", then.Graph), onnxtest.Attr("else_branch", otherwise.Graph)))
	plan, files := cutAt(t, b, "a")
	assert.Empty(t, files[0].GetFunctions())
	assert.Len(t, files[1].GetFunctions(), 2)
	assert.Equal(t, []string{"x", "c", "a"}, names(plan.Segments[1].Inputs))
}

func TestQuantisedModelsAreCutOnTheIntegerTensor(t *testing.T) {
	b := onnxtest.New(17)
	scale := b.Float(0.1)
	requantize := func(x string) (q, dq string) {
		q = b.Op("QuantizeLinear", x, scale)
		return q, b.Op("DequantizeLinear", q, scale)
	}
	q, shared := requantize(b.Op("Sin", b.Input("x", dtype.Float32, 8)))
	secondQ, second := requantize(b.Op("Cos", shared))
	b.Output(b.Op("Add", shared, second))
	plan, files := cutAt(t, b, shared, secondQ)
	assert.Equal(t, []string{q, secondQ}, names(plan.Segments[2].Inputs))
	for _, file := range files[1:] {
		assert.Equal(t, []string{shared}, file.GetGraph().GetNode()[0].GetOutput())
	}
	for _, s := range mustSplit(t, open(t, b.Save(t), nil), Options{Segments: 3}).Segments[:2] {
		assert.Equal(t, "uint8", s.Outputs[0].DType)
	}
}

func TestSparseAndTiedWeightsCountInEachSegment(t *testing.T) {
	b := onnxtest.New(17)
	values := onnxtest.FloatTensor([]int64{1}, 1)
	values.Name = new("sparse")
	b.Graph.SparseInitializer = []*onnxpb.SparseTensor{{Values: values, Indices: onnxtest.IntTensor([]int64{1}, 2), Dims: []int64{4}}}
	a := b.Op("Add", b.Input("x", dtype.Float32, 4), "sparse")
	b.Output(b.Op("Clip", b.Op("Mul", a, "sparse"), "", b.Float(1)))
	plan, files := cutAt(t, b, a)
	assert.Equal(t, []int64{16, 20}, []int64{plan.Segments[0].WeightBytes, plan.Segments[1].WeightBytes})
	assert.Len(t, files[1].GetGraph().GetSparseInitializer(), 1)
	assert.Empty(t, files[1].GetGraph().GetNode()[1].GetInput()[1], "an omitted operand keeps its place")
}

func TestNodesGetUniqueNames(t *testing.T) {
	b := chain("Sin", "Cos", "Tan", "Exp")
	for i, name := range []string{"same", "same", "", "Tan_2"} {
		b.Graph.Node[i].Name = &name
	}
	plan, files := cutAt(t, b, "a")
	var got []string
	for _, n := range files[1].GetGraph().GetNode() {
		got = append(got, n.GetName())
	}
	assert.Equal(t, []string{"same_1", "Tan_2_", "Tan_2"}, got)
	assert.Contains(t, plan.Warnings[0], "2 nodes with an empty or repeated name")
}

func TestOddOutputs(t *testing.T) {
	b := chain("Sin", "Cos")
	weight := b.Weight(2)
	b.Output("x", weight, b.Op("Neg", weight, onnxtest.Results{"negated"}), "b")
	b.Op("NonZero", "a") // dead, so its unknown size does not matter
	plan, _ := cutAt(t, b, "a")
	assert.Equal(t, []string{"b", weight, "negated"}, names(plan.Segments[1].Outputs))

	constant := onnxtest.New(17)
	constant.Output(constant.Op("Neg", constant.Weight(3)))
	cutAt(t, constant)
}

func TestRandomNumbersAreDrawnOnce(t *testing.T) {
	b := chain("Sin")
	noise := b.Op("RandomNormalLike", b.Weight(4, 4))
	noisy := b.Op("Add", "a", noise)
	b.Output(b.Op("Sub", noisy, noise))
	plan, _ := cutAt(t, b, noisy)
	assert.Contains(t, names(plan.Segments[1].Inputs), noise)
}

func TestSequencesNeverCross(t *testing.T) {
	b := chain("Sin")
	b.Graph.Output = nil
	pieces := b.Op("SplitToSequence", "a")
	b.Output(b.Op("Add", b.Op("SequenceAt", pieces, b.Int(0)), b.Op("SequenceAt", pieces, b.Int(1))))
	m := open(t, b.Save(t), nil)
	writeAndCheck(t, mustSplit(t, m, Options{Segments: 3, Cuts: Any}))
	assert.ErrorContains(t, mustRefuse(t, m, Options{Segments: 4, Cuts: Any}), "at most 3")
}

func TestSizesThatDependOnData(t *testing.T) {
	b := chain("Sin", "Cos")
	b.Graph.Output = []*onnxpb.ValueInfo{onnxtest.Declare("y", dtype.Float32, "found")}
	b.Op("Transpose", b.Op("Unique", "b", onnxtest.Name("N"), onnxtest.Results{"where"}), onnxtest.Results{"y"})
	path := b.Save(t)

	_, err := Split(t.Context(), open(t, path, nil), Options{Segments: 2})
	var unknown *onnxio.UnknownSizeError
	require.ErrorAs(t, err, &unknown)
	assert.Equal(t, []string{"N", "where"}, []string{unknown.Node, unknown.Tensor})
	assert.ErrorContains(t, err, "Options.Shapes where=")
	assert.ErrorContains(t, err, "onnxcut extract MODEL -o FILE --outputs b")

	bounded := open(t, path, &onnxio.Options{Shapes: map[string][]int64{"where": {16}}})
	assert.ErrorContains(t, mustRefuse(t, bounded, Options{Segments: 4, Cuts: Any}), "at most 3")
	plan, dir := mustSplit(t, bounded, Options{Segments: 3, Cuts: Any}), t.TempDir()
	require.NoError(t, plan.Write(t.Context(), dir, nil))
	assert.EqualValues(t, 64+64+64, plan.Segments[2].TotalActivationBytes)
	graph := onnxtest.Load(t, filepath.Join(dir, plan.Segments[2].File)).GetGraph()
	assert.Equal(t, "found", graph.GetOutput()[0].GetType().GetTensorType().GetShape().GetDim()[0].GetDimParam())
	assert.Empty(t, graph.GetValueInfo())
}

func TestOneErrorNamesEveryBoundOnce(t *testing.T) {
	withMasks := func(count int) string {
		b := chain("Sin", "Cos")
		for i := range count {
			b.Output(b.Op("Transpose", b.Op("Unique", "b", onnxtest.Results{fmt.Sprint("where", i)})))
		}
		_, err := Split(t.Context(), open(t, b.Save(t), nil), Options{Segments: 2})
		require.Error(t, err)
		return err.Error()
	}
	assert.NotContains(t, withMasks(1), "later sizes")
	assert.Regexp(t, `bound it with Options.Shapes where0=N .* too: Options.Shapes where1=N Options.Shapes where2=N$`, withMasks(3))
	assert.Regexp(t, `Options.Shapes where28=N Options.Shapes where29=N$`, withMasks(30))
}
