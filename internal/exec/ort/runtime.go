// Package ort runs models in ONNX Runtime, on the CPU. It loads the shared library at run time, so no C compiler is
// needed to build it, and no library until Open is called.
//
// The library runs in a worker process, because some models and inputs crash it, as an integer division by zero does.
// The worker is this same program, started again: see worker.go. Requests and tensors cross in pipes.
package ort

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Runtime is a loaded ONNX Runtime. It and its sessions are for one goroutine at a time.
//
// A crash or a cancelled context ends the worker, and with it all sessions. The next Load starts a new one.
type Runtime struct {
	Path    string // of the library
	Version string

	start  func() (*worker, error)
	worker *worker
}

// Options say how a model runs. With the zero value it runs node by node as written, and frees each tensor at once.
type Options struct {
	Optimize bool // let the runtime fuse nodes, which changes the rounding
	Arena    bool // keep freed memory for the next tensor, which is faster and takes more
}

// Value is an input or output of a run.
type Value struct {
	Name   string
	Tensor *tensor.Tensor
	// Unchanged marks an input that is what it was in the session's last run, and need not be sent again.
	Unchanged bool
}

// Engine is what a worker runs models with. Tests use one of their own in place of ONNX Runtime.
type Engine interface {
	Version() string
	// Load also reports whether the model would load only with basic optimisations.
	Load(path string, options Options) (model Model, simplified bool, err error)
}

// Model is a model that an Engine has loaded.
type Model interface {
	// Run hands the named outputs to use. They are valid only during that call.
	Run(inputs []Value, outputs []string, use func([]*tensor.Tensor)) error
	Close()
}

// Using returns a runtime whose worker is a goroutine with the given engine.
func Using(ctx context.Context, engine Engine) (*Runtime, error) {
	r := &Runtime{start: func() (*worker, error) { return startGoroutine(func(string) (Engine, error) { return engine, nil }) }}
	return r, r.ensureWorker(ctx)
}

func load(ctx context.Context, path string) (*Runtime, error) {
	r := &Runtime{Path: path, start: startWorker}
	if err := r.ensureWorker(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Runtime) ensureWorker(ctx context.Context) error {
	if r.worker != nil && !r.worker.ended {
		return nil
	}
	w, err := r.start()
	if err != nil {
		return fmt.Errorf("no process can be started for it: %w", err)
	}
	answer, err := w.ask(ctx, request{Kind: openEngine, Path: r.Path}, nil, nil)
	if err != nil {
		w.end()
		return err
	}
	r.worker, r.Version = w, answer.Version
	return nil
}

// Close ends the worker.
func (r *Runtime) Close() {
	if r.worker != nil {
		r.worker.end()
	}
}

// Session is a loaded model.
type Session struct {
	// Simplified says that the model would not load as written, and runs with the runtime's basic optimisations.
	Simplified bool
	// Temporary is a folder for Close to remove, since Windows keeps a file while the runtime has it mapped.
	Temporary string

	worker *worker
	id     int
}

// Load reads the model at path.
func (r *Runtime) Load(ctx context.Context, path string, options Options) (*Session, error) {
	if err := r.ensureWorker(ctx); err != nil {
		return nil, err
	}
	answer, err := r.worker.ask(ctx, request{Kind: loadModel, Path: path, Options: options}, nil, nil)
	if err != nil {
		return nil, err
	}
	return &Session{Simplified: answer.Simplified, worker: r.worker, id: answer.Session}, nil
}

// Close releases the model, and hands its memory back to the system.
func (s *Session) Close() {
	_, _ = s.worker.ask(context.Background(), request{Kind: closeModel, Session: s.id}, nil, nil) // if it has ended, all is released
	_ = stage.RemoveAll(s.Temporary)
}

// Run computes outputs from inputs. An output that has a Tensor is written into it, and must have its type and shape;
// any other gets a new Tensor. If ctx ends, Run returns at once and the outputs must not be used.
func (s *Session) Run(ctx context.Context, inputs, outputs []Value) error {
	if len(outputs) == 0 {
		return nil
	}
	run := request{Kind: runModel, Session: s.id}
	var sent []*tensor.Tensor
	for _, v := range inputs {
		run.Inputs = append(run.Inputs, input{Name: v.Name, Header: headerOf(v.Tensor), Unchanged: v.Unchanged})
		if !v.Unchanged {
			sent = append(sent, v.Tensor)
		}
	}
	run.Outputs = lists.Map(outputs, func(v Value) string { return v.Name })
	var mismatch error
	_, err := s.worker.ask(ctx, run, sent, func(i int, h header) *tensor.Tensor {
		output := &outputs[i]
		if output.Tensor != nil && h.describes(output.Tensor) {
			return output.Tensor
		}
		if output.Tensor != nil && mismatch == nil {
			mismatch = fmt.Errorf("output %s came out as %s, not %s", text.Quote(output.Name), tensor.Describe(h.Type, h.Shape), output.Tensor)
		}
		output.Tensor = h.allocate()
		return output.Tensor
	})
	return errors.Join(err, mismatch)
}

func (h header) describes(t *tensor.Tensor) bool {
	return h.Type == t.Type && slices.Equal(h.Shape, t.Shape) && h.Digest == t.Digest
}
