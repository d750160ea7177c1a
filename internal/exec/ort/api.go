package ort

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/onnxcut/onnxcut/internal/text"
)

// apiVersion is that of ONNX Runtime 1.11. Later releases serve it too.
const apiVersion = 11

// function is a position in the OrtApi table, which only ever grows at its end.
type function int

const (
	getErrorMessage                  function = 2
	createEnv                        function = 3
	disableTelemetryEvents           function = 6
	createSession                    function = 7
	run                              function = 9
	createSessionOptions             function = 10
	disableMemPattern                function = 17
	disableCPUMemArena               function = 19
	setSessionGraphOptimizationLevel function = 23
	setIntraOpNumThreads             function = 24
	createTensorWithDataAsOrtValue   function = 49
	getTensorMutableData             function = 51
	getStringTensorDataLength        function = 53
	getStringTensorContent           function = 54
	getTensorElementType             function = 60
	getDimensionsCount               function = 61
	getDimensions                    function = 62
	getTensorTypeAndShape            function = 65
	getValueType                     function = 67
	createCPUMemoryInfo              function = 69
	getAllocatorWithDefaultOptions   function = 78
	getValue                         function = 80
	getValueCount                    function = 81
	releaseStatus                    function = 93
	releaseSession                   function = 95
	releaseValue                     function = 96
	releaseTensorTypeAndShapeInfo    function = 99
	releaseSessionOptions            function = 100
	addSessionConfigEntry            function = 130
	hasValue                         function = 192
	functionCount                             = 193
)

// Values of the C API's enumerations.
const (
	logOnlyFatal    = 4 // every error also comes back as a status
	optimizeNothing = 0
	optimizeBasic   = 1
	optimizeAll     = 99
	deviceAllocator = 0
	defaultMemory   = 0
)

// The kinds of value.
const (
	absentKind   = 0 // an optional without content
	tensorKind   = 1
	sequenceKind = 2
	mapKind      = 3
)

// handle points to an object that ONNX Runtime owns.
type handle = uintptr

// api is the OrtApi table.
type api [functionCount]uintptr

// apiBase is the OrtApiBase table.
type apiBase struct{ getAPI, getVersionString uintptr }

// call calls a function that returns a status. A Go pointer must become a uintptr in the argument list itself.
//
//go:uintptrescapes
func (a *api) call(f function, args ...uintptr) error {
	status, _, _ := purego.SyscallN(a[f], args...)
	if status == 0 {
		return nil
	}
	defer a.release(releaseStatus, status)
	message, _, _ := purego.SyscallN(a[getErrorMessage], status)
	// The message quotes names from the model.
	return errors.New(text.Shorten(strings.Join(strings.Fields(goString(message)), " "), 1000))
}

func (a *api) release(f function, objects ...handle) {
	for _, object := range objects {
		if object != 0 {
			purego.SyscallN(a[f], object)
		}
	}
}

// foreign gives a type to an address outside Go's memory.
func foreign[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

func goString(address uintptr) string {
	length := uintptr(0)
	for *foreign[byte](address + length) != 0 {
		length++
	}
	return string(unsafe.Slice(foreign[byte](address), length))
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }
