package rewrite

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// The functions here are the undo of a revision.

func attributeOf(n *onnxpb.Node, name string) *onnxpb.Attribute {
	return (&ir.Node{Proto: n}).Attribute(name)
}

// takeAttribute removes an attribute and returns it, or nil if n lacks it.
func takeAttribute(n *onnxpb.Node, name string) *onnxpb.Attribute {
	taken := attributeOf(n, name)
	n.Attribute = slices.DeleteFunc(n.Attribute, func(a *onnxpb.Attribute) bool { return a.GetName() == name })
	return taken
}

func setAttribute(n *onnxpb.Node, a *onnxpb.Attribute) {
	takeAttribute(n, a.GetName())
	n.Attribute = append(n.Attribute, a)
}

// operand is "" if it is omitted.
func operand(n *onnxpb.Node, position int) string {
	if position >= len(n.GetInput()) {
		return ""
	}
	return n.GetInput()[position]
}

func lacks(name string) func(*lowering, *onnxpb.Node) bool {
	return func(_ *lowering, n *onnxpb.Node) bool { return attributeOf(n, name) == nil }
}

func isNot(name string, values ...string) func(*lowering, *onnxpb.Node) bool {
	return func(_ *lowering, n *onnxpb.Node) bool {
		return !slices.Contains(values, string(attributeOf(n, name).GetS()))
	}
}

func undoPadAxes(_ *lowering, n *onnxpb.Node) bool {
	axes := operand(n, 3)
	n.Input = n.Input[:min(len(n.Input), 3)]
	return axes == ""
}

func hasOneType(l *lowering, n *onnxpb.Node) bool {
	t := l.typeOf(operand(n, 0))
	return t != dtype.Undefined && len(n.GetOutput()) == 1 &&
		!slices.ContainsFunc(n.GetInput(), func(name string) bool { return l.typeOf(name) != t })
}

func scalesInOwnType(l *lowering, n *onnxpb.Node) bool {
	return l.typeOf(operand(n, 0)) != dtype.Undefined && l.typeOf(operand(n, 0)) == l.typeOf(operand(n, 1))
}

func hasOneScale(l *lowering, n *onnxpb.Node) bool {
	dims, known := l.dimsOf(operand(n, 1))
	return known && len(dims) == 0
}

func multipliesMatrices(l *lowering, n *onnxpb.Node) bool {
	a, _ := l.dimsOf(operand(n, 0))
	b, _ := l.dimsOf(operand(n, 1))
	return len(a) == 2 && len(b) == 2
}

// isOldMod leaves out the floored remainder of floats.
func isOldMod(l *lowering, n *onnxpb.Node) bool {
	return attributeOf(n, "fmod").GetI() != 0 || l.typeOf(operand(n, 0)).IsInteger()
}

// hasNoWindowInPadding rules out the last window that ceil_mode adds, which was counted even if it began past the input.
func hasNoWindowInPadding(_ *lowering, n *onnxpb.Node) bool {
	kernel, err := attr.ReadKernel(&ir.Node{Proto: n}, attributeOf(n, "kernel_shape").GetInts())
	for axis, stride := range kernel.Strides {
		if attributeOf(n, "ceil_mode").GetI() != 0 && stride+kernel.After[axis] > kernel.Sizes[axis] {
			return false
		}
	}
	return err == nil
}

func undoScalarConstant(_ *lowering, n *onnxpb.Node) bool {
	for i, a := range n.GetAttribute() {
		if t := constantIn(a); t != nil {
			n.Attribute[i] = Attr("value", t)
		}
	}
	return true
}

// undoSoftmaxAxis serves the last axis. The older form works on all axes from the given one on.
func undoSoftmaxAxis(l *lowering, n *onnxpb.Node) bool {
	dims, known := l.dimsOf(operand(n, 0))
	last := int64(len(dims) - 1) // -1 if the rank is not known
	if axis := attributeOf(n, "axis"); axis != nil && axis.GetI() != -1 && (!known || axis.GetI() != last) {
		return false
	}
	setAttribute(n, Attr("axis", last))
	return true
}

// operandToAttribute moves the second operand, if there is one.
func operandToAttribute(name string) func(*lowering, *onnxpb.Node) bool {
	return func(l *lowering, n *onnxpb.Node) bool {
		if operand(n, 1) != "" {
			values, known := l.intsOf(operand(n, 1))
			if !known || len(values) == 0 {
				return false
			}
			setAttribute(n, Attr(name, values))
		}
		n.Input = n.Input[:min(len(n.Input), 1)]
		return true
	}
}

