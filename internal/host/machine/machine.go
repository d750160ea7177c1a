// Package machine says how much memory and disk space this process can still have.
package machine

// AvailableMemory is the memory that can be taken without swapping, within the limits of the process's container.
// On macOS, which frees memory on demand, it is all the memory. It fails where the system does not tell.
func AvailableMemory() (bytes int64, ok bool) { return availableMemory() }

// FreeDisk is the space left to this user on the file system that holds folder. It fails where the system does not tell.
func FreeDisk(folder string) (bytes int64, ok bool) { return freeDisk(folder) }
