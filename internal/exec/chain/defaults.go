package chain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

func (c *Chain) noSuchInput(name string) error {
	if err := c.refuseFixedInputs([]string{name}); err != nil {
		return err
	}
	return fmt.Errorf("the model has no input %s; its inputs are %s", text.Quote(name), text.List(Names(c.Inputs), 8))
}

// refuseFixedInputs fails if one of the names, which the plan does not list, is an input of the original: one that has
// a default, or that was set before cutting. The segments hold its value, perhaps folded into others.
func (c *Chain) refuseFixedInputs(names []string) error {
	if len(names) == 0 {
		return nil
	}
	fixed := c.fixedInputs()
	for _, name := range names {
		if fixed[name] {
			return text.Messagef("the value of input %s was fixed when the model was cut, so another cannot be used; "+
				"leave it out, or split again with %s %s", text.Quote(name), option.SetInputs, text.Safe(text.ShellWord(name+"=VALUE")))
		}
	}
	return nil
}

// fixedInputs also has the plan's own inputs. If the original is gone, it has the defaults that the segments still list.
func (c *Chain) fixedInputs() map[string]bool {
	fixed := lists.Set(slices.Collect(maps.Keys(c.Options.SetInputs)))
	addFrom := func(file string, isFixed func(ir.Value) bool) bool {
		m, err := model.Read(c.Path(file))
		if err != nil {
			return false
		}
		defer m.File.Close()
		for _, v := range m.IR.Graph.Values {
			if isFixed(v) {
				fixed[v.Name] = true
			}
		}
		return true
	}
	if addFrom(c.Model, func(v ir.Value) bool { return v.Listed || v.Origin == ir.Input }) {
		return fixed
	}
	for _, s := range c.Segments {
		addFrom(s.File, func(v ir.Value) bool { return v.Listed })
	}
	return fixed
}