func undoReduceAxes(l *lowering, n *onnxpb.Node) bool {
	if axes, known := l.intsOf(operand(n, 1)); known && len(axes) == 0 {
		n.Input = n.Input[:1]
	}
	if takeAttribute(n, "noop_with_empty_axes").GetI() != 0 && operand(n, 1) == "" {
		return false
	}
	return operandToAttribute("axes")(l, n)
}

// undoOptionalScales gives Resize the empty operands that it once needed.
func undoOptionalScales(l *lowering, n *onnxpb.Node) bool {
	for position := 1; position <= 2 && position < len(n.Input); position++ {
		if n.Input[position] == "" {
			n.Input[position] = l.AddWeight("constant", FloatTensor(dtype.Float32, []int64{0}, nil))
		}
	}
	return len(n.Input) > 2
}

func undoAllowZero(l *lowering, n *onnxpb.Node) bool {
	if takeAttribute(n, "allowzero").GetI() != 0 {
		dims, known := l.dimsOf(n.GetOutput()[0])
		if !known || slices.Contains(dims, 0) {
			return false
		}
	}
	return true
}

func undoHalfPixel(_ *lowering, n *onnxpb.Node) bool {
	return string(takeAttribute(n, "coordinate_transformation_mode").GetS()) == "output_half_pixel"
}

func undoDilations(_ *lowering, n *onnxpb.Node) bool {
	dilations := takeAttribute(n, "dilations").GetInts()
	return !slices.ContainsFunc(dilations, func(d int64) bool { return d != 1 })
}

func undoAveragePool(l *lowering, n *onnxpb.Node) bool {
	return IsAveragedAlike(&ir.Node{Proto: n}) && undoDilations(l, n)
}

// IsAveragedAlike reports whether ONNX Runtime's kernels for an AveragePool agree, whatever the opset and rank. They
// differ where it counts uneven padding or an overhang, and where SAME padding may be negative.
func IsAveragedAlike(n *ir.Node) bool {
	kernel, err := attr.ReadKernel(n, n.Attribute("kernel_shape").GetInts())
	if err != nil {
		return false
	}
	for axis, size := range kernel.Sizes {
		if kernel.Same && kernel.Strides[axis] > size {
			return false
		}
	}
	pads := slices.Concat(kernel.Before, kernel.After)
	isEven := !kernel.Same && n.Int("ceil_mode", 0) == 0 && slices.Min(pads) == slices.Max(pads)
	return isEven || n.Int("count_include_pad", 0) == 0
}

// undoNumOutputs spells out the lengths unless they are equal.
func undoNumOutputs(l *lowering, n *onnxpb.Node) bool {
	if takeAttribute(n, "num_outputs") == nil {
		return true
	}
	var lengths []int64
	for _, result := range n.GetOutput() {
		shape, known := l.dimsOf(result)
		if !known {
			return false
		}
		lengths = append(lengths, shape[dims.Axis(attributeOf(n, "axis").GetI(), len(shape))])
	}
	if slices.Min(lengths) != slices.Max(lengths) {
		n.Input = []string{operand(n, 0), l.AddInts(lengths...)}
		l.added[n.Input[1]] = lengths
	}
	return true
}

func undoGridSampleModes(l *lowering, n *onnxpb.Node) bool {
	if mode := string(attributeOf(n, "mode").GetS()); mode == "linear" || mode == "cubic" {
		setAttribute(n, Attr("mode", "bi"+mode))
	}
	dims, _ := l.dimsOf(operand(n, 0))
	return len(dims) == 4
}

// spellOutGelu writes it as exporters did before it was an operator.
func spellOutGelu(l *lowering, n *onnxpb.Node) bool {
	x, t := operand(n, 0), l.typeOf(operand(n, 0))
	if t != dtype.Float32 && t != dtype.Float16 || l.hidden != nil {
		return false
	}
	at := l.At(l.node)
	scalar := func(number float64) string { return l.AddWeight("constant", FloatTensor(t, nil, []float64{number})) }
	with := func(op, a string, number float64) string { return at.Op(op, []string{a, scalar(number)}) }
	var curve string
	if string(attributeOf(n, "approximate").GetS()) == "tanh" {
		cube := at.Op("Mul", []string{x, at.Op("Mul", []string{x, x})})
		sum := at.Op("Add", []string{x, with("Mul", cube, 0.044715)})
		curve = at.Op("Tanh", []string{with("Mul", sum, math.Sqrt(2/math.Pi))})
	} else {
		curve = at.Op("Erf", []string{with("Div", x, math.Sqrt2)})
	}
	n.OpType, n.Attribute = new("Mul"), nil
	n.Input = []string{at.Op("Mul", []string{x, with("Add", curve, 1)}), scalar(0.5)}
	return true
}
