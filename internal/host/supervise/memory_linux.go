package supervise

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

// highWaterMark is the most that a process has held, also between samples.
func highWaterMark(pid int32) int64 {
	bytes, _ := procField(pid, "status", "VmHWM")
	return bytes
}

// proportionalSize divides each shared page among the processes that hold it.
func proportionalSize(pid int32, resident int64) int64 {
	if bytes, ok := procField(pid, "smaps_rollup", "Pss"); ok {
		return bytes
	}
	if highWaterMark(pid) == 0 { // it has ended, and the others now count its shared pages in full
		return 0
	}
	return resident
}

// reportedPeak is the kernel's figure for the largest process of the tree, which catches a burst just before the end.
// A child starts out with its parent's figure, so one that is no higher than ours says nothing.
func reportedPeak(state *os.ProcessState) int64 {
	if state == nil {
		return 0
	}
	const counterDrift = 4 << 20 // the kernel sums its counters lazily
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		if peak := int64(usage.Maxrss) << 10; peak > highWaterMark(int32(os.Getpid()))+counterDrift { //nolint:unconvert // 32 bits on some machines
			return peak
		}
	}
	return 0
}

func procField(pid int32, file, key string) (bytes int64, ok bool) {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file)) // an absent file has no such line
	_, rest, _ := strings.Cut(string(content), "\n"+key+":")
	_, err := fmt.Sscan(rest, &bytes)
	return bytes << 10, err == nil
}
