//go:build !linux && !darwin && !windows

package machine

func availableMemory() (int64, bool) { return 0, false }

func freeDisk(string) (int64, bool) { return 0, false }
