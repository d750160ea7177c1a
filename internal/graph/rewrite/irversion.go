package rewrite

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
)

// OldestIR is the lowest IR version that LowerIR goes to.
const OldestIR = 7

// The IR versions that brought what a model may hold.
const (
	irWithFunctions = 8 // and optionals
	irWithDefaults  = 9 // of a function's attributes
	irWithOverloads = 10
)

// irWithType lists the last element type that each IR version added.
var irWithType = []struct {
	last    dtype.Type
	version int64
}{{dtype.BFloat16, OldestIR}, {dtype.Float8E5M2FNUZ, 9}, {dtype.Int4, 10}, {dtype.Float4E2M1, 11}, {dtype.Float8E8M0, 12}, {dtype.Int2, 13}}

// LowerIR lowers the IR version towards wanted, as far as the model's types and functions allow, and returns the one
// that it reaches. Newer metadata stays, since an older reader skips it.
func LowerIR(e *Editor, wanted int64) (reached int64) {
	file := e.model.File.Model
	reached = max(wanted, OldestIR)
	needType := func(t dtype.Type) {
		for _, added := range irWithType {
			if t <= added.last {
				reached = max(reached, added.version)
				return
			}
		}
		reached = file.GetIrVersion()
	}
	eachType(file.GetGraph(), needType)
	for v := range e.model.Graph.Values {
		info := e.model.Info(ir.ValueID(v))
		needType(info.DType)
		if info.Container {
			reached = max(reached, irWithFunctions)
		}
	}
	for _, f := range file.GetFunctions() {
		eachType(&onnxpb.Graph{Node: f.GetNode(), ValueInfo: f.GetValueInfo()}, needType)
		reached = max(reached, irWithFunctions)
		if len(f.GetAttributeProto()) > 0 {
			reached = max(reached, irWithDefaults)
		}
		if f.GetOverload() != "" {
			reached = max(reached, irWithOverloads)
		}
	}
	if reached >= file.GetIrVersion() {
		return file.GetIrVersion()
	}
	e.Header().IrVersion = &reached
	return reached
}

// eachType visits the element types that a graph and its bodies store, declare or cast to.
func eachType(g *onnxpb.Graph, visit func(dtype.Type)) {
	for _, t := range g.GetInitializer() {
		visit(dtype.Type(t.GetDataType()))
	}
	for _, info := range slices.Concat(g.GetInput(), g.GetOutput(), g.GetValueInfo()) {
		visit(shape.ElementType(info.GetType()))
	}
	for _, n := range g.GetNode() {
		for _, a := range n.GetAttribute() {
			visit(dtype.Type(a.GetT().GetDataType()))
			if name := a.GetName(); name == "to" || name == "dtype" || name == "output_dtype" {
				visit(dtype.Type(a.GetI()))
			}
		}
		for _, body := range Bodies(n) {
			eachType(body, visit)
		}
	}
}
