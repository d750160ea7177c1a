package model

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// checkRepeats fails unless the initializers that share a name hold the same elements. Merging models leaves such
// repeats behind, and runtimes accept them.
func checkRepeats(file *onnxfile.File, built *ir.Model) error {
	for _, g := range built.Graphs() {
		for _, repeat := range g.Repeats {
			v, _ := g.Lookup(repeat.GetName())
			first := g.Values[v].Dense
			same, err := onnxfile.SameTensor(context.Background(), file, first, file, repeat)
			if err != nil {
				return fmt.Errorf("tensor %s is defined twice, and the two cannot be compared: %w", text.Quote(repeat.GetName()), err)
			}
			if !same {
				return fmt.Errorf("tensor %s is defined twice, with different contents; "+
					"the file is damaged or was edited wrongly, so export it again", text.Quote(repeat.GetName()))
			}
		}
	}
	return nil
}

// CheckEndNames fails if an input or output of a part has a name that JSON, and so plan.json, cannot hold.
func (m *Model) CheckEndNames(p *Part) error {
	for _, v := range slices.Concat(p.Inputs, p.Outputs) {
		if name := m.Value(v).Name; !utf8.ValidString(name) {
			return fmt.Errorf("the name of tensor %s is not UTF-8, which ONNX requires and plan.json needs; "+
				"rename the tensor, or export the model again", text.Quote(name))
		}
	}
	return nil
}
