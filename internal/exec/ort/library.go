package ort

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
)

// telemetryVariable keeps newer releases from reporting to their maker. They read it as they load.
const telemetryVariable = "ORT_DISABLE_TELEMETRY"

// telemetrySetting is the user's own, or else turns telemetry off.
func telemetrySetting() string {
	if setting, set := os.LookupEnv(telemetryVariable); set {
		return setting
	}
	return "1"
}

// library is the Engine that calls ONNX Runtime. It lasts as long as its process: the library's static destructors
// are not safe to run early.
type library struct {
	version string
	api     *api
	types   typeCodes

	env, cpu, allocator handle
}

func openLibrary(path string) (Engine, error) {
	if err := os.Setenv(telemetryVariable, telemetrySetting()); err != nil {
		return nil, err
	}
	entry, err := loadSymbol(path, "OrtGetApiBase")
	if err != nil {
		return nil, err
	}
	address, _, _ := purego.SyscallN(entry)
	base := foreign[apiBase](address)
	version, _, _ := purego.SyscallN(base.getVersionString)
	table, _, _ := purego.SyscallN(base.getAPI, apiVersion)
	if table == 0 {
		return nil, fmt.Errorf("it is version %s, and 1.%d or later is needed", goString(version), apiVersion)
	}
	l := &library{version: goString(version), api: foreign[api](table)}
	err = l.api.call(createEnv, logOnlyFatal, uintptr(unsafe.Pointer(cString("onnxcut"))), uintptr(unsafe.Pointer(&l.env)))
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		l.api.call(disableTelemetryEvents, l.env),
		l.api.call(createCPUMemoryInfo, deviceAllocator, defaultMemory, uintptr(unsafe.Pointer(&l.cpu))),
		l.api.call(getAllocatorWithDefaultOptions, uintptr(unsafe.Pointer(&l.allocator))))
	if err != nil {
		return nil, err
	}
	l.types = l.probeTypeCodes()
	return l, nil
}

func (l *library) Version() string { return l.version }

func (l *library) Load(path string, options Options) (Model, bool, error) {
	if options.Optimize {
		model, err := l.create(path, optimizeAll, options.Arena)
		return model, false, err
	}
	model, err := l.create(path, optimizeNothing, options.Arena)
	if err == nil {
		return model, false, nil
	}
	// The pass that runs float16 in float32 trips over a Cast from float16 to float16, which exporters leave in attention.
	if simplified, basicErr := l.create(path, optimizeBasic, options.Arena); basicErr == nil {
		return simplified, true, nil
	}
	return nil, false, err
}

func (l *library) create(path string, level uintptr, arena bool) (*librarySession, error) {
	a := l.api
	var settings handle
	if err := a.call(createSessionOptions, uintptr(unsafe.Pointer(&settings))); err != nil {
		return nil, err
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
		return nil, err
	}
	s := &librarySession{library: l}
	return s, a.call(createSession, l.env, uintptr(nativePath(path)), settings, uintptr(unsafe.Pointer(&s.handle)))
}
