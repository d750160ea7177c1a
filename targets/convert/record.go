package convert

import (
	"encoding/json"
	"errors"
	"os"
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
	LeftOnCPU map[string]int   `json:"left_on_cpu,omitzero"`
	Findings  targets.Findings `json:"findings,omitzero"`
}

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

// forget drops the runs of commands.
func (r *record) forget(commands []command) {
	r.Runs = slices.DeleteFunc(r.Runs, func(e execution) bool {
		return slices.ContainsFunc(commands, func(cmd command) bool { return slices.Equal(cmd.Command, e.Command) })
	})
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
	file, err := c.create(aside, os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = c.root.Rename(aside, name)
	}
	return stage.WriteError(c.shown(name), err)
}

// create opens a file of our own in the folder. It clears away a link or a device that lies in its place.
func (c *conversion) create(name string, flag int) (*os.File, error) {
	if err := c.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return nil, stage.WriteError(c.shown(name), err)
	}
	c.removeSpecial(name)
	file, err := c.root.OpenFile(name, os.O_RDWR|os.O_CREATE|flag, 0o666)
	return file, stage.WriteError(c.shown(name), err)
}

func (c *conversion) removeSpecial(name string) {
	if stat, err := c.root.Lstat(name); err == nil && !stat.Mode().IsRegular() && !stat.IsDir() {
		_ = c.root.Remove(name) // if it stays, writing fails and says so
	}
}
