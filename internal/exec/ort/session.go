package ort

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Options say how a model runs. With the zero value it runs node by node as written, and frees each tensor at once.
type Options struct {
	Optimize bool // let the runtime fuse nodes, which changes the rounding
	Arena    bool // keep freed memory for the next tensor, which is faster and takes more
}

// Session is a loaded model.
type Session struct {
	// Simplified says that the model would not load as written, and runs with the runtime's basic optimisations.
	Simplified bool

	runtime *Runtime
	handle  handle
}

// Value is an input or output of a run.
type Value struct {
	Name   string
	Tensor *tensor.Tensor
}

// Load reads the model at path.
func (r *Runtime) Load(ctx context.Context, path string, options Options) (*Session, error) {
	s := &Session{runtime: r}
	if err := r.do(ctx, func() error { return s.load(path, options) }); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) load(path string, options Options) error {
	if options.Optimize {
		return s.create(path, optimizeAll, options.Arena)
	}
	err := s.create(path, optimizeNothing, options.Arena)
	// The pass that runs float16 in float32 trips over a Cast from float16 to float16, which exporters leave in attention.
	if err != nil && s.create(path, optimizeBasic, options.Arena) == nil {
		s.Simplified = true
		return nil
	}
	return err
}

func (s *Session) create(path string, level uintptr, arena bool) error {
	a := s.runtime.api
	var settings handle
	if err := a.call(createSessionOptions, uintptr(unsafe.Pointer(&settings))); err != nil {
		return err
	}
	defer a.release(releaseSessionOptions, settings)
	err := errors.Join(
		a.call(setSessionGraphOptimizationLevel, settings, level),
		// With a memory pattern, the second run takes one large block on top of all that the first one took.
		a.call(disableMemPattern, settings),
		// Left to itself, the runtime ignores a container's CPU limit, and its idle threads spin on cores that others need.
		a.call(setIntraOpNumThreads, settings, uintptr(runtime.GOMAXPROCS(0))),
		a.call(addSessionConfigEntry, settings,
			uintptr(unsafe.Pointer(cString("session.intra_op.allow_spinning"))), uintptr(unsafe.Pointer(cString("0")))))
	if err == nil && !arena {
		err = a.call(disableCPUMemArena, settings)
	}
	if err != nil {
		return err
	}
	return a.call(createSession, s.runtime.env, uintptr(nativePath(path)), settings, uintptr(unsafe.Pointer(&s.handle)))
}

// Close releases the model.
func (s *Session) Close() {
	s.runtime.cleanUp(func() {
		s.runtime.api.release(releaseSession, s.handle)
		s.handle = 0
	})
}

// Run computes outputs from inputs. An output that has a Tensor is written into it, with no copy, and must have its
// type and shape; any other gets a new Tensor. If ctx ends, Run returns at once and the outputs must not be used.
func (s *Session) Run(ctx context.Context, inputs, outputs []Value) error {
	if len(outputs) == 0 {
		return nil
	}
	return s.runtime.do(ctx, func() error {
		c := &call{Session: s, api: s.runtime.api}
		defer c.release()
		return c.run(ctx, inputs, outputs)
	})
}

// call holds what one run allocates.
type call struct {
	*Session
	api             *api
	pinned          runtime.Pinner
	options         handle
	inputs, outputs []handle
}

func (c *call) release() {
	c.api.release(releaseValue, slices.Concat(c.inputs, c.outputs)...)
	c.api.release(releaseRunOptions, c.options)
	c.pinned.Unpin()
}

func (c *call) run(ctx context.Context, inputs, outputs []Value) error {
	inputNames, err := c.bind(inputs, &c.inputs)
	if err != nil {
		return err
	}
	outputNames, err := c.bind(outputs, &c.outputs)
	if err != nil {
		return err
	}
	if err := c.api.call(createRunOptions, uintptr(unsafe.Pointer(&c.options))); err != nil {
		return err
	}
	stop := c.terminateWith(ctx)
	err = c.api.call(run, c.handle, c.options,
		uintptr(address(inputNames)), uintptr(address(c.inputs)), uintptr(len(inputs)),
		uintptr(address(outputNames)), uintptr(len(outputs)), uintptr(address(c.outputs)))
	stop()
	if err != nil {
		return err
	}
	return c.collect(inputs, outputs)
}

// terminateWith makes the run stop at its next node when ctx ends.
func (c *call) terminateWith(ctx context.Context) (stop func()) {
	told := make(chan struct{})
	withdraw := context.AfterFunc(ctx, func() {
		defer close(told)
		_ = c.api.call(runOptionsSetTerminate, c.options) // it only sets a flag
	})
	return func() {
		if !withdraw() {
			<-told
		}
	}
}

// bind lends the tensors of values to the runtime, and returns their names as C strings.
func (c *call) bind(values []Value, handles *[]handle) ([]*byte, error) {
	names := make([]*byte, len(values))
	*handles = make([]handle, len(values))
	for i, v := range values {
		names[i] = cString(v.Name)
		c.pinned.Pin(names[i])
		t := v.Tensor
		if t == nil {
			continue
		}
		c.pinned.Pin(address(t.Data))
		err := c.api.call(createTensorWithDataAsOrtValue, c.runtime.cpu, uintptr(address(t.Data)), uintptr(len(t.Data)),
			uintptr(address(t.Shape)), uintptr(len(t.Shape)), uintptr(t.Type), uintptr(unsafe.Pointer(&(*handles)[i])))
		if err != nil {
			return nil, fmt.Errorf("tensor %s: %w", text.Quote(v.Name), err)
		}
	}
	return names, nil
}

func (c *call) collect(inputs, outputs []Value) (err error) {
	for i := range outputs {
		output := &outputs[i]
		if output.Tensor == nil {
			if output.Tensor, err = c.copyOut(c.outputs[i]); err != nil {
				return fmt.Errorf("output %s: %w", text.Quote(output.Name), err)
			}
		} else if at := slices.IndexFunc(inputs, func(v Value) bool { return v.Name == output.Name }); at >= 0 {
			copy(output.Tensor.Data, inputs[at].Tensor.Data) // no node makes it, so the runtime has not written it
		}
	}
	return nil
}

func (c *call) copyOut(value handle) (*tensor.Tensor, error) {
	var info, data handle
	if err := c.api.call(getTensorTypeAndShape, value, uintptr(unsafe.Pointer(&info))); err != nil {
		return nil, err
	}
	defer c.api.release(releaseTensorTypeAndShapeInfo, info)
	var code int32
	var rank uintptr
	err := errors.Join(
		c.api.call(getTensorElementType, info, uintptr(unsafe.Pointer(&code))),
		c.api.call(getDimensionsCount, info, uintptr(unsafe.Pointer(&rank))),
		c.api.call(getTensorMutableData, value, uintptr(unsafe.Pointer(&data))))
	shape := make([]int64, rank)
	if err := errors.Join(err, c.api.call(getDimensions, info, uintptr(address(shape)), rank)); err != nil {
		return nil, err
	}
	elementType := onnxType(code)
	size, err := tensor.Size(elementType, shape)
	if err != nil {
		return nil, err
	}
	t := tensor.New(elementType, shape)
	copy(t.Data, unsafe.Slice(foreign[byte](data), size))
	return t, nil
}

func address[E any](s []E) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }
