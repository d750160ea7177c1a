package passes

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// builtin lets a pass of this package use the full editor.
func builtin(run func(*rewrite.Editor) error) func(*onnxio.Editor) error {
	return func(e *onnxio.Editor) error { return run((*rewrite.Editor)(e)) }
}

// UnknownError reports the name of a pass that is not built in.
type UnknownError struct {
	Name    string
	message string
}

func (e *UnknownError) Error() string { return e.message }

func find(passes []onnxio.Pass, name string) (onnxio.Pass, bool) {
	index := slices.IndexFunc(passes, func(pass onnxio.Pass) bool { return pass.Name == name })
	if index < 0 {
		return onnxio.Pass{}, false
	}
	return passes[index], true
}

// Lookup returns a built-in pass by name. A pass with one argument may be given it too: "lower-opset=13".
// It fails with an *UnknownError if there is no such pass.
func Lookup(name string) (onnxio.Pass, error) {
	name, value, hasValue := strings.Cut(name, "=")
	pass, found := find(All(), strings.ToLower(strings.ReplaceAll(name, "_", "-")))
	if !found {
		names := lists.Map(All(), func(known onnxio.Pass) string { return known.Name })
		return pass, &UnknownError{name, fmt.Sprintf("there is no pass %s; use one of %s", text.Quote(name), strings.Join(names, ", "))}
	}
	if !hasValue {
		return pass, nil
	}
	if len(pass.Arguments) != 1 {
		return onnxio.Pass{}, fmt.Errorf("pass %s takes no value; give its name alone", pass.Name)
	}
	for argument := range pass.Arguments {
		pass.Arguments[argument] = value
	}
	return pass, nil
}

// Replay runs recorded passes again, such as those of a plan on its original. A pass that is not built in must be among
// custom, or it fails with an *UnknownError. Each pass gets its recorded arguments.
func Replay(m *onnxio.Model, records []onnxio.AppliedPass, custom ...onnxio.Pass) (*onnxio.Model, error) {
	available := slices.Concat(custom, All())
	var passes []onnxio.Pass
	for _, record := range records {
		pass, found := find(available, record.Name)
		if !found {
			return nil, &UnknownError{record.Name, fmt.Sprintf(
				"the model was rewritten by the pass %s, which is not built in; use the program that has it, and hand the pass in",
				text.Quote(record.Name))}
		}
		pass.Arguments = maps.Clone(record.Arguments)
		passes = append(passes, pass)
	}
	return m.Apply(passes...)
}
