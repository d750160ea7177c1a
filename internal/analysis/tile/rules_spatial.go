package tile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// batchOf is the rule for an operator that treats each sample of the given operands on its own.
func batchOf(operands ...int) rule {
	return func(s *site) bool {
		return s.axis == 0 && !slices.ContainsFunc(operands, func(operand int) bool { return s.has(operand) && !s.keep(operand, 0) })
	}
}

// convolution is the rule for one whose kernel is the given operand.
func convolution(kernel int) rule {
	return func(s *site) bool {
		if s.axis < 2 {
			return s.axis == 0 && s.keep(0, 0)
		}
		return len(s.dims(kernel)) == s.rank() && s.patches(s.dims(kernel)[2:])
	}
}

func pool(s *site) bool {
	if s.node.Output(1) != ir.None { // indices count through the whole tensor
		return false
	}
	if s.axis < 2 {
		return s.keep(0, s.axis)
	}
	return s.patches(s.node.Attribute("kernel_shape").GetInts())
}

func globalPool(s *site) bool { return s.axis < 2 && s.keep(0, s.axis) }

// patches passes a spatial axis along which the windows neither overlap nor leave gaps, as in a patch embedding or a
// 1x1 convolution.
func (s *site) patches(kernel []int64) bool {
	spatial := s.axis - 2
	at := func(attribute string, index int, fallback int64) int64 {
		if values := s.node.Attribute(attribute).GetInts(); index < len(values) {
			return values[index]
		}
		return fallback
	}
	if len(kernel) != s.rank()-2 || len(s.dims(0)) != s.rank() {
		return false
	}
	size := kernel[spatial]
	return size == at("strides", spatial, 1) && (size == 1 || at("dilations", spatial, 1) == 1) &&
		at("pads", spatial, 0) == 0 && at("pads", spatial+len(kernel), 0) == 0 &&
		s.dims(0)[s.axis] == size*s.length() && s.slice(0, s.axis)
}

// resize passes the batch and the channels if it does not scale them.
func resize(s *site) bool {
	mode := s.text("coordinate_transformation_mode", "half_pixel")
	if s.axis > 1 || mode == "tf_crop_and_resize" || mode == "tf_half_pixel_for_nn" || !s.keep(0, s.axis) {
		return false
	}
	if a := s.node.Attribute("axes"); a != nil {
		return !slices.ContainsFunc(a.GetInts(), func(axis int64) bool { return fromFront(axis, s.rank()) == s.axis })
	}
	if len(s.dims(3)) == 1 && s.dims(3)[0] > 0 {
		return s.text("keep_aspect_ratio_policy", "stretch") == "stretch" && s.spellShape(3)
	}
	scales := s.node.Attribute("scales").GetFloats()
	if operand := min(len(s.in)-1, 2); operand > 0 && s.has(operand) {
		scales = leadingFloats(s.model, s.node.Inputs[operand])
	}
	return s.axis < len(scales) && scales[s.axis] == 1
}

// leadingFloats reads a short stored float32 list, or the start of one that is put together by Concat.
func leadingFloats(m *model.Model, v ir.ValueID) []float32 {
	if maker := m.Graph.Producer(v); maker != nil && maker.Op == "Concat" && maker.Input(0) != ir.None {
		v = maker.Inputs[0]
	}
	stored := m.Value(v).Dense
	if maker := m.Graph.Producer(v); maker != nil && maker.IsConstant() {
		if listed := maker.Attribute("value_floats"); listed != nil {
			return listed.GetFloats()
		}
		stored = maker.Attribute("value").GetT()
	}
	if stored == nil || m.Info(v).DType != dtype.Float32 || m.Info(v).Bytes > 4*ir.MaxRank {
		return nil
	}
	raw, _ := m.File.Read(stored) // what cannot be read is not proved
	var values []float32
	for ; len(raw) >= 4; raw = raw[4:] {
		values = append(values, math.Float32frombits(binary.LittleEndian.Uint32(raw)))
	}
	return values
}

// recurrent passes the batch of an RNN, GRU or LSTM.
func recurrent(s *site) bool {
	inSequence, inStates := 2, 1
	if s.node.Int("layout", 0) != 0 {
		inSequence, inStates = 0, 0
	}
	for result := 1; result < len(s.out); result++ {
		s.out[result] = inStates
	}
	return s.axis == inSequence && s.keep(0, inStates) && (!s.has(4) || s.keep(4, 0)) &&
		(!s.has(5) || s.keep(5, inStates)) && (!s.has(6) || s.keep(6, inStates))
}
