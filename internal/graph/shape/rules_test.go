package shape

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// example is a model and what is inferred of its outputs: f32[2,3], with {1,2} if Ints has the elements, ~f32[2,3] if
// Bounded, f32?data for a Gap and its cause, and f32<24> for a container and its bytes. After "error:" comes a part of
// the message. A first word such as Add|Sub makes one example of each operator.
type example struct{ program, want string }

var examples = map[string][]example{
	"elementwise": elementwiseExamples, "layout": layoutExamples, "index": indexExamples, "source": sourceExamples,
	"reduction": reductionExamples, "linear": linearExamples, "window": windowExamples, "image": imageExamples,
	"network": networkExamples, "signal": signalExamples, "sequence": sequenceExamples, "control": controlExamples,
	"function": functionExamples, "ml": mlExamples, "ort": ortExamples, "ort attention": ortAttentionExamples,
	"declared": declaredExamples, "recent": recentExamples, "overruled": overruledExamples, "self-bounded": selfBoundedExamples,
}

func expand(family string) (expanded []example) {
	for _, e := range examples[family] {
		first, rest, _ := strings.Cut(e.program, " ")
		for op := range strings.SplitSeq(first, "|") {
			expanded = append(expanded, example{op + " " + rest, e.want})
		}
	}
	return expanded
}

func allExamples() (all []example) {
	for _, family := range slices.Sorted(maps.Keys(examples)) {
		all = append(all, expand(family)...)
	}
	return all
}

func (e example) fails() bool { return strings.HasPrefix(e.want, "error:") }

func (e example) model() *onnxpb.Model {
	if e.fails() {
		return parseModel(e.program, 1)
	}
	return parseModel(e.program, len(strings.Fields(e.want)))
}

func readRaw(t *onnxpb.Tensor) ([]byte, error) { return t.GetRawData(), nil }

func infer(t testing.TB, file *onnxpb.Model, opts Options) (*ir.Graph, *Result, error) {
	t.Helper()
	m, err := ir.Build(file)
	require.NoError(t, err)
	if opts.Read == nil {
		opts.Read = readRaw
	}
	r, err := Infer(m, opts)
	return m.Graph, r, err
}

func (e example) check(t *testing.T, opts Options) {
	t.Helper()
	g, r, err := infer(t, e.model(), opts)
	if e.fails() {
		assert.ErrorContains(t, err, strings.TrimPrefix(e.want, "error: "), e.program)
	} else if assert.NoError(t, err, e.program) {
		assert.Equal(t, e.want, describeAll(r, g.Outputs), e.program)
	}
}

func shortName(t dtype.Type) string {
	for short, named := range shortTypes {
		if named == t {
			return short
		}
	}
	return t.String()
}

func commas[T any](list []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ",")
}

func describeAll(r *Result, ids []ir.ValueID) string {
	var described []string
	for _, id := range ids {
		described = append(described, describe(r, id))
	}
	return strings.Join(described, " ")
}

func describe(r *Result, id ir.ValueID) string {
	v := r.Values[id]
	name := shortName(v.DType)
	if v.Bounded {
		name = "~" + name
	}
	switch elements, evaluated := r.Ints(id); {
	case v.Gap != nil:
		return name + "?" + []string{"data", "operator", "unreadable", "unsized", "unbound"}[v.Gap.Cause]
	case v.Container:
		return fmt.Sprintf("%s<%d>", name, v.Bytes)
	case evaluated:
		return fmt.Sprintf("%s[%s]{%s}", name, commas(v.Dims), commas(elements))
	}
	return fmt.Sprintf("%s[%s]", name, commas(v.Dims))
}

func TestRules(t *testing.T) {
	for family := range examples {
		t.Run(family, func(t *testing.T) {
			for _, e := range expand(family) {
				e.check(t, Options{})
			}
		})
	}
}

func TestEveryOperatorHasAnExample(t *testing.T) {
	missing := maps.Clone(catalogue())
	for _, e := range allExamples() {
		for _, g := range must(ir.Build(e.model())).Graphs() {
			for _, n := range g.Nodes {
				delete(missing, n.OpName())
			}
		}
	}
	require.Empty(t, slices.Collect(maps.Keys(missing)))
}

// The runtime has no kernel for some operators and types, and refuses some inputs of all ones, so not all examples run.
func TestExamplesAgreeWithONNXRuntime(t *testing.T) {
	runtime, err := ort.Open(t.Context()) // not through orttest, which imports this package
	onnxtest.Need(t, "ONNX Runtime", err)
	defer runtime.Close()
	ran, runnable := 0, 0
	tooRecent := expand("recent")
	for _, e := range allExamples() {
		if e.fails() || strings.ContainsAny(e.want, "?<~") || slices.Contains(overruledExamples, e) || strings.Contains(e.program, "str[") {
			continue
		}
		if !slices.Contains(tooRecent, e) {
			runnable++
		}
		g, r, err := infer(t, e.model(), Options{})
		require.NoError(t, err)
		outputs, err := runOnOnes(t, runtime, e.model(), g, r)
		if err != nil {
			t.Logf("not run: %s: %v", e.program, err)
			continue
		}
		ran++
		for i, id := range g.Outputs {
			got := outputs[i].Tensor
			assert.Equal(t, got.Type, r.Values[id].DType, e.program)
			assert.Equal(t, commas(got.Shape), commas(r.Values[id].Dims), e.program)
			elements, _ := r.Ints(id)
			for j := range min(len(elements), got.Len()) {
				assert.Zero(t, got.At(j)-float64(elements[j]), e.program)
			}
		}
	}
	t.Logf("%d of %d examples ran", ran, runnable)
	require.Greater(t, ran, runnable*3/4)
}

func runOnOnes(t *testing.T, runtime *ort.Runtime, file *onnxpb.Model, g *ir.Graph, r *Result) ([]ort.Value, error) {
	var inputs, outputs []ort.Value
	for _, id := range g.Inputs {
		v := r.Values[id]
		if v.Container || v.Gap != nil || !IsEvaluable(v.DType) {
			return nil, fmt.Errorf("input %s cannot be fed", g.Values[id].Name)
		}
		ones := tensor.New(v.DType, v.Dims)
		for i := range ones.Len() {
			ones.Set(i, 1)
		}
		inputs = append(inputs, ort.Value{Name: g.Values[id].Name, Tensor: ones})
	}
	for _, id := range g.Outputs {
		outputs = append(outputs, ort.Value{Name: g.Values[id].Name})
	}
	session, err := runtime.Load(t.Context(), onnxtest.Save(t, file, t.TempDir()+"/model.onnx"), ort.Options{})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return outputs, session.Run(t.Context(), inputs, outputs)
}
