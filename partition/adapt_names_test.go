package partition

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// spelledOut is a model with an Identity that Adapt removes, and a layer that the options divide.
func spelledOut(t *testing.T) (*onnxio.Model, Options) {
	t.Helper()
	m := open(t, chain("Tanh", "Identity", "MatMul", "Relu").Save(t), nil)
	return m, Options{Adapt: true, Passes: []onnxio.Pass{passes.DivideWeights(32)}}
}

func TestNamesMeanWhatTheyMeantBeforeThePasses(t *testing.T) {
	m, adapting := spelledOut(t)
	for name, change := range map[string]func(*Options){
		"operator": func(o *Options) { o.HostOps = []string{"MatMul"} },
		"pattern":  func(o *Options) { o.HostNodes = []string{"^C$"} },
		"list":     func(o *Options) { o.DeviceOps = []string{"Tanh", "Relu", "Concat"} },
	} {
		opts := adapting
		change(&opts)
		plan := mustSplit(t, m, opts)
		require.Len(t, plan.Segments, 3, name)
		assert.True(t, plan.Segments[1].Host, name)
		assert.Equal(t, []string{"c"}, names(plan.Segments[1].Outputs), name)
	}
	for name, change := range map[string]func(*Options){
		"a removed tensor": func(o *Options) { o.CutAt = []string{"b"} },
		"a removed node":   func(o *Options) { o.EndNodes = []string{"B"} },
		"a divided node":   func(o *Options) { o.StartNodes = []string{"C"} },
	} {
		opts := adapting
		change(&opts)
		assert.Equal(t, []string{"a"}, names(mustSplit(t, m, opts).Segments[0].Outputs), name)
	}
}

func TestCutsFromAPlanWhoseWeightsWereDividedTwice(t *testing.T) {
	m := open(t, chain("Tanh", "MatMul", "Relu").Save(t), nil)
	divided, err := m.Apply(passes.DivideWeights(32), passes.DivideWeights(16))
	require.NoError(t, err)
	first := mustSplit(t, divided, Options{Measure: cost.Weights, MaxMemory: 16})
	again := mustSplit(t, m, Options{Adapt: true, CutsFrom: first.Outlines()})
	require.Len(t, again.Segments, len(first.Segments))
	for i, s := range first.Segments {
		assert.Equal(t, names(s.Outputs), names(again.Segments[i].Outputs))
	}
}

func TestWithoutATargetHighRanksGoToTheHostOnlyIfThereIsRoom(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Tanh", b.Op("Relu", b.Input("x", dtype.Float32, 2, 2, 2, 2, 2))))
	m := open(t, b.Save(t), nil)
	assert.True(t, mustSplit(t, m, Options{Adapt: true, Segments: 3}).Segments[0].Host)
	assert.False(t, mustSplit(t, m, Options{Adapt: true, Segments: 2}).Segments[0].Host)
}

type anyTool struct{}

func (anyTool) Equip(*Plan) []File                     { return nil }
func (anyTool) Warnings(*onnxio.Model, *Plan) []string { return nil }

func TestARefusalSaysThatAllIsOnTheHost(t *testing.T) {
	m := open(t, chain("Tanh", "Tanh").Save(t), nil)
	refusal := mustRefuse(t, m, Options{Target: anyTool{}, HostOps: []string{"Tanh"}, Segments: 2})
	assert.ErrorContains(t, refusal, "Every node runs on the host")
	assert.NotContains(t, refusal.Error(), "0 B")
}

func TestAPipelineSlowerThanOneChipDrawsAWarning(t *testing.T) {
	m := open(t, chain("MatMul", "MatMul").Save(t), nil)
	opts := Options{Segments: 2, Balance: BalanceCompute, DeviceTOPS: []float64{1, 0.1}}
	assert.Contains(t, fmt.Sprint(mustSplit(t, m, opts).Warnings), "slower than one chip")
	opts.DeviceTOPS = []float64{1, 1}
	assert.Empty(t, mustSplit(t, m, opts).Warnings)
}

func TestErrorsAboutNamesStayTrueThroughThePasses(t *testing.T) {
	b := chain("Identity", "Tanh", "Relu")
	b.Op("Erf", "b", onnxtest.Results{"unused"})
	m := open(t, b.Save(t), nil)
	_, err := Split(t.Context(), m, Options{Adapt: true, CutAt: []string{"a"}})
	require.ErrorContains(t, err, `after the passes, Options.CutAt "a" is an input of the model`)
	_, err = Split(t.Context(), m, Options{Adapt: true, CutAt: []string{"unused"}})
	require.ErrorContains(t, err, "nothing to cut there")

	divided := open(t, chain("MatMul").Save(t), nil)
	_, err = Split(t.Context(), divided, Options{Passes: []onnxio.Pass{passes.DivideWeights(32)}, HostNodes: []string{"nope"}})
	require.ErrorContains(t, err, `named like "A"`)
}
