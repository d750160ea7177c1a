//go:build linux || darwin

package machine

import "golang.org/x/sys/unix"

func freeDisk(folder string) (int64, bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(folder, &stat)
	// Some network file systems report no blocks at all.
	return int64(stat.Bavail * uint64(stat.Bsize)), err == nil && stat.Blocks > 0
}
