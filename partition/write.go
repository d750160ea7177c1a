package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// WriteOptions adjust Write.
type WriteOptions struct {
	// Force allows an earlier result in the folder to be replaced.
	Force bool
	// Progress, if set, is told how many bytes are written. Calls do not overlap.
	Progress func(done, total int64)
	// Notice, if set, is told of calibration sets and vendor results that were removed because their segment changed.
	Notice func(message string)
	// Files, if set, returns more files for the folder, given the plan as plan.json will have it.
	Files func(*Plan) ([]File, error)
	// Reading gives the paths of files that the caller depends on. Like the model's own, they are never removed: a
	// write that would remove one fails.
	Reading []string
}

// mostWriters is enough to keep a disk busy.
const mostWriters = 4

// Write puts the segments, plan.json and the target's files into dir, which it creates if need be. opts may be nil.
//
// The files are built aside and moved in together, so a failure or a cancelled ctx leaves dir as it was. An earlier
// result is an error that matches fs.ErrExist, unless opts allows replacing it. Other files are never touched.
// If the folder has another writer, the error matches ErrBusy.
func (p *Plan) Write(ctx context.Context, dir string, opts *WriteOptions) error {
	folder, err := p.WriteFolder(ctx, dir, opts)
	if err != nil {
		return err
	}
	return folder.Close()
}

// WriteFolder is Write, and returns the folder still locked. Close it when done.
func (p *Plan) WriteFolder(ctx context.Context, dir string, opts *WriteOptions) (*Folder, error) {
	lock, err := stage.Acquire(dir)
	if err != nil {
		return nil, err
	}
	folder := &Folder{dir: dir, lock: lock}
	if err := folder.write(ctx, p, orDefaults(opts)); err != nil {
		lock.Release()
		return nil, err
	}
	return folder, nil
}

// Update rewrites plan.json and the files that go with it in a folder that already has the plan's segments, after a
// change to a plan from ReadPlan. Set Options.Target first to have the commands rebuilt. Of opts, only Files is used.
func (p *Plan) Update(dir string, opts *WriteOptions) error {
	lock, err := stage.Acquire(dir)
	if err != nil {
		return err
	}
	defer lock.Release()
	folder := &Folder{dir: dir, lock: lock}
	return folder.Update(p, opts)
}

func orDefaults(opts *WriteOptions) WriteOptions { return *cmp.Or(opts, &WriteOptions{}) }

func (f *Folder) write(ctx context.Context, plan *Plan, opts WriteOptions) error {
	if plan.source == nil {
		return errors.New("a plan that was read from a folder has no model to write from; call Split")
	}
	earlier, err := plan.earlierResult(f.dir, opts.Force)
	if err != nil {
		return err
	}
	written := *plan
	written.Segments = slices.Clone(plan.Segments)
	outputs, err := written.arrange(f.dir, earlier)
	if err != nil {
		return err
	}
	staged, err := f.lock.Begin()
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := writeSegments(ctx, staged, outputs, opts.Progress); err != nil {
		return err
	}
	replacing := &replacement{earlier: earlier, plan: &written, dir: f.dir, staged: staged}
	replacing.decide(ctx)
	if err := written.checkNotRead(f.dir, replacing.outdated, opts.Reading); err != nil {
		return err
	}
	written.Model = relativePath(f.dir, plan.source.model.File.Path)
	if err := written.stageIndex(staged, opts.Files); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := staged.Commit(replacing.outdated); err != nil {
		return err
	}
	f.plan = &written
	if opts.Notice != nil {
		for _, notice := range replacing.notices {
			opts.Notice(notice)
		}
	}
	return nil
}

// keeps reports whether a segment is one of Options.Keep, whose files stay as they are.
func (p *Plan) keeps(s Segment) bool { return p.source.parts[s.Name] == nil }

// earlierResult is the plan that dir holds, or an empty one.
func (p *Plan) earlierResult(dir string, force bool) (*Plan, error) {
	if _, err := os.Lstat(filepath.Join(dir, stage.Index)); err != nil {
		if slices.ContainsFunc(p.Segments, p.keeps) {
			return nil, fmt.Errorf("%s does not hold the segments to keep; write to their folder", text.Safe(dir))
		}
		return &Plan{}, nil
	}
	earlier, err := ReadPlan(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which files in %s are an earlier result: %w", text.Safe(dir), err)
	}
	if !force {
		return nil, text.Messagef("%s already holds a split; replace it with %s, or choose another folder", text.Safe(dir), option.Force).Matching(fs.ErrExist)
	}
	return earlier, nil
}

// arrange readies each new segment for writing, so that a missing weight or a file in the way is found first.
func (p *Plan) arrange(dir string, earlier *Plan) ([]*model.Output, error) {
	owned := map[string]bool{}
	for _, s := range earlier.Segments {
		for _, name := range s.ownFiles() {
			owned[name] = true
		}
	}
	var outputs []*model.Output
	for i := range p.Segments {
		s := &p.Segments[i]
		part := p.source.parts[s.Name]
		if part == nil {
			continue
		}
		out, err := p.source.model.Output(part, s.File)
		if err != nil {
			return nil, err
		}
		s.DataFile = out.DataName
		outputs = append(outputs, out)
		for _, name := range s.ownFiles() {
			if !isPlainName(name) {
				return nil, fmt.Errorf("%s is not a plain file name; leave Segment.File as Split set it", text.Quote(name))
			}
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && !owned[name] {
				return nil, stage.InTheWay(filepath.Join(dir, name))
			}
		}
	}
	return outputs, nil
}

func writeSegments(ctx context.Context, staged *stage.Stage, outputs []*model.Output, progress func(done, total int64)) error {
	var done int64
	total := lists.Sum(outputs, (*model.Output).Size)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostWriters))
	var reporting sync.Mutex
	advance := func(n int64) error {
		if progress != nil {
			reporting.Lock()
			defer reporting.Unlock()
			done += n
			progress(done, total)
		}
		return ctx.Err()
	}
	for _, out := range outputs {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return out.Write(staged, advance)
		})
	}
	return group.Wait()
}

// stageIndex builds plan.json and the files that describe the plan.
func (p *Plan) stageIndex(staged *stage.Stage, more func(*Plan) ([]File, error)) error {
	var files []File
	if p.Options.Target != nil {
		files = p.Options.Target.Equip(p)
	}
	if more != nil {
		extra, err := more(p)
		if err != nil {
			return err
		}
		files = append(files, extra...)
	}
	p.Files = slices.Clone(p.Files)
	for _, file := range files {
		if !isPlainName(file.Name) || file.Name == stage.Index {
			return fmt.Errorf("%s cannot be a file of the folder; give a plain file name", text.Quote(file.Name))
		}
		if err := staged.Add(file.Name, file.Content, file.Executable); err != nil {
			return err
		}
		if !slices.Contains(p.Files, file.Name) {
			p.Files = append(p.Files, file.Name)
		}
	}
	index, err := text.JSON(p)
	if err != nil {
		return err
	}
	return staged.Add(stage.Index, index, false)
}

// relativePath leads from dir, which may not exist yet, to file. It follows links in folders, as the system will.
func relativePath(dir, file string) string {
	parent, name := filepath.Split(file)
	target := filepath.Join(resolve(parent), name)
	if relative, err := filepath.Rel(resolve(dir), target); err == nil {
		target = relative // only another drive has none
	}
	return filepath.ToSlash(target)
}

func resolve(dir string) string {
	dir, _ = filepath.Abs(dir)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	if parent := filepath.Dir(dir); parent != dir {
		return filepath.Join(resolve(parent), filepath.Base(dir))
	}
	return dir
}
