package partition

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// ErrBusy is matched by the error for a folder that another command, program or Folder is writing.
// The message names that writer.
var ErrBusy = stage.ErrBusy

// Folder is a plan on disk, with its segments. Packages chain and convert work on one.
//
// A folder has one writer at a time. A Folder from OpenFolder or Plan.WriteFolder holds the lock until it is closed,
// or the process ends. Its methods must not be called while Replace, Update or Close runs.
type Folder struct {
	dir  string
	plan *Plan
	lock *stage.Lock // nil if the folder is only being read
}

// OpenFolder locks a folder that a plan was written to, and reads its plan. If a writer was killed there, it first
// puts the folder back as it was. It fails as ReadPlan does, or with an error that matches ErrBusy.
func OpenFolder(dir string) (*Folder, error) {
	if stat, err := os.Stat(dir); err != nil || !stat.IsDir() {
		return ReadFolder(dir) // which says what is wrong, and creates nothing
	}
	lock, err := stage.Acquire(dir)
	if err != nil {
		return nil, err
	}
	plan, err := ReadPlan(dir)
	if err != nil {
		lock.Release()
		return nil, err
	}
	return &Folder{dir: dir, plan: plan, lock: lock}, nil
}

// ReadFolder is OpenFolder without the lock, for running and verifying. It works on a read-only folder, and beside a
// writer. The result need not be closed.
func ReadFolder(dir string) (*Folder, error) {
	if stage.Interrupted(dir) {
		lock, err := stage.Acquire(dir)
		if err != nil {
			return nil, err
		}
		defer lock.Release()
	}
	plan, err := ReadPlan(dir)
	if err != nil {
		return nil, err
	}
	return &Folder{dir: dir, plan: plan}, nil
}

// Dir is the path that the folder was opened or written with.
func (f *Folder) Dir() string { return f.dir }

// Plan is what plan.json holds. If this Folder wrote it, it also still has its Options.Target and Options.Estimate.
func (f *Folder) Plan() *Plan { return f.plan }

// CheckLocked fails unless f holds the lock, which whatever changes the folder needs.
func (f *Folder) CheckLocked() error {
	if f.lock == nil {
		return fmt.Errorf("%s is closed, or was opened only for reading; open it with partition.OpenFolder", text.Safe(f.dir))
	}
	return nil
}

// Replace writes a new plan into the folder, as Plan.Write does with WriteOptions.Force. opts may be nil.
func (f *Folder) Replace(ctx context.Context, plan *Plan, opts *WriteOptions) error {
	if err := f.CheckLocked(); err != nil {
		return err
	}
	forced := orDefaults(opts)
	forced.Force = true
	return f.write(ctx, plan, forced)
}

// Update is Plan.Update, for a plan that has this folder's segments.
func (f *Folder) Update(plan *Plan, opts *WriteOptions) error {
	if err := f.CheckLocked(); err != nil {
		return err
	}
	if plan == nil {
		return errors.New("there is no plan to save; give a changed copy of Folder.Plan")
	}
	staged, err := f.lock.Begin()
	if err != nil {
		return err
	}
	defer staged.Discard()
	before := plan.Files
	if err := plan.stageIndex(staged, orDefaults(opts).Files); err != nil {
		return err
	}
	replaced := existing(staged.Path(""), before)
	if err := staged.Commit(slices.Concat(replaced, []string{stage.Index})); err != nil {
		return err
	}
	f.plan = plan
	return nil
}

// Close releases the lock. The folder can still be read. Closing a nil or closed Folder does nothing.
func (f *Folder) Close() error {
	if f != nil && f.lock != nil {
		f.lock.Release()
		f.lock = nil
	}
	return nil
}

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
