// Package ort runs models in ONNX Runtime, on the CPU. It loads the shared library at run time, so no C compiler is
// needed to build it, and no library until Open is called.
package ort

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Runtime is a loaded ONNX Runtime. It and its sessions are for one goroutine at a time.
type Runtime struct {
	Path    string // of the library
	Version string

	api      *api
	env, cpu handle
	// jobs run in order on one thread. A caller that is interrupted can thus leave at once, and what it then closes
	// is released when the runtime has stopped using it.
	jobs      chan func()
	abandoned <-chan struct{} // closed at the end of the last job that nobody waited for
}

func load(path string) (*Runtime, error) {
	// The library stays mapped for good: its static destructors are not safe to run early.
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
	r := &Runtime{Path: path, Version: goString(version), api: foreign[api](table), jobs: make(chan func(), 64)}
	go func() {
		runtime.LockOSThread() // malloc keeps a heap for each thread that calls it
		defer runtime.UnlockOSThread()
		for job := range r.jobs {
			job()
		}
	}()
	if err := r.start(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Runtime) start() error {
	err := r.api.call(createEnv, logOnlyFatal, uintptr(unsafe.Pointer(cString("onnxcut"))), uintptr(unsafe.Pointer(&r.env)))
	if err != nil {
		return err
	}
	return errors.Join(
		r.api.call(disableTelemetryEvents, r.env),
		r.api.call(createCPUMemoryInfo, deviceAllocator, defaultMemory, uintptr(unsafe.Pointer(&r.cpu))))
}

// Close releases the runtime. Its sessions must be closed first.
func (r *Runtime) Close() {
	r.cleanUp(func() {
		r.api.release(releaseMemoryInfo, r.cpu)
		r.api.release(releaseEnv, r.env)
	})
	close(r.jobs)
}

// ReturnMemory hands what Go and ONNX Runtime have freed back to the system, since neither can use the other's.
func ReturnMemory() {
	debug.FreeOSMemory()
	trimHeap()
}

// do runs job, and waits for it unless ctx ends first.
func (r *Runtime) do(ctx context.Context, job func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var err error
	done := r.submit(func() { err = job() })
	select {
	case <-done:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
		r.abandoned = done
	}
	return ctx.Err()
}

// cleanUp runs job, and waits for it unless an abandoned job is in its way.
func (r *Runtime) cleanUp(job func()) {
	done := r.submit(job)
	if r.abandoned != nil {
		select {
		case <-r.abandoned:
		default:
			return
		}
	}
	<-done
}

func (r *Runtime) submit(job func()) <-chan struct{} {
	done := make(chan struct{})
	r.jobs <- func() {
		defer close(done)
		job()
	}
	return done
}
