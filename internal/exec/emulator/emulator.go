// Package emulator runs a converted segment in what its vendor offers without a chip: Qualcomm's emulator, RKNN's
// simulator, or OpenVINO on the CPU. Each segment gets a supervised Python process of its own.
package emulator

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/host/machine"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

//go:embed run_segment.py
var runner []byte

// UnavailableError says that nothing on this machine can run what a folder's tool makes.
type UnavailableError struct{ error }

// Is makes it a mistake in the options, since the folder may be sound.
func (UnavailableError) Is(target error) bool { return target == partition.ErrOptions }

// vendorOf is the runner's name for the tools of a target, or "" if it has none.
func vendorOf(target string) string {
	for _, vendor := range []string{"qnn-htp", "rknn", "openvino"} {
		if strings.HasPrefix(target, vendor) {
			return vendor
		}
	}
	return ""
}

// Exists reports whether a target's vendor offers something that runs its results without a chip.
func Exists(target string) bool { return vendorOf(target) != "" }

// Emulator loads the converted segments of one folder.
type Emulator struct {
	MemoryOption option.Option // what the user raises to give the tools more memory

	chain     *chain.Chain
	target    targets.Target
	python    string
	maxMemory int64
	timeLimit func(*partition.Segment) time.Duration // for loading, and for each run
}

// New checks that a folder is converted. Its tools may take maxMemory, or with 0 what is available.
func New(c *chain.Chain, maxMemory int64) (*Emulator, error) {
	target, err := targets.Lookup(c.Target)
	if err != nil || !Exists(target.Name) {
		return nil, UnavailableError{errors.New("nothing here can run this folder's converted segments, since only the targets " +
			"qnn-htp, rknn and openvino have an emulator; on the device, use `compare` of the Python package")}
	}
	python, err := exec.LookPath(text.UsersShell.Program("python3"))
	if err != nil {
		return nil, UnavailableError{errors.New("cannot find Python; activate the environment in which the folder was converted")}
	}
	for _, s := range c.Segments {
		if s.Host {
			continue
		}
		steps := target.Steps(&s)
		if len(steps) == 0 {
			return nil, &chain.SegmentError{Segment: s.Name, Err: errors.New("it has no calibration set; run `onnxcut calib-set`, then `convert`")}
		}
		result := steps[len(steps)-1].Results[0]
		if _, err := os.Stat(c.Path(result)); err != nil {
			return nil, &chain.SegmentError{Segment: s.Name, Err: fmt.Errorf("%s is missing; run `onnxcut convert` first", text.Quote(result))}
		}
	}
	if maxMemory == 0 {
		maxMemory, _ = machine.AvailableMemory()
	}
	return &Emulator{MemoryOption: option.VerifyMaxMemory, chain: c, target: target, python: python, maxMemory: maxMemory, timeLimit: timeLimit}, nil
}

// timeLimit only ends a tool that hangs. The slowest emulator is many times faster.
func timeLimit(s *partition.Segment) time.Duration {
	const macsPerSecond = 20e6
	return 20*time.Minute + time.Duration(s.MACs/macsPerSecond)*time.Second
}

// job tells the runner what to load.
type job struct {
	Vendor  string             `json:"vendor"`
	Folder  string             `json:"folder"`
	Command []string           `json:"command"` // that converted the segment
	Result  string             `json:"result"`
	Inputs  []partition.Tensor `json:"inputs"`
	Outputs []partition.Tensor `json:"outputs"`
}

// Load starts a process that holds segment number i, until the result is closed or ctx ends.
func (e *Emulator) Load(ctx context.Context, i int) (*chain.Loaded, error) {
	s := &e.chain.Segments[i]
	p := &process{maxMemory: e.maxMemory, memoryOption: e.MemoryOption, timeLimit: e.timeLimit(s)}
	if err := e.load(ctx, p, s); err != nil {
		p.Close()
		return nil, chain.Blame(ctx, s, err)
	}
	return chain.NewLoaded(s, p), nil
}

func (e *Emulator) load(ctx context.Context, p *process, s *partition.Segment) error {
	if vendorOf(e.target.Name) == "rknn" { // its simulator builds the segment anew, and so cannot show a stale result
		set := ""
		if dtype.InIntegers(s.Precision) {
			set = s.Calibration
		}
		if err := stage.CheckRecord(ctx, e.chain.Folder.Dir(), s.Name, []string{s.File, s.DataFile}, set, nil); err != nil {
			return err
		}
	}
	folder, err := filepath.Abs(e.chain.Folder.Dir())
	if err != nil {
		return err
	}
	// The scripts are this release's, and lie apart, since Python would import whatever it found beside them.
	p.dir, err = os.MkdirTemp("", "onnxcut-emulator-")
	if err != nil {
		return err
	}
	steps := e.target.Steps(s)
	step := steps[len(steps)-1]
	for _, script := range []*partition.File{{Name: "run_segment.py", Content: runner}, step.Script} {
		if script != nil {
			err = errors.Join(err, os.WriteFile(filepath.Join(p.dir, script.Name), script.Content, 0o600))
		}
	}
	if err != nil {
		return err
	}
	command := &exec.Cmd{Path: e.python, Args: []string{e.python, "run_segment.py"}, Dir: p.dir}
	if err := p.start(ctx, command); err != nil {
		return err
	}
	return p.exchange(func() error {
		request := job{vendorOf(e.target.Name), folder, step.Command, step.Results[0], s.Inputs, s.Outputs}
		if err := json.NewEncoder(p.requests).Encode(request); err != nil {
			return err
		}
		_, err := p.answers.ReadBytes('\n')
		return err
	})
}
