//go:build !linux

package supervise

import (
	"os"
	"syscall"
)

// Elsewhere there are only the samples.

func dieWithParent(*syscall.SysProcAttr) {}

func highWaterMark(int32) int64 { return 0 }

func proportionalSize(_ int32, resident int64) int64 { return resident }

func reportedPeak(*os.ProcessState) int64 { return 0 }
