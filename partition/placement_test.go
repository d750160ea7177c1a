package partition

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

// sides spells a plan as "HCH" for host, chip, host.
func sides(plan *Plan) string {
	var letters []byte
	for _, s := range plan.Segments {
		letters = append(letters, map[bool]byte{true: 'H', false: 'C'}[s.Host])
	}
	return string(letters)
}

// plainVendor is a Target with no commands.
type plainVendor struct{}

func (plainVendor) Equip(*Plan) []File                     { return nil }
func (plainVendor) Warnings(*onnxio.Model, *Plan) []string { return nil }

func openDecoder(t *testing.T, tokens, past int64) *onnxio.Model {
	t.Helper()
	dims := map[string]int64{"batch_size": 1, "sequence_length": tokens, "past_sequence_length": past}
	return open(t, onnxtest.Weightless(t, "llm_small"), &onnxio.Options{Dims: dims})
}

func TestLookupsAndMasksShareOneHostSegment(t *testing.T) {
	m := openDecoder(t, 8, 4)
	for _, opts := range []Options{
		{HostOps: []string{"Gather"}},
		{HostOps: []string{"Gather"}, Cuts: Block},
		{HostNodes: []string{"embed_tokens"}, KeepTogether: []string{"^model.layers.3$"}},
	} {
		plan := mustSplit(t, m, opts)
		require.Equal(t, "HC", sides(plan), "%+v", opts)
		assert.Empty(t, plan.Segments[0].Blocks)
		assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7}, plan.Segments[1].Blocks)
		for _, input := range plan.Segments[1].Inputs {
			assert.Equal(t, "float32", input.DType, input.Name)
		}
	}
	plan := mustSplit(t, m, Options{HostOps: []string{"Gather"}, Segments: 3, Cuts: Block, Target: plainVendor{}})
	assert.Regexp(t, `^/model/layers.\d/Add_1$`, plan.Segments[1].Span.LastNode, "blocks end where they do without a host")
}

func TestAMaskOfFloatsJoinsTheHostButMakesNoHostSegment(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Op("Gather", b.Weight(10, 4), b.Input("ids", dtype.Int64, 3))
	mask := b.Op("Mul", b.Op("Sub", b.Float(1), b.Input("mask", dtype.Float32, 3)), b.Float(-1e9), onnxtest.Results{"bias"})
	scores := b.Op("Add", b.Op("MatMul", b.Op("Tanh", x), b.Op("Transpose", x)), mask)
	b.Output(b.Op("Erf", b.Op("MatMul", b.Op("Softmax", scores), x)))
	m := open(t, b.Save(t), nil)

	plan := mustSplit(t, m, Options{HostOps: []string{"Gather"}})
	require.Equal(t, "HC", sides(plan))
	assert.Contains(t, names(plan.Segments[0].Outputs), "bias")
	assert.Equal(t, "CH", sides(mustSplit(t, m, Options{HostOps: []string{"Erf"}})))
}

func TestAFusedUnitGoesWithItsHostNode(t *testing.T) {
	m := open(t, chain("Sin", "MatMul", "Add", "Cos").Save(t), nil)
	host := mustSplit(t, m, Options{HostOps: []string{"Add"}}).Segments[1]
	assert.Equal(t, &Span{Order: "file", FirstNode: "B", LastNode: "C"}, host.Span)
	assert.Equal(t, 1, mustSplit(t, m, Options{HostOps: []string{"Add"}, Cuts: Any}).Segments[1].Nodes)

	for _, level := range []Level{Block, Sublayer, Safe} {
		plan := mustSplit(t, openStored(t, "vit_small"), Options{HostNodes: []string{`blocks\.3/attn/Softmax`}, Cuts: level})
		require.Equal(t, "CHC", sides(plan))
		for _, s := range plan.Segments[:2] {
			assert.LessOrEqual(t, levels[s.Cut.Level], levels[level])
		}
	}
}

func TestParallelHostNodesShareASegment(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Op("Sin", b.Input("x", dtype.Float32, 4, 4))
	b.Output(b.Op("Add", b.Op("Cos", b.Op("Erf", x)), b.Op("Cos", b.Op("Erf", b.Op("Tan", x)))))
	assert.Equal(t, "CHC", sides(mustSplit(t, open(t, b.Save(t), nil), Options{HostOps: []string{"Erf"}})))
}

func TestNoChipSegmentOnlyMovesData(t *testing.T) {
	m := open(t, chain("Transpose", "Erf", "Transpose", "Erf", "Sin", "Transpose", "Erf", "Identity").Save(t), nil)
	plan := mustSplit(t, m, Options{HostOps: []string{"Erf"}})
	require.Equal(t, "HCH", sides(plan))
	assert.Equal(t, &Span{Order: "file", FirstNode: "E", LastNode: "F"}, plan.Segments[1].Span)
}

func TestTheHostTakesWhatItSizes(t *testing.T) {
	b := onnxtest.New(17)
	found := b.Op("Unique", b.Op("Sin", b.Input("x", dtype.Float32, 8)), onnxtest.Results{"found"})
	b.Output(b.Op("Cos", b.Op("ReduceMax", b.Op("Tanh", found))))
	m := open(t, b.Save(t), &onnxio.Options{Shapes: map[string][]int64{"found": {8}}})
	plan := mustSplit(t, m, Options{HostOps: []string{"Unique"}})
	require.Equal(t, "CHC", sides(plan))
	assert.Equal(t, 3, plan.Segments[1].Nodes)
	assert.ErrorContains(t, mustRefuse(t, m, Options{EndNodes: []string{"found"}}), "depends on data")
}

func TestOnlyTheHostHoldsStrings(t *testing.T) {
	b := onnxtest.New(17)
	words := b.Op("Cast", b.Op("Sin", b.Input("x", dtype.Float32, 4)), onnxtest.Attr("to", int64(dtype.String)))
	b.Output(b.Op("Identity", words))
	m := open(t, b.Save(t), nil)
	plan := mustSplit(t, m, Options{HostOps: []string{"Cast"}})
	require.Equal(t, "CH", sides(plan))
	assert.True(t, plan.Segments[1].Unsized)
	assert.Contains(t, plan.Warnings[0], "leave out")

	_, err := Split(t.Context(), m, Options{Segments: 1})
	assert.ErrorAs(t, err, new(*onnxio.UnknownSizeError))
	assert.ErrorContains(t, err, "Options.HostOps Cast")
}

func TestOnlyAVendorsCapSparesTheHost(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("MatMul", b.Op("Gather", b.Weight(1000, 16), b.Input("ids", dtype.Int64, 4)), b.Weight(16, 16)))
	m := open(t, b.Save(t), nil)
	opts := Options{MaxMemory: 16 * cost.KiB, HostOps: []string{"Gather"}}
	assert.Greater(t, mustRefuse(t, m, opts).SmallestCap, int64(64000))
	opts.Target = plainVendor{}
	assert.Equal(t, "HC", sides(mustSplit(t, m, opts)))
	opts.MaxMemory = 1
	assert.EqualValues(t, 4*(16*16+2*4*16), mustRefuse(t, m, opts).SmallestCap)
}

func TestDeviceOps(t *testing.T) {
	m := open(t, chain("Sin", "LeakyRelu", "Erf", "Sin").Save(t), nil)
	plan := mustSplit(t, m, Options{DeviceOps: []string{"SIN", "ai.onnx::leaky_relu", "Erff"}})
	assert.Equal(t, "CHC", sides(plan))
	assert.Equal(t, []string{"C"}, plan.Segments[1].EndNodes)
	assert.Contains(t, plan.Warnings[0], `may stand for "Erf"`)
}

// transposingVendor must be told the layout of a matrix with few rows.
type transposingVendor struct{ plainVendor }

func (transposingVendor) NeedsFormat(t Tensor) bool { return t.Shape[0] < t.Shape[1] }

func TestAmongEqualCutsOneThatNeedsNoFormatWins(t *testing.T) {
	for _, dims := range [][]any{{2, 8}, {8, 2}} {
		b := onnxtest.New(17)
		b.Output(b.Op("Cos", b.Op("Transpose", b.Op("Sin", b.Input("x", dtype.Float32, dims...)))))
		plan := mustSplit(t, open(t, b.Save(t), nil), Options{Segments: 2, Target: transposingVendor{}})
		assert.Equal(t, []int64{8, 2}, plan.Segments[0].Outputs[0].Shape)
	}
}

func TestSegmentsOfTheFirstReleaseCanBeKept(t *testing.T) {
	m := open(t, chain("Sin", "Cos", "MatMul", "Add", "Tan", "Exp").Save(t), nil)
	opts := Options{HostOps: []string{"Add"}, Cuts: Any}
	old := mustSplit(t, m, opts) // it parts the MatMul from its bias, as that release did at every level
	opts.Cuts = Auto
	opts.Segments = 4
	opts.Keep = slices.Clone(old.Segments[:2])
	plan := mustSplit(t, m, opts)
	assert.Equal(t, "CHCC", sides(plan))
	assert.Equal(t, opts.Keep, plan.Segments[:2])
}
