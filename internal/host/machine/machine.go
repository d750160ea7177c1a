// Package machine says how much memory and disk space this process can still have.
package machine

import (
	"os"
	"runtime"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"
)

// AvailableMemory is the memory that can be taken without swapping, within the limits of the process's container.
// On macOS, which frees memory on demand, it is all the memory. It fails where the system does not tell.
func AvailableMemory() (bytes int64, ok bool) {
	memory, err := mem.VirtualMemory()
	if err != nil || memory.Total == 0 {
		return 0, false
	}
	if runtime.GOOS == "darwin" {
		return int64(memory.Total), true
	}
	return withinLimits(os.DirFS("/"), int64(memory.Available)), true
}

// FreeDisk is the space left on the file system that holds folder. It fails where the system does not tell.
func FreeDisk(folder string) (bytes int64, ok bool) {
	usage, err := disk.Usage(folder)
	if err != nil || usage.Total == 0 { // some network file systems report no blocks at all
		return 0, false
	}
	return int64(usage.Free), true
}
