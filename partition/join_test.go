package partition

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

func folderOf(t *testing.T, path string, opts Options) *Folder {
	t.Helper()
	folder, err := mustSplit(t, open(t, path, nil), opts).WriteFolder(t.Context(), filepath.Join(t.TempDir(), "out"), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	return folder
}

func mustJoin(t *testing.T, folder *Folder, opts *JoinOptions) (*Joined, *onnxpb.Model) {
	t.Helper()
	joined, err := folder.Join(t.Context(), filepath.Join(t.TempDir(), "new", "whole.onnx"), opts)
	require.NoError(t, err)
	return joined, onnxtest.Load(t, joined.File)
}

// wiring has a line for each node.
func wiring(g *onnxpb.Graph) (lines []string) {
	for _, n := range g.GetNode() {
		lines = append(lines, fmt.Sprint(n.GetOpType(), n.GetInput(), n.GetOutput()))
	}
	return lines
}

func weightsOf(g *onnxpb.Graph) map[string][]byte {
	weights := map[string][]byte{}
	for _, w := range g.GetInitializer() {
		weights[w.GetName()] = w.GetRawData()
	}
	return weights
}

func TestJoinKeepsOnceWhatSplitCopied(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 32, 32)
	b.Input("unused", dtype.Int64, 3)
	tied, large := b.Weight(32, 32), onnxtest.FloatTensor([]int64{32, 32}, make([]float32, 1024)...)
	turned, constant := b.Op("Transpose", tied), b.Op("Constant", onnxtest.Attr("value", large))
	y := x
	for _, end := range []string{"a", "b", "c"} {
		y = b.Op("Add", b.Op("MatMul", b.Op("MatMul", y, tied), turned), constant, onnxtest.Results{end})
	}
	b.Output(y, x, "a")
	path := b.Save(t)
	folder := folderOf(t, path, Options{CutAt: []string{"a", "b"}})
	require.Len(t, folder.Plan().Segments, 3)

	joined, whole := mustJoin(t, folder, nil)
	original := onnxtest.Load(t, path).GetGraph()
	assert.ElementsMatch(t, wiring(original), wiring(whole.GetGraph()))
	assert.Equal(t, weightsOf(original), weightsOf(whole.GetGraph()))
	requireEnds(t, folder.Plan().Inputs, open(t, joined.File, nil).Inputs())
	requireEnds(t, folder.Plan().Outputs, open(t, joined.File, nil).Outputs())
}

func TestJoinUndoesSplitOfRandomGraphs(t *testing.T) {
	for seed := range uint64(20) {
		path := onnxtest.Random(seed, 30).Save(t)
		folder := folderOf(t, path, Options{Segments: 4, Cuts: Any})
		joined, whole := mustJoin(t, folder, nil)
		requireEnds(t, folder.Plan().Outputs, open(t, joined.File, nil).Outputs())
		assert.Subset(t, wiring(onnxtest.Load(t, path).GetGraph()), wiring(whole.GetGraph()), "seed %d", seed)
	}
}

// replaced writes a result of each segment of x -> a -> b, whose nodes build makes.
func replaced(t *testing.T, suffix string, build func(i int, b *onnxtest.Builder, in, out string)) *Folder {
	t.Helper()
	folder := folderOf(t, chain("Relu", "Tanh").Save(t), Options{Segments: 2})
	folder.Plan().Target = "qnn-htp"
	for i, s := range folder.Plan().Segments {
		b := onnxtest.New(17)
		build(i, b, b.Input(s.Inputs[0].Name, dtype.Float32, 4, 4), s.Outputs[0].Name)
		b.Graph.Output = append(b.Graph.Output, onnxtest.Declare(s.Outputs[0].Name, dtype.Float32, 4, 4))
		onnxtest.Save(t, b.Model, filepath.Join(folder.Dir(), s.Name+suffix))
	}
	return folder
}

