package machine

import "golang.org/x/sys/unix"

func availableMemory() (int64, bool) {
	total, err := unix.SysctlUint64("hw.memsize")
	return int64(total), err == nil
}
