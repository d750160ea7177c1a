package partition

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

var heads = []string{
	"/cls.2/cls.2.2/Conv", "/box.0/box.0.2/Conv", "/cls.0/cls.0.2/Conv", "/box.1/box.1.2/Conv", "/cls.1/cls.1.2/Conv", "/box.2/box.2.2/Conv",
}

func TestADetectorEndsAtItsHeads(t *testing.T) {
	m := open(t, onnxtest.Runnable(t, "yolo_small"), nil)
	named := mustSplit(t, m, Options{EndNodes: heads})
	require.Equal(t, "CH", sides(named))
	assert.Equal(t, heads, named.Segments[0].EndNodes, "in the order given")
	writeAndCheck(t, named)

	found := mustSplit(t, m, Options{HostTail: true})
	require.Equal(t, "CH", sides(found))
	assert.ElementsMatch(t, heads, found.Segments[0].EndNodes)
	assert.Equal(t, "CC", sides(mustSplit(t, m, Options{CutThrough: heads})))

	classifier := mustSplit(t, openStored(t, "vit_small"), Options{HostTail: true})
	assert.Equal(t, "C", sides(classifier))
	assert.Contains(t, classifier.Warnings[0], "no effect")
}

func TestASegmentsNamesGiveItBackBetweenTwoHostSegments(t *testing.T) {
	for _, name := range []string{"vit_small", "unet_small"} {
		m := openStored(t, name)
		middle := mustSplit(t, m, Options{Segments: 3}).Segments[1]
		plan := mustSplit(t, m, Options{StartNodes: middle.StartNodes, EndNodes: middle.EndNodes})
		require.Equal(t, "HCH", sides(plan))
		assert.Equal(t, middle.Span, plan.Segments[1].Span)
		assert.ElementsMatch(t, middle.Inputs, plan.Segments[1].Inputs)
		assert.Equal(t, middle.Outputs, plan.Segments[1].Outputs)
	}
	_, err := Split(t.Context(), open(t, chain("Sin", "Cos", "Tan").Save(t), nil), Options{StartNodes: []string{"C"}, EndNodes: []string{"A"}})
	assert.ErrorContains(t, err, "nothing lies between")
}

func TestOneCutLeavesOtherBranchesBehind(t *testing.T) {
	b := onnxtest.New(17)
	prompt := b.Op("Cos", b.Op("Sin", b.Input("points", dtype.Float32, 4, 4)))
	b.Output(b.Op("MatMul", prompt, b.Op("Tanh", b.Input("image", dtype.Float32, 4, 4), onnxtest.Results{"embedding"})))
	m := open(t, b.Save(t), nil)
	for want, opts := range map[string]Options{"CC": {CutThrough: []string{"embedding"}}, "CH": {EndNodes: []string{"embedding"}}} {
		plan := mustSplit(t, m, opts)
		require.Equal(t, want, sides(plan))
		assert.Equal(t, []string{"image"}, names(plan.Segments[0].Inputs))
	}
}

func TestModulesAndBlocksCanBeNamed(t *testing.T) {
	resnet := open(t, onnxtest.Weightless(t, "resnet50"), &onnxio.Options{Dims: map[string]int64{"height": 224, "width": 224}})
	for _, name := range []string{"layer2", "layer2.3", "block 6"} {
		for _, opts := range []Options{{CutAt: []string{name}}, {CutThrough: []string{name}}} {
			first := mustSplit(t, resnet, opts).Segments[0]
			assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6}, first.Blocks, name)
			assert.Equal(t, []int64{1, 512, 28, 28}, first.Outputs[0].Shape, name)
		}
	}
	for _, pattern := range []string{"^layer4$", "block 1[3-5]"} {
		assert.Equal(t, []int{13, 14, 15}, mustSplit(t, resnet, Options{HostNodes: []string{pattern}}).Segments[1].Blocks, pattern)
	}
	assert.ErrorContains(t, mustRefuse(t, resnet, Options{MaxMemory: 1, Cuts: Block, Measure: cost.Weights}), ` in "layer4.0.act3"`)

	_, err := Split(t.Context(), resnet, Options{CutAt: []string{"layer2.7"}})
	assert.ErrorAs(t, err, new(*onnxio.NameError))
	assert.ErrorContains(t, err, "the nearest modules are")
	_, err = Split(t.Context(), resnet, Options{CutAt: []string{"act3"}})
	assert.ErrorContains(t, err, "give the whole path")

	decoder := openDecoder(t, 4, 4)
	for _, name := range []string{"/model/layers.3/Add_1", "model.layers.3", "layers.3", "/model/layers.3", "/model/layers.3/"} {
		assert.Contains(t, mustSplit(t, decoder, Options{CutAt: []string{name}}).Segments[0].EndNodes, "/model/layers.3/Add_1", name)
	}
}

