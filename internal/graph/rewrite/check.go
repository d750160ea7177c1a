package rewrite

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Check fails if after breaks what a pass promises, as far as that shows without running it. Every Commit ends with it.
//
//   - The outputs are the same, and so are the inputs, but for those that became constants.
//   - A tensor that keeps its name keeps its type and shape.
//   - A new weight has storage.
func Check(before, after *model.Model) error {
	if !slices.Equal(before.Graph.Names(before.Graph.Outputs), after.Graph.Names(after.Graph.Outputs)) {
		return fmt.Errorf("the model's outputs became %s", text.List(after.Graph.Names(after.Graph.Outputs), 5))
	}
	for i := range after.Graph.Values {
		v, value := ir.ValueID(i), &after.Graph.Values[i]
		old, existed := before.Graph.Lookup(value.Name)
		wasWeight := existed && before.Value(old).Origin == ir.Weight
		switch {
		case value.Origin == ir.Input && (!existed || before.Value(old).Origin != ir.Input):
			return fmt.Errorf("tensor %s became an input", text.Quote(value.Name))
		case existed && differ(before.Info(old), after.Info(v)):
			return fmt.Errorf("tensor %s was %s, and is now %s under the same name",
				text.Quote(value.Name), before.Describe(old), after.Describe(v))
		case value.Dense != nil && !wasWeight && !after.File.HasStorage(value.Dense):
			return fmt.Errorf("weight %s has no storage", text.Quote(value.Name))
		}
	}
	return nil
}

func differ(a, b *shape.Info) bool {
	if a.Gap != nil || b.Gap != nil || a.Bounded || b.Bounded || a.DType == dtype.Undefined {
		return false
	}
	return a.DType != b.DType || !slices.Equal(a.Dims, b.Dims)
}