func TestJoinKeepsApartWhatOnlySharesAName(t *testing.T) {
	folder := replaced(t, "_qdq.onnx", func(i int, b *onnxtest.Builder, in, out string) {
		scale := onnxtest.FloatTensor(nil, float32(i+2))
		scale.Name = new("scale")
		b.Op("Mul", in, b.Initializer(scale), onnxtest.Results{"scaled"})
		body := b.Body()
		body.Output(body.Op("Neg", "scaled", onnxtest.Results{"b"})) // the name of the model's output
		condition := b.Op("Cast", b.Int(1), onnxtest.Attr("to", int(dtype.Bool)))
		b.Op("If", condition, onnxtest.Attr("then_branch", body.Graph), onnxtest.Attr("else_branch", body.Graph), onnxtest.Results{out})
	})
	_, whole := mustJoin(t, folder, &JoinOptions{Quantized: true})
	g := whole.GetGraph()
	assert.Subset(t, wiring(g), []string{"Mul[x scale] [scaled]", "Mul[a scale_1] [scaled_1]"})
	assert.Equal(t, onnxtest.FloatTensor(nil, 3).GetRawData(), weightsOf(g)["scale_1"])
	lastBody := g.GetNode()[len(g.GetNode())-1].GetAttribute()[0].GetG()
	assert.Equal(t, []string{"Neg[scaled_1] [b_3]"}, wiring(lastBody))
}

func contexts(t *testing.T) *Folder {
	t.Helper()
	folder := replaced(t, "_ctx.onnx", func(i int, b *onnxtest.Builder, in, out string) {
		b.Import("com.microsoft", 1)
		b.Op("EPContext", b.Op("Neg", in, onnxtest.Results{"q"}), onnxtest.Domain("com.microsoft"), onnxtest.Results{out},
			onnxtest.Attr("embed_mode", 0), onnxtest.Attr("ep_cache_context", fmt.Sprint(i, ".bin")),
			onnxtest.Attr("max_size", 100*(i+1)), onnxtest.Attr("io_name_overrides", "q="+in+";"))
	})
	for _, name := range []string{"0.bin", "1.bin"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder.Dir(), name), []byte("graph of "+name), 0o666))
	}
	return folder
}

func TestJoinedContextsFindTheirBinariesAndTensors(t *testing.T) {
	joined, whole := mustJoin(t, contexts(t), &JoinOptions{Converted: true})
	for i := range 2 {
		n := ir.Node{Proto: whole.GetGraph().GetNode()[2*i+1]}
		assert.Equal(t, "q=x;q_1=a;", n.Text("io_name_overrides", ""), "the runtime may give one context another's tensor")
		assert.EqualValues(t, 200, n.Int("max_size", 0))
		assert.Equal(t, joined.Binaries[i], n.Text("ep_cache_context", ""))
		assert.Equal(t, fmt.Sprint("graph of ", i, ".bin"), snapshot(t, filepath.Dir(joined.File))[joined.Binaries[i]])
	}
}

func TestAJoinedContextGetsItsOwnCopyOfWhatTheCPUMakes(t *testing.T) {
	folder := replaced(t, "_ctx.onnx", func(i int, b *onnxtest.Builder, in, out string) {
		b.Import("com.microsoft", 1)
		if i == 1 {
			b.Op("EPContext", in, onnxtest.Domain("com.microsoft"), onnxtest.Results{out})
			return
		}
		scale := b.Initializer(onnxtest.FloatTensor(nil, 1))
		b.Op("DequantizeLinear", b.Op("QuantizeLinear", in, scale), scale, onnxtest.Results{out})
	})
	_, whole := mustJoin(t, folder, &JoinOptions{Converted: true})
	nodes := whole.GetGraph().GetNode()
	require.Len(t, nodes, 4)
	assert.Equal(t, []string{"Sum[a] [a_1]", "EPContext[a_1] [b]"}, wiring(whole.GetGraph())[2:])
	assert.Equal(t, "a_1=a;", (&ir.Node{Proto: nodes[3]}).Text("io_name_overrides", ""))
}

