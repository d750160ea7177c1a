package ort

import (
	"os"

	"golang.org/x/sys/unix"
)

// largePipe is os.Pipe with a buffer that lets a large tensor through in few switches between the processes.
func largePipe() (read, write *os.File, err error) {
	read, write, err = os.Pipe()
	if err == nil {
		_, _ = unix.FcntlInt(write.Fd(), unix.F_SETPIPE_SZ, 1<<20) // the default size works too
	}
	return read, write, err
}
