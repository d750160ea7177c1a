package orttest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Fake returns a runtime that needs no library. It knows a few operators, in their simplest forms: enough to test
// what is built on a runtime, on any machine.
func Fake(t testing.TB) *ort.Runtime {
	t.Helper()
	runtime, err := OpenFake(t.Context())
	require.NoError(t, err)
	t.Cleanup(runtime.Close)
	return runtime
}

// OpenFake is Fake in the form of ort.Open.
func OpenFake(ctx context.Context) (*ort.Runtime, error) { return ort.Using(ctx, fakeEngine{}) }

type fakeEngine struct{}

func (fakeEngine) Version() string { return "fake" }

// Load reads the weights at once, since the file may be removed before the model runs.
func (fakeEngine) Load(path string, _ ort.Options) (ort.Model, bool, error) {
	m, err := model.Read(path)
	if err != nil {
		return nil, false, err
	}
	defer m.File.Close()
	loaded := &fakeModel{graph: m.IR.Graph, weights: make([]*tensor.Tensor, len(m.IR.Graph.Values))}
	for v := range loaded.weights {
		stored := loaded.graph.Stored(ir.ValueID(v))
		if stored == nil {
			continue
		}
		data, err := m.File.Read(stored)
		if err != nil {
			return nil, false, err
		}
		loaded.weights[v] = &tensor.Tensor{Type: dtype.Type(stored.GetDataType()), Shape: stored.GetDims(), Data: data}
	}
	return loaded, false, nil
}

type fakeModel struct {
	graph   *ir.Graph
	weights []*tensor.Tensor // by value
}

func (m *fakeModel) Close() {}

func (m *fakeModel) Run(inputs []ort.Value, outputs []string, use func([]*tensor.Tensor)) error {
	values := slices.Clone(m.weights)
	for _, input := range inputs {
		v, _ := m.graph.Lookup(input.Name)
		values[v] = input.Tensor
	}
	for i := range m.graph.Nodes {
		n := &m.graph.Nodes[i]
		if n.IsConstant() {
			continue
		}
		result, err := compute(n, values)
		if err != nil {
			return err
		}
		values[n.Output(0)] = result
	}
	var results []*tensor.Tensor
	for _, name := range outputs {
		v, _ := m.graph.Lookup(name)
		results = append(results, values[v])
	}
	use(results)
	return nil
}

var unary = map[string]func(float64) float64{
	"Identity": func(x float64) float64 { return x }, "Neg": func(x float64) float64 { return -x },
	"Relu": func(x float64) float64 { return max(x, 0) }, "Tanh": math.Tanh, "Log": math.Log, "Floor": math.Floor,
	"RandomNormalLike": func(float64) float64 { return rand.NormFloat64() },
}

var binary = map[string]func(x, y float64) float64{
	"Add": func(x, y float64) float64 { return x + y },
	"Mul": func(x, y float64) float64 { return x * y },
	"Div": func(x, y float64) float64 { return x / y },
}

func compute(n *ir.Node, values []*tensor.Tensor) (*tensor.Tensor, error) {
	x := values[n.Input(0)]
	switch {
	case unary[n.Op] != nil:
		return fill(x.Type, x.Shape, func(i int) float64 { return unary[n.Op](x.At(i)) }), nil
	case binary[n.Op] != nil: // the second operand may lack the first axes
		y := values[n.Input(1)]
		return fill(x.Type, x.Shape, func(i int) float64 { return binary[n.Op](x.At(i), y.At(i%y.Len())) }), nil
	case n.Op == "MatMul":
		return matMul(x, values[n.Input(1)]), nil
	case n.Op == "Softmax":
		return softmax(x), nil
	case n.Op == "Transpose":
		return transpose(x, n.Attribute("perm").GetInts()), nil
	}
	return nil, fmt.Errorf("the fake runtime has no %s", n.Op)
}

func fill(t dtype.Type, shape []int64, element func(i int) float64) *tensor.Tensor {
	made := tensor.New(t, shape)
	for i := range made.Len() {
		made.Set(i, element(i))
	}
	return made
}

func lastLength(t *tensor.Tensor) int { return int(t.Shape[len(t.Shape)-1]) }

// matMul takes y for one matrix.
func matMul(x, y *tensor.Tensor) *tensor.Tensor {
	inner, columns := lastLength(x), lastLength(y)
	shape := slices.Clone(x.Shape)
	shape[len(shape)-1] = int64(columns)
	return fill(x.Type, shape, func(i int) float64 {
		sum := 0.0
		for k := range inner {
			sum += x.At(i/columns*inner+k) * y.At(k*columns+i%columns)
		}
		return sum
	})
}

func softmax(x *tensor.Tensor) *tensor.Tensor {
	length := lastLength(x)
	return fill(x.Type, x.Shape, func(i int) float64 {
		sum := 0.0
		for k := range length {
			sum += math.Exp(x.At(i/length*length+k) - x.At(i))
		}
		return 1 / sum
	})
}

func transpose(x *tensor.Tensor, perm []int64) *tensor.Tensor {
	var order []int
	var shape []int64
	for _, axis := range perm {
		order = append(order, int(axis))
		shape = append(shape, x.Shape[axis])
	}
	transposed := tensor.New(x.Type, shape)
	tensor.Transpose(transposed, x, order)
	return transposed
}
