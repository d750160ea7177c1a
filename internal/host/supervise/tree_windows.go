package supervise

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/windows"
)

// tree is a job object. Whatever its members start joins it, and they all end when we do, however that happens.
type tree struct {
	job  windows.Handle
	peak int64
}

func newTree() *tree { return &tree{} }

// detach holds the program until it is adopted, and keeps Ctrl-C from it, since that would look like its failure.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
}

func (t *tree) adopt(root *os.Process) (err error) {
	if t.job, err = windows.CreateJobObject(nil, nil); err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, errLimits := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	errHandle := root.WithHandle(func(handle uintptr) { err = windows.AssignProcessToJobObject(t.job, windows.Handle(handle)) })
	return errors.Join(errLimits, errHandle, err, (&process.Process{Pid: int32(root.Pid)}).Resume())
}

// sample is the sum of the members' working sets now. It also raises the peak.
func (t *tree) sample() (sum int64) {
	var members struct {
		all, listed uint32
		pids        [4096]uintptr
	}
	_ = windows.QueryInformationJobObject(t.job, windows.JobObjectBasicProcessIdList, // a longer list is cut short
		uintptr(unsafe.Pointer(&members)), uint32(unsafe.Sizeof(members)), nil)
	for _, pid := range members.pids[:members.listed] {
		if info, err := (&process.Process{Pid: int32(pid)}).MemoryInfo(); err == nil {
			sum += int64(info.RSS)
		}
	}
	t.peak = max(t.peak, sum)
	return sum
}

// terminate gives no time to clean up: Windows has no signal for that.
func (t *tree) terminate() { t.kill() }

// kill waits until the members hold no memory, and so no files, which Windows could not remove.
func (t *tree) kill() {
	_ = windows.TerminateJobObject(t.job, 1) // closing the job tries again
	for deadline := time.Now().Add(5 * grace); t.sample() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func (t *tree) close() { _ = windows.CloseHandle(t.job) }

// wasKilled is never so, since Windows refuses memory instead of killing for it.
func wasKilled(*os.ProcessState) bool { return false }
