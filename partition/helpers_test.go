package partition

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

func open(t *testing.T, path string, opts *onnxio.Options) *onnxio.Model {
	t.Helper()
	m, err := onnxio.Open(path, opts)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func openStored(t *testing.T, name string) *onnxio.Model {
	t.Helper()
	return open(t, onnxtest.Weightless(t, name), &onnxio.Options{Dims: onnxtest.TrueShapes(t, name).Dims})
}

func mustSplit(t *testing.T, m *onnxio.Model, opts Options) *Plan {
	t.Helper()
	plan, err := Split(t.Context(), m, opts)
	require.NoError(t, err)
	return plan
}

func mustRefuse(t *testing.T, m *onnxio.Model, opts Options) *InfeasibleError {
	t.Helper()
	_, err := Split(t.Context(), m, opts)
	var infeasible *InfeasibleError
	require.ErrorAs(t, err, &infeasible)
	return infeasible
}

func largest(plan *Plan) (bytes int64) {
	for _, s := range plan.Segments {
		bytes = max(bytes, s.MemoryBytes)
	}
	return bytes
}

func names(tensors []Tensor) (names []string) {
	for _, t := range tensors {
		names = append(names, t.Name)
	}
	return names
}

// chain is x -> a -> b -> ..., through nodes named after their results in capitals.
func chain(ops ...string) *onnxtest.Builder {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 4, 4)
	for i, op := range ops {
		args := []any{x, onnxtest.Name(rune('A' + i)), onnxtest.Results{string(rune('a' + i))}}
		if op == "MatMul" || op == "Add" {
			args = append(args, b.Weight(4, 4))
		}
		x = b.Op(op, args...)
	}
	b.Output(x)
	return b
}

// writeAndCheck writes a plan and holds each file against it: the file is closed, has no unused input or weight, has
// the ends and the figures that the plan gives, and the wiring is complete.
func writeAndCheck(t *testing.T, plan *Plan) (dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "out")
	require.NoError(t, plan.Write(t.Context(), dir, nil))
	written, err := ReadPlan(dir)
	require.NoError(t, err)
	for _, s := range written.Segments {
		path := filepath.Join(dir, s.File)
		m := open(t, path, nil)
		require.Empty(t, m.Warnings(), "its value_info must agree with inference")
		require.Equal(t, []int64{s.WeightBytes, s.PeakActivationBytes, s.TotalActivationBytes},
			terms(asWritten(m)), "figures of %s", s.File)
		requireEnds(t, s.Inputs, m.Inputs())
		requireEnds(t, s.Outputs, m.Outputs())
		requireAllUsed(t, m)
		require.NoError(t, m.Close()) // Windows replaces no open file
	}
	return dir
}

// asWritten measures a file in the order of its nodes.
func asWritten(m *onnxio.Model) cost.Usage {
	return cost.Usage(meter.New(model.Of(m), 0).Part(model.Of(m).Whole()))
}

func terms(u cost.Usage) []int64 { return []int64{u.Weights, u.Peak, u.Total} }

func requireEnds(t *testing.T, planned []Tensor, actual []onnxio.Tensor) {
	t.Helper()
	require.Len(t, actual, len(planned))
	for i, want := range planned {
		require.Equal(t, []any{want.Name, want.DType, want.Shape}, []any{actual[i].Name, actual[i].DType, actual[i].Shape})
	}
}

func requireAllUsed(t *testing.T, m *onnxio.Model) {
	t.Helper()
	for _, v := range model.Of(m).Graph.Values {
		require.True(t, v.Origin == ir.Computed || len(v.Readers) > 0 || v.IsOutput, "%s is unused", v.Name)
	}
}

// snapshot is every file under dir, with its content.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		if name, _ := filepath.Rel(dir, path); err == nil && name != "." {
			content, _ := os.ReadFile(path)
			files[filepath.ToSlash(name)] = string(content)
		}
		return err
	}))
	return files
}
