//go:build !linux

package onnxfile

import "os"

// copyInKernel copies nothing on systems without copy_file_range; the caller copies the rest.
func copyInKernel(_, _ *os.File, _, _ int64) int64 { return 0 }
