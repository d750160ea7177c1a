package partition

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// replacement decides what stays of an earlier result, once a new plan's segments are staged. What was made from a
// segment stays only if the segment has the same bytes: otherwise it would have the right shape and the wrong content.
type replacement struct {
	earlier, plan *Plan
	dir           string
	staged        *stage.Stage

	outdated []string // the files and subfolders that must go
	notices  []string
}

func (r *replacement) decide(ctx context.Context) {
	if len(r.earlier.Segments) == 0 {
		return
	}
	r.outdated = append([]string{stage.Index}, r.earlier.Files...)
	current := map[string]*Segment{}
	for i := range r.plan.Segments {
		current[r.plan.Segments[i].Name] = &r.plan.Segments[i]
	}
	// Comparing reads every segment twice, which is wasted unless something was made from them.
	worthComparing := slices.ContainsFunc(r.earlier.Segments, func(s Segment) bool { return len(existing(r.dir, s.derivedFiles())) > 0 })
	// A calibration set comes from the segments before it, so it is only as good as they are. When some segments are
	// kept, the model is the same one, and how it is cut makes no difference.
	sameModel := slices.ContainsFunc(r.plan.Segments, r.plan.keeps)
	sameSoFar := true
	for i := range r.earlier.Segments {
		old := &r.earlier.Segments[i]
		now := current[old.Name]
		if now != nil && r.plan.keeps(*now) {
			continue
		}
		r.outdated = append(r.outdated, old.ownFiles()...)
		same := worthComparing && now != nil && sameRuns(old, now) && r.sameBytes(ctx, old, now)
		if same && sameSoFar {
			now.CalibratedFor = old.CalibratedFor
		}
		switch {
		case !same:
			r.remove(old.derivedFiles(), "segment %s has changed", old.Name)
		case old.Calibration != "" && !sameSoFar:
			r.remove(old.derivedFiles(), "a segment before %s has changed", old.Name)
		case old.Calibration != "" && (now.Host || !r.sameLayout(old, now)):
			r.remove(old.derivedFiles(), "segment %s no longer takes a set in that layout", old.Name)
		case r.plan.Target != r.earlier.Target || now.Host != old.Host:
			now.Calibration = old.Calibration
			r.remove(old.resultFiles(), "segment %s is now for another target", old.Name)
		default:
			now.Calibration = old.Calibration
			now.Precision = old.Precision // its results stay
		}
		sameSoFar = sameSoFar && (same || sameModel)
	}
}

func (r *replacement) remove(names []string, reason, segment string) {
	present := existing(r.dir, names)
	if len(present) > 0 {
		r.outdated = append(r.outdated, present...)
		r.notices = append(r.notices, fmt.Sprintf("removed %s: %s", text.Safe(strings.Join(present, ", ")), fmt.Sprintf(reason, segment)))
	}
}

// sameBytes goes by the digest that calibration recorded, if there is one: the file may have been replaced since.
// A conversion keeps a digest of its own, and checks it before it counts as done.
func (r *replacement) sameBytes(ctx context.Context, old, now *Segment) bool {
	if !slices.Equal(now.ownFiles(), old.ownFiles()) {
		return false
	}
	if old.CalibratedFor != "" {
		digest, err := stage.Digest(ctx, r.staged.Path(""), now.ownFiles()...)
		return err == nil && digest == old.CalibratedFor
	}
	return !slices.ContainsFunc(now.ownFiles(), func(name string) bool { return !r.staged.Unchanged(name) })
}

// sameRuns reports whether two segments run on the same slices or windows. One file can serve images of many sizes.
func sameRuns(old, now *Segment) bool {
	sameWindows := func(a, b Tensor) bool {
		return reflect.DeepEqual(a.Axis, b.Axis) && slices.Equal(a.WholeShape, b.WholeShape) &&
			slices.EqualFunc(a.Windows, b.Windows, func(v, w Window) bool {
				return v.Axis == w.Axis && v.Along == w.Along && slices.Equal(v.Starts, w.Starts) && slices.Equal(v.Keep, w.Keep)
			})
	}
	return old.Runs == now.Runs && slices.Equal(old.Grid, now.Grid) &&
		slices.EqualFunc(old.Inputs, now.Inputs, sameWindows) && slices.EqualFunc(old.Outputs, now.Outputs, sameWindows)
}

// sameLayout reports whether the set of old is laid out as now wants it.
func (r *replacement) sameLayout(old, now *Segment) bool {
	if old.CalibratedFor != "" {
		return r.plan.ChannelsLast == r.earlier.ChannelsLast &&
			slices.EqualFunc(old.Inputs, now.Inputs, func(a, b Tensor) bool { return a.Layout == b.Layout })
	}
	// The first release recorded no layout. Where the tool's commands read the set, it put the channels last, and told
	// the axes by their number alone.
	if !slices.Contains(slices.Concat(old.Commands...), old.Calibration) {
		return r.plan.ChannelsLast == r.earlier.ChannelsLast
	}
	return r.plan.ChannelsLast && !slices.ContainsFunc(now.Inputs, func(t Tensor) bool {
		return !slices.Contains([]string{"NC", "NWC", "NCHW"}, t.Layout) || t.Shape[0] != 1
	})
}

// checkNotRead fails if the outdated files and subfolders of dir hold a file of the model, or one of reading.
func (p *Plan) checkNotRead(dir string, outdated, reading []string) error {
	check := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return nil //nolint:nilerr // what cannot be listed is not being read
		case p.source.model.File.Uses(path):
			return fmt.Errorf("%s is the model that is being split, or its data, and would be removed with the earlier result; "+
				"move it out of %s, or choose another folder", text.Safe(path), text.Safe(dir))
		case stage.IsAmong(path, reading):
			return fmt.Errorf("%s is being read, and would be removed with the earlier result; "+
				"move it out of %s, or choose another folder", text.Safe(path), text.Safe(dir))
		}
		return nil
	}
	for _, name := range outdated {
		if err := filepath.WalkDir(filepath.Join(dir, name), check); err != nil {
			return err
		}
	}
	return nil
}

// existing keeps the names that dir has.
func existing(dir string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err != nil
	})
}
