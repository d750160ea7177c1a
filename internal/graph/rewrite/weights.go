package rewrite

import (
	"cmp"
	"crypto/sha256"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/text"
)

// MaxConstant is the size in bytes of the largest tensor that a pass holds in memory.
const MaxConstant = 16 << 20

// IntTensor makes a nameless tensor of an integer type, or of bools.
func IntTensor(t dtype.Type, dims, values []int64) *onnxpb.Tensor {
	return (&shape.Array{DType: t, Dims: dims, Elements: values}).Tensor()
}

// FloatTensor makes a nameless tensor of a float type of 16 bits or more, to which it rounds the values.
func FloatTensor(t dtype.Type, dims []int64, values []float64) *onnxpb.Tensor {
	return shape.FloatArray(t, dims, values).Tensor()
}

// Stored returns the tensor of an initializer or of a Constant node, without loading it. It fails for a sparse one.
func (e *Editor) Stored(v ir.ValueID) (*onnxpb.Tensor, bool) {
	t := e.model.Graph.Stored(v)
	if n := e.model.Graph.Producer(v); n != nil && n.IsConstant() {
		for _, a := range n.Proto.GetAttribute() {
			t = cmp.Or(t, constantIn(a))
		}
	}
	return t, t != nil
}

// constantIn is the dense tensor that an attribute of a Constant gives, or nil.
func constantIn(a *onnxpb.Attribute) *onnxpb.Tensor {
	switch a.GetName() {
	case "value":
		return a.GetT()
	case "value_int":
		return IntTensor(dtype.Int64, nil, []int64{a.GetI()})
	case "value_ints":
		return IntTensor(dtype.Int64, []int64{int64(len(a.Ints))}, a.Ints)
	case "value_float":
		return &onnxpb.Tensor{DataType: new(int32(dtype.Float32)), FloatData: []float32{a.GetF()}}
	case "value_floats":
		return &onnxpb.Tensor{DataType: new(int32(dtype.Float32)), Dims: []int64{int64(len(a.Floats))}, FloatData: a.Floats}
	case "value_string":
		return &onnxpb.Tensor{DataType: new(int32(dtype.String)), StringData: [][]byte{a.GetS()}}
	case "value_strings":
		return &onnxpb.Tensor{DataType: new(int32(dtype.String)), Dims: []int64{int64(len(a.Strings))}, StringData: a.Strings}
	}
	return nil
}

// Source is the tensor that holds every number of v: the stored one, or the value of a ConstantOfShape. It is nil if
// there is none.
func (e *Editor) Source(v ir.ValueID) *onnxpb.Tensor {
	if n := e.model.Graph.Producer(v); n != nil && n.IsOp("ConstantOfShape") {
		return cmp.Or(n.Attribute("value").GetT(), FloatTensor(dtype.Float32, nil, []float64{0}))
	}
	t, _ := e.Stored(v)
	return t
}

// Load reads a tensor of at most MaxConstant bytes. It fails for nil, and if the data file is absent.
func (e *Editor) Load(t *onnxpb.Tensor) (*shape.Array, bool) {
	elementType := dtype.Type(t.GetDataType())
	if size, sized := elementType.Bytes(t.GetDims()); t == nil || !sized || size > MaxConstant {
		return nil, false
	}
	raw, err := e.file.Read(t)
	if err != nil {
		return nil, false
	}
	array, err := shape.DecodeArray(elementType, t.GetDims(), raw)
	return array, err == nil
}

// Ints returns the elements of an integer or bool constant. The caller must not change them.
func (e *Editor) Ints(v ir.ValueID) ([]int64, bool) {
	if v == ir.None || e.model.Info(v).DType.IsFloat() {
		return nil, false
	}
	if values, known := e.model.Shapes.Ints(v); known {
		return values, true
	}
	stored, _ := e.Stored(v)
	array, ok := e.Load(stored)
	if !ok {
		return nil, false
	}
	return array.Elements, true
}

// Floats returns the elements of a stored constant of any type. A plan may be made without the data file, so let no
// decision rest on the values of learned weights.
func (e *Editor) Floats(v ir.ValueID) ([]float64, bool) {
	stored, _ := e.Stored(v)
	array, ok := e.Load(stored)
	if !ok {
		return nil, false
	}
	return array.Floats(), true
}

// File is that of the next model. It makes the views of weights.
func (e *Editor) File() *onnxfile.File { return e.file }

// constantKey is equal for tensors with the same type, shape and bytes.
type constantKey struct {
	elementType int32
	dims        string
	sum         [sha256.Size]byte
}

func keyOf(t *onnxpb.Tensor, raw []byte) constantKey {
	return constantKey{t.GetDataType(), text.Shape(t.GetDims()), sha256.Sum256(raw)}
}

// AddWeight stores t as an initializer under a fresh name, which it returns. Equal ones in memory are stored once.
func (e *Editor) AddWeight(hint string, t *onnxpb.Tensor) string {
	if len(t.GetRawData()) == 0 {
		name := e.Fresh(hint)
		e.DefineWeight(name, t)
		return name
	}
	key := keyOf(t, t.GetRawData())
	if e.constants[key] == "" {
		e.constants[key] = e.Fresh(hint)
		e.DefineWeight(e.constants[key], t)
	}
	return e.constants[key]
}

// AddInts stores a list of int64 as AddWeight does.
func (e *Editor) AddInts(values ...int64) string {
	return e.AddWeight("ints", IntTensor(dtype.Int64, []int64{int64(len(values))}, values))
}

// DefineWeight makes an initializer of an existing tensor, or of a name from Fresh.
func (e *Editor) DefineWeight(name string, t *onnxpb.Tensor) {
	e.edited = true
	named := onnxpb.ShallowCopy(t)
	named.Name = &name
	e.weights = append(e.weights, named)
	e.takeOver(name)
}
