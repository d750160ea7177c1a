package onnxio

import (
	"errors"
	"fmt"
	"maps"

	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Pass is a rewrite that keeps a model's function. Package passes has the built-in ones.
//
// The model's inputs and outputs stay as they are. A tensor that keeps its name must keep its shape and, up to
// rounding, its value. The same model and Arguments must always give the same result, since a pass is run again when
// a folder is verified or converted.
type Pass struct {
	// Name is how plan.json records the pass, such as "fold-constants".
	Name string
	// Description says in one line what it does.
	Description string
	// Arguments are recorded with the name. Run reads them with Editor.Argument.
	Arguments map[string]string
	// Run makes the edits. It leaves alone whatever it cannot prove.
	Run func(*Editor) error
	// Preview, which may be nil, takes a quick look at a model that no pass has run on. It returns a clause that says
	// what the pass would do, such as "make 1 3-D Conv 2-D", or "" if that is nothing worth a warning.
	Preview func(*Model) string
}

// AppliedPass records one pass, so that it can be run again on the original.
type AppliedPass struct {
	Name      string            `json:"name"`
	Arguments map[string]string `json:"arguments,omitempty"`
	// Changed says what the pass did. It is empty if the pass found nothing to do.
	Changed string `json:"changed,omitempty"`
	// Declined, if set, says why the pass did less than it was asked to.
	Declined string `json:"declined,omitempty"`
}

// Apply runs passes in order, and returns a new model. It loads no weights, and m does not change. The two share one
// open file, which closing either closes.
func (m *Model) Apply(passes ...Pass) (*Model, error) {
	core := m.core()
	for _, pass := range passes {
		if pass.Name == "" {
			return nil, errors.New("a pass has no name; set Pass.Name, under which a plan records it")
		}
		if pass.Run == nil {
			return nil, fmt.Errorf("pass %s has no function; set Pass.Run", text.Safe(pass.Name))
		}
		var err error
		core, err = rewrite.Apply(core, pass.Name, pass.Arguments, func(e *rewrite.Editor) error { return pass.Run((*Editor)(e)) })
		if err != nil {
			return nil, publicError(err)
		}
	}
	return wrap(core, nil)
}

// Passes lists the passes that led from the file to m, in order.
func (m *Model) Passes() []AppliedPass {
	var records []AppliedPass
	for _, pass := range m.core().Passes {
		records = append(records, AppliedPass{pass.Name, maps.Clone(pass.Arguments), pass.Changed, pass.Declined})
	}
	return records
}
