//go:build !windows

package ort

import (
	"os"
	"os/exec"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

func loadSymbol(path, name string) (uintptr, error) {
	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return 0, err
	}
	symbol, err := purego.Dlsym(library, name)
	if err != nil {
		_ = purego.Dlclose(library) // nothing of it is in use
	}
	return symbol, err
}

func nativePath(path string) unsafe.Pointer { return unsafe.Pointer(cString(path)) }

// inherit passes files on to a command, and returns the descriptors that they will have there.
func inherit(command *exec.Cmd, requests, responses *os.File) ([]uintptr, error) {
	command.ExtraFiles = []*os.File{requests, responses}
	return []uintptr{3, 4}, nil
}

// mallocTrim is 0 outside glibc, the allocator that holds on to freed memory.
var mallocTrim = sync.OnceValue(func() uintptr {
	symbol, _ := purego.Dlsym(purego.RTLD_DEFAULT, "malloc_trim")
	return symbol
})

func trimHeap() {
	if trim := mallocTrim(); trim != 0 {
		purego.SyscallN(trim, 0)
	}
}
