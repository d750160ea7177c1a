// Package onnxtest makes models for tests: small ones from a builder, and real architectures from stored graphs.
package onnxtest

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

// Builder assembles a model. Values are known by their names, which it invents unless told.
type Builder struct {
	Model *onnxpb.Model
	Graph *onnxpb.Graph

	names  *int
	random *rand.Rand
}

// New starts a model of IR version 8 at a standard opset.
func New(opset int64) *Builder {
	graph := &onnxpb.Graph{Name: new("test")}
	opsets := []*onnxpb.Opset{{Domain: new(""), Version: &opset}}
	return &Builder{
		Model: &onnxpb.Model{IrVersion: new(int64(8)), Graph: graph, OpsetImport: opsets},
		Graph: graph, names: new(0), random: rand.New(rand.NewPCG(1, 2)),
	}
}

// Body starts a subgraph, whose invented names differ from b's. Pass its Graph to Attr.
func (b *Builder) Body() *Builder {
	return &Builder{Model: b.Model, Graph: &onnxpb.Graph{Name: new(b.fresh("body"))}, names: b.names, random: b.random}
}

// Import adds an opset.
func (b *Builder) Import(domain string, version int64) {
	b.Model.OpsetImport = append(b.Model.OpsetImport, &onnxpb.Opset{Domain: &domain, Version: &version})
}

func (b *Builder) fresh(prefix string) string {
	*b.names++
	return fmt.Sprint(prefix, *b.names)
}

// Declare describes a tensor. Each dimension is an int, an int64, a symbolic name, or nil for an anonymous one.
func Declare(name string, t dtype.Type, dims ...any) *onnxpb.ValueInfo {
	declared := onnxpb.StaticType(int32(t), make([]int64, len(dims)))
	for i, d := range dims {
		dim := &onnxpb.Dimension{}
		switch d := d.(type) {
		case int:
			dim.DimValue = new(int64(d))
		case int64:
			dim.DimValue = &d
		case string:
			dim.DimParam = &d
		}
		declared.TensorType.Shape.Dim[i] = dim
	}
	return &onnxpb.ValueInfo{Name: &name, Type: declared}
}

// Input adds an input, with dimensions as for Declare.
func (b *Builder) Input(name string, t dtype.Type, dims ...any) string {
	b.Graph.Input = append(b.Graph.Input, Declare(name, t, dims...))
	return name
}

// Output marks values as outputs, without declaring their types.
func (b *Builder) Output(names ...string) {
	for _, name := range names {
		b.Graph.Output = append(b.Graph.Output, &onnxpb.ValueInfo{Name: &name})
	}
}

// Initializer adds a weight, and names it if it has no name.
func (b *Builder) Initializer(t *onnxpb.Tensor) string {
	if t.Name == nil {
		t.Name = new(b.fresh("w"))
	}
	b.Graph.Initializer = append(b.Graph.Initializer, t)
	return t.GetName()
}

// Weight adds a float32 weight of seeded random values.
func (b *Builder) Weight(dims ...int64) string {
	count, _ := dtype.Elements(dims)
	values := make([]float32, count)
	for i := range values {
		values[i] = b.random.Float32() - 0.5
	}
	return b.Initializer(FloatTensor(dims, values...))
}

// Ints adds a one-dimensional int64 weight.
func (b *Builder) Ints(values ...int64) string {
	return b.Initializer(IntTensor([]int64{int64(len(values))}, values...))
}

// Int adds a scalar int64 weight.
func (b *Builder) Int(value int64) string { return b.Initializer(IntTensor(nil, value)) }

// Float adds a scalar float32 weight.
func (b *Builder) Float(value float32) string { return b.Initializer(FloatTensor(nil, value)) }

// IntTensor is an int64 tensor stored as raw bytes.
func IntTensor(dims []int64, values ...int64) *onnxpb.Tensor {
	return tensor(dtype.Int64, dims, values)
}

// FloatTensor is a float32 tensor stored as raw bytes.
func FloatTensor(dims []int64, values ...float32) *onnxpb.Tensor {
	return tensor(dtype.Float32, dims, values)
}

func tensor[N int64 | float32](t dtype.Type, dims []int64, values []N) *onnxpb.Tensor {
	raw, _ := binary.Append([]byte{}, binary.LittleEndian, values) // it takes any numbers of a fixed size
	return &onnxpb.Tensor{DataType: new(int32(t)), Dims: dims, RawData: raw}
}

// Arguments of Node and Op other than operands and attributes.
type (
	// Name names the node.
	Name string
	// Domain sets the node's domain.
	Domain string
	// Results names the node's outputs.
	Results []string
)

// Node adds a node. Each argument is an operand's name, an Attr, a Name, a Domain or Results.
func (b *Builder) Node(op string, args ...any) *onnxpb.Node {
	name := b.fresh(op + "_")
	n := &onnxpb.Node{OpType: &op, Name: &name, Output: []string{name + "_out"}}
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			n.Input = append(n.Input, arg)
		case *onnxpb.Attribute:
			n.Attribute = append(n.Attribute, arg)
		case Name:
			n.Name = new(string(arg))
		case Domain:
			n.Domain = new(string(arg))
		case Results:
			n.Output = arg
		default:
			panic(fmt.Sprintf("onnxtest: a node takes no %T", arg))
		}
	}
	b.Graph.Node = append(b.Graph.Node, n)
	return n
}

// Op adds a node as Node does, and returns its first output.
func (b *Builder) Op(op string, args ...any) string { return b.Node(op, args...).GetOutput()[0] }

// Attr makes an attribute of the type that its value suggests, which may also be an element type.
func Attr(name string, value any) *onnxpb.Attribute {
	if t, isType := value.(dtype.Type); isType {
		value = int64(t)
	}
	a, err := onnxpb.NewAttribute(name, value)
	if err != nil {
		panic(err)
	}
	return a
}

// Save writes the model into a new temporary folder and returns its path.
func (b *Builder) Save(t testing.TB) string {
	t.Helper()
	return Save(t, b.Model, filepath.Join(t.TempDir(), "model.onnx"))
}

// Save writes a model to path, which it returns.
func Save(t testing.TB, m *onnxpb.Model, path string) string {
	t.Helper()
	encoded, err := proto.Marshal(m)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, encoded, 0o644))
	return path
}

// Load decodes the whole model at path.
func Load(t testing.TB, path string) *onnxpb.Model {
	t.Helper()
	encoded, err := os.ReadFile(path)
	require.NoError(t, err)
	return decode(t, encoded)
}

func decode(t testing.TB, encoded []byte) *onnxpb.Model {
	t.Helper()
	m := new(onnxpb.Model)
	require.NoError(t, proto.Unmarshal(encoded, m))
	return m
}
