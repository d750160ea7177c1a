package onnxfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// copyInKernel appends as much of a range to dst as the kernel will, and says how much that was. The caller copies
// the rest, and so meets any real error again. An explicit offset lets several copies share src.
func copyInKernel(dst, src *os.File, offset, length int64) (done int64) {
	for done < length {
		n, err := unix.CopyFileRange(int(src.Fd()), &offset, int(dst.Fd()), nil, int(length-done), 0)
		if err != nil || n == 0 {
			break
		}
		done += int64(n)
	}
	return done
}
