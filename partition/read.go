package partition

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// newestFormat is that of a plan with a grid. Every other plan has format 1.
const newestFormat = 2

// ReadPlan reads the plan.json of a folder, and checks that its wiring is complete and that every file it names lies
// in the folder. If there is none, the error matches fs.ErrNotExist.
func ReadPlan(dir string) (*Plan, error) {
	path := filepath.Join(dir, stage.Index)
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() {
		if !errors.Is(err, fs.ErrPermission) {
			err = fs.ErrNotExist
		}
		return nil, fmt.Errorf("%s: %w; give a folder that `onnxcut split` wrote", text.Safe(path), err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	plan := new(Plan)
	err = decodePlan(text.UTF8(content), plan)
	if plan.Format > newestFormat {
		return nil, fmt.Errorf("%s has format %d, but this release reads only up to format %d; use a newer onnxcut",
			text.Safe(path), plan.Format, newestFormat)
	}
	if err == nil {
		err = plan.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid plan: %s; correct it, or split the model again into a new or empty folder",
			text.Safe(path), text.Safe(err.Error()))
	}
	return plan, nil
}

// decodePlan adds the line to an error, for someone who has edited the file.
func decodePlan(content []byte, plan *Plan) error {
	lineAt := func(offset int64) int {
		return 1 + bytes.Count(content[:min(offset, int64(len(content)))], []byte("\n"))
	}
	err := json.Unmarshal(content, plan)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", lineAt(syntax.Offset), err)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: '%s' must be %s, not %s", lineAt(mistyped.Offset), mistyped.Field, mistyped.Type.Kind(), mistyped.Value)
	}
	return err
}