func TestCutsFromAnotherPlan(t *testing.T) {
	prefill := mustSplit(t, openDecoder(t, 48, 0), Options{Segments: 4, Measure: cost.Total, HostOps: []string{"Gather"}})
	decoder := openDecoder(t, 1, 1023)
	opts := Options{CutsFrom: prefill.Outlines()}
	decode := mustSplit(t, decoder, opts)
	require.Equal(t, sides(prefill), sides(decode))
	for i, s := range decode.Segments {
		assert.Equal(t, names(prefill.Segments[i].Outputs), names(s.Outputs))
	}

	opts.MaxMemory = largest(decode) - 1
	refusal := mustRefuse(t, decoder, opts)
	assert.Equal(t, largest(decode), refusal.SmallestCap)
	assert.Regexp(t, `they are segment \d of Options.CutsFrom`, refusal.Error())
	opts.Keep = []Segment{}
	assert.Greater(t, len(mustSplit(t, decoder, opts).Segments), 4, "a conversion may divide them")

	_, err := Split(t.Context(), open(t, chain("Sin", "Cos").Save(t), nil), Options{CutsFrom: prefill.Outlines()})
	assert.ErrorContains(t, err, "nothing like segment 0")
}

func TestCutsFromAnExportWithOtherNamesGoByBlocks(t *testing.T) {
	other := mustSplit(t, openStored(t, "vit_small"), Options{CutAt: []string{"block 2"}})
	plan := mustSplit(t, open(t, onnxtest.Deep(40).Save(t), nil), Options{CutsFrom: other.Outlines()})
	require.Len(t, plan.Segments, 2)
	assert.Equal(t, []int{0, 1, 2}, plan.Segments[0].Blocks)
}

func TestAVocoderIsToldWhatToExtract(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Op("Unique", b.Op("Abs", b.Input("x", dtype.Float32, 64)), onnxtest.Results{"frames"})
	x = b.Op("Unsqueeze", x, b.Ints(1), onnxtest.Results{"latent"})
	for range 4 {
		x = b.Op("MatMul", b.Op("MatMul", x, b.Weight(1, 64)), b.Weight(64, 1))
	}
	b.Output(x)
	saved := b.Save(t)
	t.Chdir(filepath.Dir(saved))
	require.NoError(t, os.Rename(saved, "-vocoder.onnx"))
	m := open(t, "-vocoder.onnx", &onnxio.Options{Shapes: map[string][]int64{"frames": {50}}})
	for _, opts := range []Options{{MaxMemory: 1024, Measure: cost.Weights}, {Segments: 4}, {CutAt: []string{"frames"}}} {
		refusal := mustRefuse(t, m, opts)
		assert.ErrorContains(t, refusal, "onnxcut extract ./-vocoder.onnx -o rest.onnx --shape frames=50 --inputs latent")
		assert.ErrorContains(t, refusal, "onnxcut split rest.onnx -o rest --shape latent=50x1")
	}
}

func TestABalancedPlanCanBeCutAgainIntoMoreSegmentsThanChips(t *testing.T) {
	m := open(t, chain("MatMul", "MatMul", "MatMul", "MatMul").Save(t), nil)
	opts := Options{Segments: 2, Balance: BalanceCompute, DeviceTOPS: []float64{2, 1}}
	opts.Keep = mustSplit(t, m, opts).Segments[1:]
	opts.Segments = 3
	assert.Len(t, mustSplit(t, m, opts).Segments, 3)
}
