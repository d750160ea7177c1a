package ort

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// librarySession is a Model in ONNX Runtime.
type librarySession struct {
	*library
	handle handle
}

func (s *librarySession) Close() {
	s.api.release(releaseSession, s.handle)
	trimHeap()
}

func (s *librarySession) Run(inputs []Value, outputs []string, use func([]*tensor.Tensor)) error {
	var pinned runtime.Pinner
	defer pinned.Unpin()
	pinnedName := func(name string) *byte {
		c := cString(name)
		pinned.Pin(c)
		return c
	}
	inputNames, inputValues := make([]*byte, len(inputs)), make([]handle, len(inputs))
	defer s.api.release(releaseValue, inputValues...)
	for i, v := range inputs {
		inputNames[i] = pinnedName(v.Name)
		pinned.Pin(address(v.Tensor.Data))
		if err := s.lend(v.Tensor, s.types.codeOf(v.Tensor.Type), &inputValues[i]); err != nil {
			return fmt.Errorf("tensor %s: %w", text.Quote(v.Name), err)
		}
	}
	outputNames, outputValues := lists.Map(outputs, pinnedName), make([]handle, len(outputs))
	defer s.api.release(releaseValue, outputValues...)
	const noRunOptions = 0
	err := s.api.call(run, s.handle, noRunOptions,
		uintptr(address(inputNames)), uintptr(address(inputValues)), uintptr(len(inputs)),
		uintptr(address(outputNames)), uintptr(len(outputs)), uintptr(address(outputValues)))
	if err != nil {
		return err
	}
	results := make([]*tensor.Tensor, len(outputs))
	for i, value := range outputValues {
		results[i], err = s.read(value)
		if err != nil {
			return fmt.Errorf("output %s: %w", text.Quote(outputs[i]), err)
		}
	}
	use(results)
	return nil
}

// lend makes a value of the runtime's that uses the memory of t.
func (l *library) lend(t *tensor.Tensor, code int32, value *handle) error {
	return l.api.call(createTensorWithDataAsOrtValue, l.cpu, uintptr(address(t.Data)), uintptr(len(t.Data)),
		uintptr(address(t.Shape)), uintptr(len(t.Shape)), uintptr(code), uintptr(unsafe.Pointer(value)))
}

func address[E any](s []E) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }
