package partition

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// adaptingTarget needs one pass, and refuses Tanh.
type adaptingTarget struct{}

func (adaptingTarget) Equip(*Plan) []File                     { return nil }
func (adaptingTarget) Warnings(*onnxio.Model, *Plan) []string { return nil }
func (adaptingTarget) Passes() []onnxio.Pass {
	lower := passes.LowerIR(7)
	lower.Preview = func(*onnxio.Model) string { return "lower the IR version from 8 to 7" }
	return []onnxio.Pass{passes.Simplify(), lower}
}

func (adaptingTarget) Refuses(_ *onnxio.Model, node onnxio.Node) string {
	return map[string]string{"Tanh": "it has no Tanh"}[node.Op]
}

func recordedPasses(plan *Plan) (recorded []string) {
	for _, pass := range plan.Passes {
		recorded = append(recorded, pass.Name)
	}
	return recorded
}

// wideHead has small layers, and then one whose weight is 256 KiB.
func wideHead(t *testing.T) *onnxio.Model {
	t.Helper()
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 64)
	for _, activation := range []string{"Relu", "Tanh", "Relu"} {
		x = b.Op(activation, b.Op("MatMul", x, b.Weight(64, 64)))
	}
	b.Output(b.Op("MatMul", x, b.Weight(64, 1024)))
	return open(t, b.Save(t), nil)
}

func TestATargetsPassesRunOnlyWhenAsked(t *testing.T) {
	m := wideHead(t)
	plain := mustSplit(t, m, Options{Target: adaptingTarget{}})
	assert.Empty(t, plain.Passes)
	assert.Len(t, plain.Segments, 1)
	assert.Contains(t, fmt.Sprint(plain.Warnings), "Options.Adapt would lower the IR version from 8 to 7")

	own := onnxio.Pass{Name: "own", Run: func(*onnxio.Editor) error { return nil }}
	adapted := mustSplit(t, m, Options{Target: adaptingTarget{}, Adapt: true, Passes: []onnxio.Pass{own, passes.FoldConstants()}})
	assert.Equal(t, []string{"fold-constants", "simplify", "lower-ir", "own"}, recordedPasses(adapted))
	assert.NotContains(t, fmt.Sprint(adapted.Warnings), "Options.Adapt")
	require.Len(t, adapted.Segments, 3)
	assert.True(t, adapted.Segments[1].Host)

	_, err := passes.Replay(m, adapted.Passes)
	var unknown *passes.UnknownError
	require.ErrorAs(t, err, &unknown)
	assert.Equal(t, "own", unknown.Name)
	replayed, err := passes.Replay(m, adapted.Passes, own)
	require.NoError(t, err)
	assert.EqualValues(t, 7, replayed.IRVersion())
	assert.Equal(t, adapted.Passes, mustSplit(t, replayed, adapted.Options).Passes, "no pass runs twice")
}

func TestAWeightIsDividedOnlyIfNothingElseFits(t *testing.T) {
	m := wideHead(t)
	assert.NotContains(t, recordedPasses(mustSplit(t, m, Options{Adapt: true, MaxMemory: 300 * cost.KiB})), "divide-weights")
	assert.Greater(t, mustRefuse(t, m, Options{MaxMemory: 100 * cost.KiB}).SmallestCap, 100*cost.KiB)
	for _, opts := range []Options{
		{MaxMemory: 100 * cost.KiB},
		{MaxMemory: 257 * cost.KiB}, // the weight fits, but not with its activations
		{MaxMemory: 100 * cost.KiB, Measure: cost.Weights},
		{MaxDeviceMemory: 30 * cost.KiB, DeviceBits: 8},
		{SegmentCaps: []int64{200 * cost.KiB, 200 * cost.KiB}},
	} {
		opts.Adapt = true
		assert.Contains(t, recordedPasses(mustSplit(t, m, opts)), "divide-weights", "%+v", opts)
	}
}

func TestTheSmallestCapCountsDividedWeightsExactly(t *testing.T) {
	m := wideHead(t)
	smallest := mustRefuse(t, m, Options{Adapt: true, MaxMemory: 1}).SmallestCap
	assert.Less(t, smallest, 17*cost.KiB)
	mustSplit(t, m, Options{Adapt: true, MaxMemory: smallest})
	assert.Equal(t, smallest, mustRefuse(t, m, Options{Adapt: true, MaxMemory: smallest - 1}).SmallestCap)
	asked, err := SmallestCap(t.Context(), m, Options{Adapt: true})
	require.NoError(t, err)
	assert.Equal(t, smallest, asked)
}

func TestAnAdaptedPlanIsTheSameWithoutTheWeights(t *testing.T) {
	for _, name := range onnxtest.Small {
		bound := &onnxio.Options{Dims: onnxtest.TrueShapes(t, name).Dims}
		with := mustSplit(t, open(t, onnxtest.Runnable(t, name), bound), Options{Adapt: true, Segments: 3})
		without := mustSplit(t, open(t, onnxtest.Weightless(t, name), bound), Options{Adapt: true, Segments: 3})
		assert.Equal(t, with.Passes, without.Passes, name)
		assert.Equal(t, with.Segments, without.Segments, name)
	}
}

func TestABlockThatIsAFunctionIsCutInsideOnceInlined(t *testing.T) {
	b := onnxtest.New(17)
	body := b.Body()
	result := body.Op("MatMul", body.Op("Relu", body.Op("MatMul", "a", "up")), "down")
	b.Import("local", 1)
	b.Model.Functions = append(b.Model.Functions, &onnxpb.Function{
		Name: new("Block"), Domain: new("local"), Input: []string{"a", "up", "down"}, Output: []string{result},
		Node: body.Graph.GetNode(), OpsetImport: b.Model.GetOpsetImport()[:1],
	})
	x := b.Input("x", dtype.Float32, 1, 64)
	for range 3 {
		x = b.Op("Block", x, b.Weight(64, 64), b.Weight(64, 64), onnxtest.Domain("local"))
	}
	b.Output(x)
	m, opts := open(t, b.Save(t), nil), Options{MaxMemory: 20 * cost.KiB}
	assert.NotEmpty(t, mustRefuse(t, m, opts).Nodes)
	opts.Passes = []onnxio.Pass{passes.InlineFunctions()}
	plan := mustSplit(t, m, opts)
	assert.Len(t, plan.Segments, 6)
	writeAndCheck(t, plan)
}
