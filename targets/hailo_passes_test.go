package targets_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/hailo"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// placement has H for each host segment and C for each of the chip's.
func placement(plan *partition.Plan) (letters string) {
	for _, s := range plan.Segments {
		if s.Host {
			letters += "H"
		} else {
			letters += "C"
		}
	}
	return letters
}

// chipOperators counts the nodes of the chip's segments by operator.
func chipOperators(plan *partition.Plan) map[string]int {
	counts := map[string]int{}
	for i, s := range plan.Segments {
		for _, node := range plan.Part(i).Nodes() {
			if !s.Host {
				counts[node.Op]++
			}
		}
	}
	return counts
}

func adaptedForHailo(t *testing.T, path string, dims map[string]int64) *partition.Plan {
	t.Helper()
	m, err := onnxio.Open(path, &onnxio.Options{Dims: dims})
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	plan, err := partition.Split(t.Context(), m, lookup(t, "hailo8").Options(partition.Options{Adapt: true}))
	require.NoError(t, err)
	return plan
}

func TestTheVideoViTIsFitForHailoOnceAdapted(t *testing.T) {
	plan := adaptedForHailo(t, onnxtest.Weightless(t, "vjepa2_vitl"), nil)
	require.Len(t, plan.Warnings, 1)
	assert.Regexp(t, "8,192 tokens.* 1,600.* 5.12 times smaller", plan.Warnings[0])
	require.Equal(t, "H"+strings.Repeat("C", 24), placement(plan))

	adapted, _ := model.PartOf(plan.Part(0))
	refusals := hailo.Refusals(adapted)
	for i := 1; i < len(plan.Segments); i++ {
		segment := plan.Segments[i]
		assert.Equal(t, "hailo", segment.Commands[0][0], "no input needs a format")
		assert.EqualValues(t, 1, segment.Inputs[0].Shape[0], "the frames are not taken for a batch")
		_, part := model.PartOf(plan.Part(i))
		for _, id := range part.Nodes {
			n := adapted.Node(id)
			assert.True(t, adapted.Roles[id] == model.Step || n.IsConstant(), "%s reads only constants", n)
			assert.Empty(t, refusals[id], n.String())
			for _, v := range slices.Concat(n.Reads, n.Outputs) {
				assert.True(t, v == ir.None || len(adapted.Info(v).Dims) <= 4, "%s is above rank 4", n)
			}
		}
	}
}

func TestHailoKeepsAStockViTAsItIs(t *testing.T) {
	plan := adaptedForHailo(t, onnxtest.Weightless(t, "vit_small"), nil)
	assert.Equal(t, "C", placement(plan))
	for _, pass := range plan.Passes {
		if pass.Name == "rank4-unusual" || pass.Name == "conv2d" {
			assert.Empty(t, pass.Changed, pass.Name)
		}
	}
}

func TestHailoLeavesLookupsAndMasksToOneHostSegment(t *testing.T) {
	for name, dims := range map[string]map[string]int64{
		"bert_small": {"batch": 1, "sequence": 16},
		"llm_small":  {"batch_size": 1, "sequence_length": 8, "past_sequence_length": 0},
	} {
		plan := adaptedForHailo(t, onnxtest.Weightless(t, name), dims)
		assert.Equal(t, "HC", placement(plan), name)
		assert.Empty(t, plan.Warnings, name)
		for _, input := range plan.Segments[1].Inputs {
			assert.Equal(t, "float32", input.DType, input.Name)
		}
	}
}

func TestHailoDividesOnlyAVeryWideMatMulAndJoinsItOnTheHost(t *testing.T) {
	for width, want := range map[int64]struct {
		placement string
		products  int
	}{30522: {"C", 1}, 51865: {"CH", 4}} {
		b := onnxtest.New(17)
		b.Output(b.Op("Softmax", b.Op("MatMul", b.Input("x", dtype.Float32, 1, 2, 4), b.Weight(4, width))))
		plan := adaptedForHailo(t, b.Save(t), nil)
		assert.Equal(t, want.placement, placement(plan))
		assert.Equal(t, want.products, chipOperators(plan)["MatMul"])
	}
}

func TestHailoLowersTheIRVersionForEachRelease(t *testing.T) {
	newest := onnxtest.Load(t, chain(22, "x", "y").Save(t))
	newest.IrVersion = new(int64(11))
	path := onnxtest.Save(t, newest, filepath.Join(t.TempDir(), "m.onnx"))
	for target, want := range map[string]int64{"hailo8l": 8, "hailo15h": 10} {
		plan := split(t, path, target, partition.Options{Adapt: true})
		assert.Empty(t, plan.Warnings)
		assert.Equal(t, want, onnxtest.Load(t, filepath.Join(write(t, plan), plan.Segments[0].File)).GetIrVersion())
	}
}
