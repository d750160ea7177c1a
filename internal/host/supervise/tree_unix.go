//go:build unix

package supervise

import (
	"maps"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// tree follows the processes that descend from one. Each process on the machine is examined once, when it appears.
type tree struct {
	members   map[int32]*member
	strangers map[int32]bool
	// leaders are members, living or not. An orphan is recognised by its session, which bears the ID of one of them.
	leaders map[int32]bool
	peak    int64
}

type member struct {
	process.Process
	parent int32
	// settled is false until its second sample: a child that has not yet loaded its program shows its parent's memory.
	settled bool
}

// newTree takes all that runs now for strangers.
func newTree() *tree {
	pids, _ := process.Pids() // without a list, refresh examines them later
	return &tree{members: map[int32]*member{}, strangers: lists.Set(pids), leaders: map[int32]bool{}}
}

// detach gives the program a session of its own, which marks its descendants even when they lose their parent.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
}

func (t *tree) adopt(program *os.Process) error {
	root := int32(program.Pid)
	delete(t.strangers, root)
	t.members[root] = &member{Process: process.Process{Pid: root}, settled: true}
	t.leaders[root] = true
	return nil
}

func (t *tree) refresh() {
	pids, err := process.Pids()
	if err != nil {
		return
	}
	alive := lists.Set(pids)
	maps.DeleteFunc(t.members, func(pid int32, _ *member) bool { return !alive[pid] })
	maps.DeleteFunc(t.strangers, func(pid int32, _ bool) bool { return !alive[pid] })
	for _, pid := range pids {
		t.examine(pid)
	}
}

// examine files a new process as a member or a stranger, and reports whether it is a member.
func (t *tree) examine(pid int32) bool {
	if t.members[pid] != nil || t.strangers[pid] {
		return !t.strangers[pid]
	}
	t.strangers[pid] = true
	delete(t.leaders, pid) // the ID has a new owner
	m := &member{Process: process.Process{Pid: pid}}
	parent, err := m.Ppid()
	if err != nil {
		return false
	}
	m.parent = parent
	hasOurParent := t.examine(parent)
	session, _ := unix.Getsid(int(pid)) // -1 if it has ended
	if !hasOurParent && !t.leaders[int32(session)] {
		return false
	}
	delete(t.strangers, pid)
	t.members[pid] = m
	t.leaders[pid] = true
	return true
}

// sample is the memory of the tree now. It also raises the peak.
func (t *tree) sample() int64 {
	t.refresh()
	usage := map[int32]process.MemoryInfoStat{}
	for pid, m := range t.members {
		if info, err := m.MemoryInfo(); err == nil && m.settled {
			usage[pid] = *info
		}
		m.settled = true
	}
	var counted []int32
	var sum, largest int64
	for pid, own := range usage {
		if own.RSS > 0 && own != usage[t.members[pid].parent] { // else it still lives in its parent's memory
			counted = append(counted, pid)
			sum += int64(own.RSS)
			largest = max(largest, int64(own.RSS))
			t.peak = max(t.peak, highWaterMark(pid))
		}
	}
	// Forked workers share pages. Counting those once is slow, so it is done only when the plain sum would be news.
	if len(counted) > 1 && sum > t.peak {
		shares := lists.Sum(counted, func(pid int32) int64 { return proportionalSize(pid, int64(usage[pid].RSS)) })
		sum = max(largest, shares)
	}
	t.peak = max(t.peak, sum)
	return sum
}

func (t *tree) terminate() {
	t.refresh()
	for _, m := range t.members {
		_ = m.Terminate() // it may just have ended
	}
}

// kill goes on until no member holds memory, since one may fork before the signal reaches it.
func (t *tree) kill() {
	deadline := time.Now().Add(5 * grace)
	for time.Now().Before(deadline) {
		t.refresh()
		holding := false
		for _, m := range t.members {
			info, err := m.MemoryInfo()
			signalled := m.Kill() == nil
			if signalled && err == nil && info.RSS > 0 {
				holding = true
			}
		}
		if !holding {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (*tree) close() {}

// wasKilled also knows the exit status with which a shell passes on that its child was killed.
func wasKilled(state *os.ProcessState) bool {
	if state == nil {
		return false
	}
	status, ok := state.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == syscall.SIGKILL || state.ExitCode() == 128+int(syscall.SIGKILL)
}
