package ort

import (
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

func trimHeap() {}
