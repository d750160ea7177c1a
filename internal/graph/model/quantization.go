package model

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
)

// Quantization relates the stored numbers q of a tensor to real ones, as (q - ZeroPoint) * Scale.
type Quantization struct {
	Scale     float64
	ZeroPoint int64
}

// resultScales gives the operand that holds the scale of an operator's result. The zero point is the next.
var resultScales = op.Rules[int]{}.
	Add(op.Standard, map[string]int{"QuantizeLinear": 1, "QLinearConv QLinearMatMul": 6}).
	Add(op.Microsoft, map[string]int{
		"QLinearConcat": 0, "QuantizeLinear": 1, "QLinearAdd QLinearConv QLinearMul": 6, "QGemm QLinearWhere": 7,
		"QLinearAveragePool QLinearGlobalAveragePool QLinearLeakyRelu QLinearReduceMean QLinearSigmoid QLinearSoftmax": 3,
	})

// QuantizationOf finds the scale and zero point of a quantised tensor: at the node that makes it, at one that reads it,
// or in an annotation. It fails unless they are constants and one pair serves the whole tensor.
func (m *Model) QuantizationOf(v ir.ValueID) (Quantization, bool) {
	const mostHops = 64
	if t := m.Info(v).DType; t.IsFloat() && t.Bits() > 8 {
		return Quantization{}, false
	}
	for range mostHops {
		if scale, zeroPoint, found := m.findScale(v); found {
			return m.readQuantization(scale, zeroPoint)
		}
		// Operators that only pick or move elements keep the scale of their operand.
		producer := m.Graph.Producer(v)
		if producer == nil || producer.Output(0) != v || producer.Input(0) == ir.None ||
			!producer.Is(op.Rearranges) && !producer.IsOp("MaxPool") {
			break
		}
		v = producer.Input(0)
	}
	return Quantization{}, false
}

func (m *Model) findScale(v ir.ValueID) (scale, zeroPoint ir.ValueID, found bool) {
	if producer := m.Graph.Producer(v); producer != nil {
		if at, ok := resultScales[producer.OpName()]; ok {
			return producer.Input(at), producer.Input(at + 1), true
		}
	}
	for _, id := range m.Value(v).Readers {
		// Each quantised operand of these is followed by its scale and its zero point.
		reader := m.Node(id)
		_, takesScales := resultScales[reader.OpName()]
		at := slices.Index(reader.Inputs, v)
		if at < 0 || !reader.Is(op.Dequantize) && (!takesScales || reader.Is(op.Quantize)) {
			continue
		}
		if next := reader.Input(at + 1); next != ir.None && m.Info(next).DType.IsFloat() {
			return next, reader.Input(at + 2), true
		}
	}
	scale = ir.None
	zeroPoint = ir.None
	for _, parameter := range m.Graph.Annotated[v] {
		if m.Info(parameter).DType.IsFloat() {
			scale = parameter
		} else {
			zeroPoint = parameter
		}
	}
	return scale, zeroPoint, scale != ir.None
}

func (m *Model) readQuantization(scale, zeroPoint ir.ValueID) (q Quantization, ok bool) {
	q.Scale, ok = m.storedNumber(scale)
	if !ok || zeroPoint == ir.None || m.Info(zeroPoint).DType.IsFloat() { // that of an 8-bit float is always 0
		return q, ok
	}
	zero, ok := m.storedNumber(zeroPoint)
	q.ZeroPoint = int64(zero)
	return q, ok
}

// storedNumber reads a weight that holds one finite number.
func (m *Model) storedNumber(v ir.ValueID) (float64, bool) {
	if n := m.Graph.Producer(v); n != nil && n.IsConstant() && n.Attribute("value_float") != nil {
		return float64(n.Attribute("value_float").GetF()), true
	}
	if stored := m.Graph.Stored(v); stored != nil {
		return shape.Number(stored, m.File.Read)
	}
	return 0, false
}