func TestJoinRefusesAndChangesNothing(t *testing.T) {
	converted := JoinOptions{Converted: true, WriteOptions: onnxio.WriteOptions{Force: true}}
	remove := func(name string) func(*Folder) error {
		return func(f *Folder) error { return os.Remove(filepath.Join(f.Dir(), name)) }
	}
	record := func(digest, outcome string) func(*Folder) error {
		return func(f *Folder) error {
			s := &f.Plan().Segments[0]
			s.Commands, s.Results = [][]string{{"tool"}}, []string{s.Name + "_ctx.onnx"}
			now, _ := stage.Digest(t.Context(), f.Dir(), s.File)
			_ = os.Mkdir(filepath.Join(f.Dir(), "logs"), 0o777)
			content := fmt.Appendf(nil, `{"segment": "sha256:%s", "runs": [{"command": ["tool"], "outcome": %q}]}`, now+digest, outcome)
			return os.WriteFile(filepath.Join(f.Dir(), stage.Record(s.Name)), content, 0o666)
		}
	}
	for _, c := range []struct {
		output  string
		opts    JoinOptions
		damage  func(*Folder) error
		message string
	}{
		{"w.onnx", converted, remove("model_01_ctx.onnx"), "run `onnxcut convert` first"},
		{"w.onnx", converted, remove("1.bin"), "run `onnxcut convert` again"},
		{"w.onnx", converted, record("0", "done"), "model_00: it has changed since it was converted"},
		{"w.onnx", converted, func(f *Folder) error {
			s := &f.Plan().Segments[0]
			s.Precision, s.Calibration = "w8a8", "0.bin"
			return record("", "done")(f)
		}, "model_00: its calibration set has changed"},
		{"w.onnx", converted, record("", "interrupted"), "model_00: its conversion is not finished"},
		{"w.onnx", converted, func(f *Folder) error { f.Plan().Segments[1].Runs = 2; return nil }, "segment model_01 is tiled"},
		{"w.onnx", converted, func(f *Folder) error { f.Plan().Target = "rknn"; return nil }, "needs a folder for a qnn-htp target"},
		{"w.onnx", JoinOptions{Quantized: true}, nil, "convert --precision"},
		{"w.onnx", JoinOptions{Quantized: true, Converted: true}, nil, "not both"},
		{"0.bin", JoinOptions{}, nil, fs.ErrExist.Error()},
		{"plan.json", converted, nil, "belongs to the folder"},
		{"model_01.onnx", converted, nil, "belongs to the folder"},
		{"model_01_qdq.onnx", converted, nil, "belongs to the folder"},
	} {
		folder := contexts(t)
		if c.damage != nil {
			require.NoError(t, c.damage(folder))
		}
		before := snapshot(t, folder.Dir())
		_, err := folder.Join(t.Context(), filepath.Join(folder.Dir(), c.output), &c.opts)
		require.ErrorContains(t, err, c.message)
		assert.Equal(t, before, snapshot(t, folder.Dir()), c.message)
	}
	folder := contexts(t)
	_, err := folder.Join(t.Context(), stage.Locate(folder.Dir(), folder.Plan().Model), &converted)
	require.ErrorContains(t, err, "is the original")
}

func TestJoinSparesTheDataOfTheOriginal(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("MatMul", b.Input("x", dtype.Float32, 32, 32), b.Weight(32, 32)))
	weight, dir := b.Graph.GetInitializer()[0], t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "m.onnx.data"), weight.GetRawData(), 0o666))
	weight.RawData, weight.DataLocation = nil, new(int32(1))
	weight.ExternalData = []*onnxpb.Entry{{Key: new("location"), Value: new("m.onnx.data")}}
	onnxtest.Save(t, b.Model, filepath.Join(dir, "renamed.onnx"))
	folder := folderOf(t, filepath.Join(dir, "renamed.onnx"), Options{Segments: 1})
	for _, name := range []string{"m.onnx", "m.onnx.data"} {
		_, err := folder.Join(t.Context(), filepath.Join(dir, name), &JoinOptions{WriteOptions: onnxio.WriteOptions{Force: true}})
		require.ErrorContains(t, err, "would replace its data")
	}
}
