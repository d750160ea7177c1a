package partition

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// ReadPlan reads the plan.json of a folder, and checks that its wiring is complete and that every file it names lies
// in the folder. If there is none, the error matches fs.ErrNotExist.
func ReadPlan(dir string) (*Plan, error) {
	path := filepath.Join(dir, stage.Index)
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() {
		if err == nil || !errors.Is(err, fs.ErrPermission) {
			err = fs.ErrNotExist
		}
		return nil, fmt.Errorf("%s: %w; give a folder that `onnxcut split` wrote", text.Safe(path), err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	plan := new(Plan)
	err = json.Unmarshal(content, plan)
	if plan.Format > format {
		return nil, fmt.Errorf("%s has format %d, but this release reads only format %d; use a newer onnxcut",
			text.Safe(path), plan.Format, format)
	}
	if err == nil {
		err = plan.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid plan: %s; split the model again", text.Safe(path), text.Safe(err.Error()))
	}
	return plan, nil
}

func (p *Plan) validate() error {
	if p.Format != format || len(p.Segments) == 0 {
		return errors.New("it has no format or no segments")
	}
	available, names := map[string]Tensor{}, map[string]bool{}
	for _, t := range p.Inputs {
		if err := t.validate(0); err != nil {
			return err
		}
		available[t.Name] = t
	}
	for i := range p.Segments {
		s := &p.Segments[i]
		if !isPlainName(s.Name) || names[s.Name] {
			return fmt.Errorf("the segment name '%s' is repeated, or is not a plain file name", s.Name)
		}
		names[s.Name] = true
		if err := s.validate(available); err != nil {
			return fmt.Errorf("segment %s: %w", s.Name, err)
		}
	}
	for _, t := range p.Outputs {
		if _, ok := available[t.Name]; !ok {
			return fmt.Errorf("no segment makes the output '%s'", t.Name)
		}
	}
	if i := slices.IndexFunc(p.Files, func(name string) bool { return !isPlainName(name) }); i >= 0 {
		return fmt.Errorf("'%s' is not a plain file name", p.Files[i])
	}
	return nil
}

// validate checks a segment against the whole tensors that are available to it, and adds its own.
func (s *Segment) validate(available map[string]Tensor) error {
	for _, name := range append(s.ownFiles(), s.derivedFiles()...) {
		if !isInFolder(name) {
			return fmt.Errorf("'%s' is not a file in the folder", name)
		}
	}
	hasAxis := func(t Tensor) bool { return t.Axis != nil }
	if s.Runs < 0 || s.Runs > 1 && (!slices.ContainsFunc(s.Inputs, hasAxis) ||
		slices.ContainsFunc(s.Outputs, func(t Tensor) bool { return !hasAxis(t) })) {
		return errors.New("a tiled segment needs an axis on an input and on every output")
	}
	for i, t := range slices.Concat(s.Inputs, s.Outputs) {
		if err := t.validate(s.Runs); err != nil {
			return err
		}
		whole := t
		if hasAxis(t) {
			whole.Shape = slices.Clone(t.Shape)
			whole.Shape[*t.Axis] *= int64(s.Runs)
		}
		switch made, ok := available[t.Name]; {
		case i >= len(s.Inputs):
			available[t.Name] = whole
		case !ok:
			return fmt.Errorf("no earlier segment makes its input '%s'", t.Name)
		case made.DType != t.DType || !slices.Equal(made.Shape, whole.Shape):
			return fmt.Errorf("it takes '%s' as %s%s, which is made as %s%s",
				t.Name, t.DType, text.Shape(whole.Shape), made.DType, text.Shape(made.Shape))
		}
	}
	return nil
}

func (t Tensor) validate(runs int) error {
	elementType := dtype.Parse(t.DType)
	if _, ok := elementType.Bytes(append([]int64{int64(max(runs, 1))}, t.Shape...)); !ok && t.Shape != nil {
		return fmt.Errorf("'%s' has an unknown type or an impossible shape", t.Name)
	}
	if t.Axis != nil && (runs < 2 || *t.Axis < 0 || *t.Axis >= len(t.Shape)) {
		return fmt.Errorf("'%s' has an axis that it cannot be sliced along", t.Name)
	}
	return nil
}

// ownFiles are those that hold the segment.
func (s *Segment) ownFiles() []string {
	if s.DataFile == "" {
		return []string{s.File}
	}
	return []string{s.File, s.DataFile}
}

// derivedFiles are those that were made from the segment, and are wrong once it changes.
func (s *Segment) derivedFiles() []string {
	files := slices.Concat(s.Results, []string{stage.Log(s.Name), stage.Record(s.Name)})
	if s.Calibration == "" {
		return files
	}
	return append([]string{s.Calibration}, files...)
}

func isInFolder(path string) bool {
	return filepath.IsLocal(path) && !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return !isPlainName(name) })
}

// isPlainName reports whether a name is one visible file, which no command line takes for an option.
func isPlainName(name string) bool {
	return name != "" && name[0] != '.' && name[0] != '-' &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '/' || r == '\\' || !unicode.IsPrint(r) })
}
