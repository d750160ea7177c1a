//go:build !linux

package ort

import "os"

func largePipe() (read, write *os.File, err error) { return os.Pipe() }
