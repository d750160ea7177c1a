package convert

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path"
	"slices"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// record holds the latest run of each command on a segment.
type record struct {
	Segment string `json:"segment"` // its fingerprint
	Runs    []run  `json:"runs"`
}

type run struct {
	Command []string `json:"command"`
	Outcome outcome  `json:"outcome"`
	Seconds float64  `json:"seconds"`
	Peak    int64    `json:"peak_bytes"`
	Stamp   string   `json:"calibration_stamp,omitempty"`
	Results []string `json:"results,omitempty"` // those that it did leave
}

type outcome string

const (
	done        outcome = "done"
	failed      outcome = "failed"
	interrupted outcome = "interrupted"
	overLimit   outcome = "over the limit"
	killed      outcome = "killed"
	crowdedOut  outcome = "stopped to make room"
)

func (r *record) find(command []string) *run {
	if i := slices.IndexFunc(r.Runs, func(run run) bool { return slices.Equal(run.Command, command) }); i >= 0 {
		return &r.Runs[i]
	}
	return nil
}

// forget drops the runs of steps.
func (r *record) forget(steps []step) {
	r.Runs = slices.DeleteFunc(r.Runs, func(run run) bool {
		return slices.ContainsFunc(steps, func(s step) bool { return slices.Equal(s.Command, run.Command) })
	})
}

func (r *record) hasResults() bool {
	return slices.ContainsFunc(r.Runs, func(run run) bool { return run.Outcome == done })
}

// fingerprint tells a segment from another of the same name, in case a record has outlived its own.
func fingerprint(s *partition.Segment) string {
	encoded, _ := json.Marshal([]any{s.Span, s.Inputs, s.Outputs, s.Runs, s.Nodes, s.WeightBytes}) // plain data
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

// readRecord takes a record that is missing, damaged or of another segment for an empty one: the work is then redone.
func (c *conversion) readRecord(s *partition.Segment) record {
	var r record
	if !c.readJSON(stage.Record(s.Name), &r) || r.Segment != fingerprint(s) {
		return record{Segment: fingerprint(s)}
	}
	return r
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
	if err = errors.Join(err, file.Close()); err == nil {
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
