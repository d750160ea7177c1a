package emulator

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/host/supervise"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// exitNotInstalled is the runner's exit code for a vendor's package that it cannot import.
const exitNotInstalled = 69

// exitNeedsChip is that for a result which the emulator lacks the means to load.
const exitNeedsChip = 68

// process is a running run_segment.py, which describes what crosses the two pipes.
type process struct {
	maxMemory    int64 // 0 if unknown
	memoryOption option.Option
	timeLimit    time.Duration
	dir          string // its working directory, with its scripts and its log

	requests io.Writer
	answers  *bufio.Reader
	stop     context.CancelCauseFunc
	ended    chan struct{}
	cause    error // why it ended
}

func (p *process) start(ctx context.Context, command *exec.Cmd) error {
	log, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		return err
	}
	requests, errIn := command.StdinPipe()
	answers, errOut := command.StdoutPipe() // both close when the process ends, which ends an exchange that is waiting
	if errIn != nil || errOut != nil {
		return errors.Join(errIn, errOut, log.Close())
	}
	command.Stderr = log
	p.requests = requests
	p.answers = bufio.NewReader(answers)
	p.ended = make(chan struct{})
	ctx, p.stop = context.WithCancelCause(ctx)
	go func() {
		defer close(p.ended)
		defer log.Close()
		result, err := supervise.Run(ctx, command, func(bytes int64) bool { return p.maxMemory == 0 || bytes <= p.maxMemory })
		p.cause = cmp.Or(err, context.Cause(ctx), p.explain(result))
	}()
	return nil
}

// explain says why the process ended before it was closed.
func (p *process) explain(result supervise.Result) error {
	if result.Stopped {
		return text.Messagef("the vendor's tool needs more than %s to run it; free some memory, raise %s, or split into more segments",
			text.Bytes(p.maxMemory), p.memoryOption)
	}
	log, _ := os.ReadFile(filepath.Join(p.dir, "log")) // without it, the exit code must do
	printed := strings.TrimSpace(string(log))
	lastLine := text.Shorten(printed[strings.LastIndex(printed, "\n")+1:], 400)
	if exit, ok := errors.AsType[*exec.ExitError](result.Err); ok && exit.ExitCode() == exitNotInstalled {
		return UnavailableError{fmt.Errorf("this Python cannot run it (%s); activate the environment in which it was converted", lastLine)}
	} else if ok && exit.ExitCode() == exitNeedsChip {
		return UnavailableError{errors.New(lastLine)}
	}
	return fmt.Errorf("the vendor's tool cannot run it (%w): %s; convert it again", cmp.Or(result.Err, io.EOF), lastLine)
}

// exchange gives one request and its answer the time limit.
func (p *process) exchange(talk func() error) error {
	timer := time.AfterFunc(p.timeLimit, func() {
		p.stop(fmt.Errorf("the vendor's tool gave no answer in %s; split into more segments", text.Seconds(p.timeLimit.Seconds())))
	})
	defer timer.Stop()
	err := talk()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*os.PathError)) {
		<-p.ended
		return p.cause
	}
	return err
}

// Run is as for ort.Session.
func (p *process) Run(_ context.Context, inputs, outputs []ort.Value) error {
	return p.exchange(func() error {
		if _, err := io.WriteString(p.requests, "run\n"); err != nil {
			return err
		}
		for _, input := range inputs {
			if _, err := p.requests.Write(input.Tensor.Data); err != nil {
				return err
			}
		}
		for i := range outputs {
			if err := p.read(&outputs[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *process) read(output *ort.Value) error {
	line, err := p.answers.ReadBytes('\n')
	if err != nil {
		return err
	}
	var header struct {
		DType string  `json:"dtype"`
		Shape []int64 `json:"shape"`
	}
	if err := json.Unmarshal(line, &header); err != nil {
		return err
	}
	if output.Tensor == nil { // its size depends on data
		output.Tensor = tensor.New(dtype.Parse(header.DType), header.Shape)
	}
	_, err = io.ReadFull(p.answers, output.Tensor.Data)
	return err
}

// Close ends the process, and removes all that it wrote.
func (p *process) Close() {
	if p.stop != nil {
		p.stop(nil)
		<-p.ended
	}
	_ = stage.RemoveAll(p.dir) // it is temporary
}
