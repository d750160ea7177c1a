package onnxio_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

func open(t *testing.T, path string) *onnxio.Model {
	t.Helper()
	m, err := onnxio.Open(path, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

// residual is x -stem-> early -branch-> middle -scale-> late, and then y = early + late.
func residual(t *testing.T) *onnxio.Model {
	b := onnxtest.New(17)
	b.Op("Sin", b.Input("x", dtype.Float32, 4), onnxtest.Name("stem"), onnxtest.Results{"early"})
	b.Op("Cos", "early", onnxtest.Name("branch"), onnxtest.Results{"middle"})
	b.Op("Mul", "middle", b.Weight(4), onnxtest.Name("scale"), onnxtest.Results{"late"})
	b.Output(b.Op("Add", "early", "late", onnxtest.Name("join"), onnxtest.Results{"y"}))
	return open(t, b.Save(t))
}

func names(tensors []onnxio.Tensor) (names []string) {
	for _, t := range tensors {
		names = append(names, t.Name)
	}
	return names
}

func TestExtract(t *testing.T) {
	type list = []string
	m := residual(t)
	for _, c := range []struct {
		ends            onnxio.Ends
		inputs, outputs list
		nodes           int
	}{
		{onnxio.Ends{}, list{"x"}, list{"y"}, 4},
		{onnxio.Ends{Outputs: list{"middle", "early"}}, list{"x"}, list{"middle", "early"}, 2},
		{onnxio.Ends{Inputs: list{"middle", "early"}}, list{"middle", "early"}, list{"y"}, 2},
		{onnxio.Ends{StartNodes: list{"branch"}, EndNodes: list{"scale"}}, list{"early"}, list{"late"}, 2},
		{onnxio.Ends{StartNodes: list{"branch", "join"}}, list{"early"}, list{"y"}, 3},
		{onnxio.Ends{StartNodes: list{"join"}}, list{"early", "late"}, list{"y"}, 1},
		{onnxio.Ends{StartNodes: list{"x"}, EndNodes: list{"y"}}, list{"x"}, list{"y"}, 4},
		{onnxio.Ends{Inputs: list{"branch"}, Outputs: list{"scale"}}, list{"early"}, list{"late"}, 2},
		{onnxio.Ends{EndNodes: list{"late"}}, list{"x"}, list{"late"}, 3},
	} {
		part, err := m.Extract(c.ends)
		require.NoError(t, err, c.ends)
		path := filepath.Join(t.TempDir(), "new folder", "part.onnx")
		require.NoError(t, part.WriteFile(t.Context(), path, nil))
		written := open(t, path)
		assert.Equal(t, []any{c.inputs, c.outputs, c.nodes}, []any{names(written.Inputs()), names(written.Outputs()), len(written.Nodes())}, c.ends)
		assert.Equal(t, part.Inputs(), written.Inputs())
	}
}

func TestExtractSaysWhatIsWrong(t *testing.T) {
	type list = []string
	m := residual(t)
	for want, ends := range map[string]onnxio.Ends{
		`named "midle"; the nearest tensor names are "middle"`: {Outputs: list{"midle"}},
		`named "brnch"; the nearest node names are "branch"`:   {EndNodes: list{"brnch"}},
		`misses 1 tensor crossing it: "early"`:                 {Inputs: list{"middle"}},
		`do not depend on "late"`:                              {Inputs: list{"late"}, Outputs: list{"middle"}},
		"no node lies between":                                 {Inputs: list{"late"}, Outputs: list{"late"}},
	} {
		_, err := m.Extract(ends)
		assert.ErrorContains(t, err, want)
	}
	var open *onnxio.OpenCutError
	_, err := m.Extract(onnxio.Ends{StartNodes: list{"scale"}})
	require.ErrorAs(t, err, &open)
	assert.Equal(t, list{"early"}, open.Missing)
}

func TestExtractTakesTheStaticPartOfAModelWhoseSizesDependOnData(t *testing.T) {
	b := onnxtest.New(17)
	scores := b.Op("Sin", b.Input("x", dtype.Float32, 4))
	b.Output(b.Op("Unique", scores))
	m := open(t, b.Save(t))
	require.ErrorAs(t, m.CheckSizes(), new(*onnxio.UnknownSizeError))
	assert.Equal(t, onnxio.Tensor{Name: m.Outputs()[0].Name, DType: "float32", Bytes: -1}, m.Outputs()[0])

	part, err := m.Extract(onnxio.Ends{Outputs: []string{scores}})
	require.NoError(t, err)
	assert.Equal(t, []int64{4}, part.Outputs()[0].Shape)
}

func TestWriteFileReplacesOnlyWhenToldAndNeverTheModel(t *testing.T) {
	m, path := residual(t), filepath.Join(t.TempDir(), "part.onnx")
	part, err := m.Extract(onnxio.Ends{})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte("mine"), 0o644))
	assert.ErrorIs(t, part.WriteFile(t.Context(), path, nil), fs.ErrExist)

	var done, total int64
	force := &onnxio.WriteOptions{Force: true, Progress: func(d, all int64) { done, total = d, all }}
	require.NoError(t, part.WriteFile(t.Context(), path, force))
	stat, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, []int64{stat.Size(), stat.Size()}, []int64{done, total})
	assert.ErrorContains(t, part.WriteFile(t.Context(), m.Path(), force), "a file of the model itself")
	assert.ErrorContains(t, part.WriteFile(t.Context(), t.TempDir(), force), "not a regular file")
}

func TestOpenReturnsTypedErrors(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Sin", b.Input("x", dtype.Float32, "batch", 4)))
	path := b.Save(t)
	var unbound *onnxio.UnboundError
	_, err := onnxio.Open(path, nil)
	require.ErrorAs(t, err, &unbound)
	assert.Equal(t, []string{"batch"}, unbound.Dims)

	m, err := onnxio.Open(path, &onnxio.Options{Dims: map[string]int64{"batch": 2}})
	require.NoError(t, err)
	defer m.Close()
	larger, err := m.Bind(&onnxio.Options{Dims: map[string]int64{"batch": 3}})
	require.NoError(t, err)
	assert.Equal(t, []int64{32, 48}, []int64{m.Outputs()[0].Bytes, larger.Outputs()[0].Bytes})

	require.NoError(t, os.Truncate(path, 20))
	var format *onnxio.FormatError
	_, err = onnxio.Open(path, nil)
	require.ErrorAs(t, err, &format)
	assert.EqualValues(t, 2, format.Offset)
}
