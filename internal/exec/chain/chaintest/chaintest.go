// Package chaintest lays out folders of segments by hand, so that running them is tested apart from planning.
package chaintest

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// Part is a segment. The original is the nodes of all parts, and its inputs are the tensors that no part makes.
type Part struct {
	Runs    int
	Grid    []int
	Host    bool
	In, Out []partition.Tensor
	Nodes   func(b *onnxtest.Builder)
}

// Of describes a tensor.
func Of(t dtype.Type, name string, shape ...int64) partition.Tensor {
	return partition.Tensor{Name: name, DType: t.String(), Shape: append([]int64{}, shape...)}
}

// Float describes a float32 tensor.
func Float(name string, shape ...int64) partition.Tensor { return Of(dtype.Float32, name, shape...) }

// Along marks a tensor as sliced.
func Along(axis int, t partition.Tensor) partition.Tensor {
	t.Axis = &axis
	return t
}

// Unary is a part of one node.
func Unary(op string, in, out partition.Tensor, args ...any) Part {
	return Part{In: []partition.Tensor{in}, Out: []partition.Tensor{out}, Nodes: func(b *onnxtest.Builder) {
		b.Op(op, append([]any{in.Name, onnxtest.Results{out.Name}}, args...)...)
	}}
}

// Wave is a tensor whose elements all differ.
func Wave(shape ...int64) *tensor.Tensor {
	t := tensor.New(dtype.Float32, shape)
	for i := range t.Len() {
		t.Set(i, math.Sin(float64(i+1)))
	}
	return t
}

// Weight adds a Wave as a weight.
func Weight(b *onnxtest.Builder, name string, shape ...int64) string {
	return b.Initializer(&onnxpb.Tensor{Name: &name, DataType: new(int32(dtype.Float32)), Dims: shape, RawData: Wave(shape...).Data})
}

// Attention takes "x" to "y", both [1,4,16]. Its middle part runs twice, on slices of "q" and all of "k".
func Attention() []Part {
	x, k := Float("x", 1, 4, 16), Float("k", 1, 16, 4)
	return []Part{
		{In: []partition.Tensor{x}, Out: []partition.Tensor{Float("q", 1, 4, 16), k}, Nodes: func(b *onnxtest.Builder) {
			b.Op("MatMul", "x", Weight(b, "w", 16, 16), onnxtest.Results{"q"})
			b.Op("Transpose", "x", onnxtest.Attr("perm", []int64{0, 2, 1}), onnxtest.Results{"k"})
		}},
		{
			Runs: 2, In: []partition.Tensor{Along(1, Float("q", 1, 2, 16)), k}, Out: []partition.Tensor{Along(1, Float("p", 1, 2, 4))},
			Nodes: func(b *onnxtest.Builder) { b.Op("Softmax", b.Op("MatMul", "q", "k"), onnxtest.Results{"p"}) },
		},
		{In: []partition.Tensor{Float("p", 1, 4, 4), x}, Out: []partition.Tensor{Float("y", 1, 4, 16)}, Nodes: func(b *onnxtest.Builder) {
			b.Op("Add", b.Op("MatMul", "p", "x"), Weight(b, "bias", 16), onnxtest.Results{"y"})
		}},
	}
}

// Chain writes the parts as segments s0, s1 and so on, and the original, which has the given outputs.
func Chain(t testing.TB, parts []Part, outputs ...string) *chain.Chain {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "parts")
	original := onnxtest.New(17)
	plan := &partition.Plan{Format: 2, Model: "../model.onnx", Measure: "peak"}
	wholes := map[string]partition.Tensor{}
	for i, part := range parts {
		name := fmt.Sprint("s", i)
		s := partition.Segment{Name: name, File: name + ".onnx", Runs: part.Runs, Grid: part.Grid, Host: part.Host, Inputs: part.In, Outputs: part.Out}
		for k, listed := range slices.Concat(part.In, part.Out) {
			if _, known := wholes[listed.Name]; !known && k < len(part.In) {
				plan.Inputs = append(plan.Inputs, chain.Whole(&s, listed))
			}
			wholes[listed.Name] = chain.Whole(&s, listed)
		}
		b := original.Body() // so that the names it invents differ from those in other parts
		part.Nodes(b)
		original.Graph.Node = append(original.Graph.Node, b.Graph.GetNode()...)
		original.Graph.Initializer = append(original.Graph.Initializer, b.Graph.GetInitializer()...)
		b.Model = onnxpb.ShallowCopy(original.Model)
		b.Model.Graph = b.Graph
		save(t, b, part.In, part.Out, filepath.Join(dir, s.File))
		plan.Segments = append(plan.Segments, s)
	}
	plan.Outputs = lists.Map(outputs, func(name string) partition.Tensor { return wholes[name] })
	save(t, original, plan.Inputs, plan.Outputs, filepath.Join(dir, plan.Model))
	require.NoError(t, plan.Update(dir, nil))
	return Open(t, dir)
}

// Open reads a folder without locking it.
func Open(t testing.TB, dir string) *chain.Chain {
	t.Helper()
	folder, err := partition.ReadFolder(dir)
	require.NoError(t, err)
	c, err := chain.Open(folder)
	require.NoError(t, err)
	return c
}

// Split cuts a model, and opens the folder.
func Split(t testing.TB, b *onnxtest.Builder, options partition.Options) *chain.Chain {
	t.Helper()
	m, err := onnxio.Open(b.Save(t), nil)
	require.NoError(t, err)
	defer m.Close()
	plan, err := partition.Split(t.Context(), m, options)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, plan.Write(t.Context(), dir, nil))
	return Open(t, dir)
}

func save(t testing.TB, b *onnxtest.Builder, inputs, outputs []partition.Tensor, path string) {
	declare := func(tensors []partition.Tensor) (infos []*onnxpb.ValueInfo) {
		for _, listed := range tensors {
			info := &onnxpb.ValueInfo{Name: &listed.Name, Type: onnxpb.StaticType(int32(chain.Type(listed)), listed.Shape)}
			if listed.Bounded {
				info.Type.TensorType.Shape = nil
			}
			infos = append(infos, info)
		}
		return infos
	}
	b.Graph.Input, b.Graph.Output = declare(inputs), declare(outputs)
	onnxtest.Save(t, b.Model, path)
}

// Edit changes the model at path.
func Edit(t testing.TB, path string, edit func(*onnxpb.Graph)) {
	t.Helper()
	m := onnxtest.Load(t, path)
	edit(m.GetGraph())
	onnxtest.Save(t, m, path)
}

// Npy saves a tensor in a new .npy file and returns its path.
func Npy(t testing.TB, array *tensor.Tensor) string {
	t.Helper()
	var content bytes.Buffer
	w, err := npy.NewWriter(&content, array.Type, array.Shape)
	require.NoError(t, err)
	require.NoError(t, w.Append(array))
	path := filepath.Join(t.TempDir(), "array.npy")
	require.NoError(t, os.WriteFile(path, content.Bytes(), 0o644))
	return path
}

// Arrays reads a whole .npy or .npz file.
func Arrays(t testing.TB, path string) chain.Values {
	t.Helper()
	file, err := npy.Open(path)
	require.NoError(t, err)
	defer file.Close()
	values := chain.Values{}
	for _, key := range file.Keys {
		array, err := file.Array(key)
		require.NoError(t, err)
		values[key] = tensor.New(array.Type, array.Shape)
		require.NoError(t, array.Read(values[key], 0))
	}
	return values
}
