package ort

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
)

// pipesVariable marks a process as a worker, and gives the handles of its two pipes.
const pipesVariable = "ONNXCUT_RUNTIME_PIPES"

// A program that imports this package can be its own worker, and so needs no other executable. Its main never starts.
func init() {
	var requests, responses uintptr
	if _, err := fmt.Sscan(os.Getenv(pipesVariable), &requests, &responses); err != nil {
		return
	}
	// Ctrl-C reaches both processes. If the worker died of it, that would look like a crash.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // it ends when the program does, however that happens
		os.Exit(0)
	}()
	serve(newLink(os.NewFile(requests, "requests"), os.NewFile(responses, "responses")), openLibrary)
	os.Exit(0)
}

// worker is the program's side of the link.
type worker struct {
	link      *link
	interrupt func()       // breaks the link; any goroutine may call it
	wait      func() error // after interrupt, says why the worker ended
	ended     bool
}

// ask sends a request with its tensors, and reads the response. place gives the tensor to read each output into.
func (w *worker) ask(
	ctx context.Context, r request, tensors []*tensor.Tensor, place func(int, header) *tensor.Tensor,
) (response, error) {
	if err := ctx.Err(); err != nil {
		return response{}, err
	}
	if w.ended {
		return response{}, errors.New("its process has ended")
	}
	withdraw := context.AfterFunc(ctx, w.interrupt)
	answer, err := w.exchange(r, tensors, place)
	if !withdraw() {
		w.end()
		return response{}, ctx.Err()
	}
	if err != nil {
		w.ended = true
		return response{}, w.wait()
	}
	if answer.Error != "" {
		return response{}, errors.New(answer.Error)
	}
	return answer, nil
}

func (w *worker) exchange(r request, tensors []*tensor.Tensor, place func(int, header) *tensor.Tensor) (response, error) {
	var answer response
	if err := w.link.send(r, tensors); err != nil {
		return answer, err
	}
	if err := w.link.decoder.Decode(&answer); err != nil {
		return answer, err
	}
	for i, h := range answer.Outputs {
		if err := w.link.fill(place(i, h)); err != nil {
			return answer, err
		}
	}
	return answer, nil
}

func (w *worker) end() {
	if !w.ended {
		w.ended = true
		w.interrupt()
		_ = w.wait() // we ended it ourselves
	}
}

func startWorker() (*worker, error) {
	if isSharedLibrary() {
		return startGoroutine(openLibrary)
	}
	return startProcess()
}

// isSharedLibrary reports whether the executable is another program's, which would not become a worker.
func isSharedLibrary() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && slices.Contains([]string{"c-shared", "c-archive", "plugin"}, s.Value)
	})
}

// startGoroutine starts a worker that cannot outlive a crash, and that finishes its run even when interrupted.
func startGoroutine(open func(string) (Engine, error)) (*worker, error) {
	readRequests, writeRequests := io.Pipe()
	readResponses, writeResponses := io.Pipe()
	go serve(newLink(readRequests, writeResponses), open)
	interrupt := func() {
		_ = writeRequests.Close()
		_ = readResponses.Close()
	}
	wait := func() error { return errors.New("its goroutine has ended") }
	return &worker{link: newLink(readResponses, writeRequests), interrupt: interrupt, wait: wait}, nil
}

func startProcess() (*worker, error) {
	command, err := selfCommand()
	if err != nil {
		return nil, err
	}
	readRequests, writeRequests, err := largePipe()
	if err != nil {
		return nil, err
	}
	defer readRequests.Close()
	readResponses, writeResponses, err := largePipe()
	if err != nil {
		_ = writeRequests.Close()
		return nil, err
	}
	defer writeResponses.Close()
	closeOurEnds := func() {
		_ = writeRequests.Close()
		_ = readResponses.Close()
	}
	printed := &firstBytes{}
	command.Stderr = printed
	if err := launch(command, readRequests, writeResponses); err != nil {
		closeOurEnds()
		return nil, err
	}
	wait := func() error {
		closeOurEnds()
		_ = command.Wait() // ProcessState tells more
		return describeCrash(command.ProcessState.String(), string(*printed))
	}
	kill := func() { _ = command.Process.Kill() } // it fails only if the worker has ended
	return &worker{link: newLink(readResponses, writeRequests), interrupt: kill, wait: wait}, nil
}

func selfCommand() (*exec.Cmd, error) {
	path := "/proc/self/exe" // it is still this program if the file has been replaced or removed
	if _, err := os.Stat(path); err != nil || runtime.GOOS != "linux" {
		path, err = os.Executable()
		if err != nil {
			return nil, err
		}
	}
	return &exec.Cmd{Path: path, Args: []string{os.Args[0], "onnxruntime-worker"}}, nil
}

func launch(command *exec.Cmd, requests, responses *os.File) error {
	handles, err := inherit(command, requests, responses)
	if err != nil {
		return err
	}
	command.Env = append(os.Environ(),
		fmt.Sprintf("%s=%d %d", pipesVariable, handles[0], handles[1]),
		fmt.Sprintf("GOMAXPROCS=%d", runtime.GOMAXPROCS(0)),
		telemetryVariable+"="+telemetrySetting())
	if _, err := command.StdinPipe(); err != nil { // Wait closes it
		return err
	}
	return command.Start()
}
