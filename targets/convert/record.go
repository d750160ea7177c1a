package convert

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/targets"
)

// record holds the latest run of each command on a segment.
type record struct {
	Segment string      `json:"segment"` // the digest of its files
	Runs    []execution `json:"runs"`
}

// execution is what came of running one command.
type execution struct {
	Command   []string         `json:"command"`
	Outcome   outcome          `json:"outcome"`
	Seconds   float64          `json:"seconds"`
	Peak      int64            `json:"peak_bytes"`
	Inputs    string           `json:"calibration_stamp,omitempty"` // the digest of what it read besides the segment
	Results   []string         `json:"results,omitempty"`           // those that it did leave
	Sizes     map[string]int64 `json:"result_bytes,omitempty"`      // of the Results; older releases recorded none
	LeftOnCPU map[string]int   `json:"left_on_cpu,omitzero"`
	Findings  targets.Findings `json:"findings,omitzero"`
}

// isOld reports whether a run is of a release that did not look at its results.
func (e *execution) isOld() bool { return len(e.Sizes) < len(e.Results) }

type outcome string

const (
	done        outcome = "done"
	failed      outcome = "failed"
	interrupted outcome = "interrupted"
	overLimit   outcome = "over the limit"
	stalled     outcome = "out of time"
	killed      outcome = "killed"
	crowdedOut  outcome = "stopped to make room"
)

func (r *record) find(command []string) *execution {
	for i := range r.Runs {
		if slices.Equal(r.Runs[i].Command, command) {
			return &r.Runs[i]
		}
	}
	return nil
}

func (r *record) hasResults() bool {
	return slices.ContainsFunc(r.Runs, func(e execution) bool { return e.Outcome == done })
}

func (c *conversion) readJSON(name string, into any) bool {
	if stat, err := c.root.Stat(name); err != nil || !stat.Mode().IsRegular() {
		return false
	}
	content, err := c.root.ReadFile(name)
	return err == nil && json.Unmarshal(content, into) == nil
}

// saveRecord replaces the file in one step, so that a kill leaves the old one or the new one.
func (c *conversion) saveRecord(t *task) error {
	name := stage.Record(t.segment.Name)
	aside := path.Join(path.Dir(name), "."+path.Base(name))
	content, err := text.JSON(t.record)
	if err != nil {
		return err
	}
	c.makeWay(aside)
	err = c.root.WriteFile(aside, content, 0o666)
	if err == nil {
		err = c.root.Rename(aside, name)
	}
	return stage.WriteError(c.shown(name), err)
}

// makeWay readies the place of a file. It clears away a link or a device there, which would lead out of the folder.
// If that does not work, writing fails and says so.
func (c *conversion) makeWay(name string) {
	_ = c.root.MkdirAll(path.Dir(name), 0o777)
	if stat, err := c.root.Lstat(name); err == nil && !stat.Mode().IsRegular() && !stat.IsDir() {
		_ = stage.Remove(c.root, name)
	}
}
