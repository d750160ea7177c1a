package model

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
)

// IsFixed reports whether v is a tensor with one size, be it only the one that value_info or the user claims. That is
// enough to count memory and to cut. A rewrite asks IsProved.
func (m *Model) IsFixed(v ir.ValueID) bool {
	info := m.Info(v)
	return info.Gap == nil && !info.Bounded && !info.Container
}

// IsProved reports whether v is a tensor whose shape follows from the model's inputs and nodes alone, so that a pass
// may rest on it. It is false for an omitted operand.
func (m *Model) IsProved(v ir.ValueID) bool {
	return v != ir.None && m.IsFixed(v) && !m.Info(v).Assumed()
}

// Declare describes v as a part's file does: as we inferred it or, where its size is not fixed, as the model's file does.
func (m *Model) Declare(v ir.ValueID, tiling *Tiling) *onnxpb.ValueInfo {
	value := m.Value(v)
	declared := &onnxpb.ValueInfo{Name: &value.Name}
	if value.Declared != nil {
		declared = onnxpb.ShallowCopy(value.Declared)
	}
	if inferred := m.inferredType(v, tiling); inferred != nil {
		keepDenotations(declared.GetType(), inferred)
		declared.Type = inferred
	}
	return declared
}

// inferredType is nil where the file's own declaration says more, or we know no type: a runtime refuses a tensor of type 0.
func (m *Model) inferredType(v ir.ValueID, tiling *Tiling) *onnxpb.Type {
	info, inFile := m.Info(v), m.Value(v).Declared.GetType()
	t := onnxpb.StaticType(int32(info.DType), m.DimsIn(v, tiling))
	switch sketch := m.Shapes.Sketches[v]; {
	case m.IsFixed(v):
	case sketch.Axes != nil:
		return sketchedType(sketch, inFile.GetTensorType().GetShape())
	case inFile != nil, info.DType == dtype.Undefined:
		return nil
	case info.Container:
		t.TensorType.Shape = nil
		return &onnxpb.Type{SequenceType: &onnxpb.ContainerType{ElemType: t}}
	case info.Bounded:
		for _, dim := range t.GetTensorType().GetShape().GetDim() {
			dim.DimValue = nil
		}
	case info.Dims == nil: // strings have a shape, although they have no size
		t.TensorType.Shape = nil
	}
	return t
}

// sketchedType names an open axis after the dimension of the inputs that it equals, or else as the file does.
func sketchedType(sketch shape.Sketch, inFile *onnxpb.Shape) *onnxpb.Type {
	t := onnxpb.StaticType(int32(sketch.DType), make([]int64, len(sketch.Axes)))
	for i, dim := range t.GetTensorType().GetShape().GetDim() {
		dim.DimValue = nil
		switch axis := sketch.Axes[i]; {
		case axis.Size != shape.Open:
			dim.DimValue = &axis.Size
		case axis.Symbol != "":
			dim.DimParam = &axis.Symbol
		case len(inFile.GetDim()) == len(sketch.Axes):
			dim.DimParam = inFile.GetDim()[i].DimParam
		}
	}
	return t
}

// keepDenotations copies what a type and its dimensions stand for ("IMAGE", "DATA_BATCH"). Our schema holds these as
// unknown fields.
func keepDenotations(from, to *onnxpb.Type) {
	if from == nil {
		return
	}
	to.ProtoReflect().SetUnknown(from.ProtoReflect().GetUnknown())
	fromDims, toDims := from.GetTensorType().GetShape().GetDim(), to.GetTensorType().GetShape().GetDim()
	if len(fromDims) != len(toDims) {
		return
	}
	for axis, dim := range toDims {
		dim.ProtoReflect().SetUnknown(fromDims[axis].ProtoReflect().GetUnknown())
	}
}

// hasType reports whether a part can say of what type v is.
func (m *Model) hasType(v ir.ValueID) bool {
	return m.Info(v).DType != dtype.Undefined || m.Shapes.Sketches[v].DType != dtype.Undefined ||
		m.Value(v).Declared.GetType() != nil
}
