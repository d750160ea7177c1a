package ort

import (
	"os"
	"os/exec"
	"syscall"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

func loadSymbol(path, name string) (uintptr, error) {
	// These flags keep the current directory out of the search for the library's own dependencies.
	const search = windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
	library, err := windows.LoadLibraryEx(path, 0, search)
	if err != nil {
		return 0, err
	}
	symbol, err := windows.GetProcAddress(library, name)
	if err != nil {
		_ = windows.FreeLibrary(library) // nothing of it is in use
	}
	return symbol, err
}

func nativePath(path string) unsafe.Pointer { return address(utf16.Encode([]rune(path + "\x00"))) }

// inherit passes files on to a command, and returns the handles that they will have there.
func inherit(command *exec.Cmd, requests, responses *os.File) ([]uintptr, error) {
	handles := []uintptr{requests.Fd(), responses.Fd()}
	command.SysProcAttr = &syscall.SysProcAttr{}
	for _, h := range handles {
		err := windows.SetHandleInformation(windows.Handle(h), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT)
		if err != nil {
			return nil, err
		}
		command.SysProcAttr.AdditionalInheritedHandles = append(command.SysProcAttr.AdditionalInheritedHandles, syscall.Handle(h))
	}
	return handles, nil
}

func trimHeap() {}
