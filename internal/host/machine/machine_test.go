package machine

import (
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestAvailableMemoryKeepsWithinEveryLimit(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		8192: {"proc/self/cgroup": "0::/job\n", "sys/fs/cgroup/job/memory.max": "max\n"},
		700: {
			"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/memory.max": "1000\n",
			"sys/fs/cgroup/job/memory.current": "600\n", "sys/fs/cgroup/job/memory.stat": "inactive_file 200\nactive_file 100\n",
		},
		400: {
			"proc/self/cgroup": "4:cpu:/\n3:memory:/docker/a\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "500\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "100\n",
		},
	} {
		root := fstest.MapFS{}
		for name, content := range files {
			root[name] = &fstest.MapFile{Data: []byte(content)}
		}
		assert.Equal(t, want, withinLimits(root, 8192))
	}
}

func TestAnUnknownAmountIsNotZero(t *testing.T) {
	available, ok := AvailableMemory()
	assert.True(t, ok)
	assert.Positive(t, available)
	if runtime.GOOS == "linux" {
		t.Setenv("HOST_PROC", t.TempDir()) // where gopsutil looks for /proc
		_, ok = AvailableMemory()
		assert.False(t, ok)
	}
	_, ok = FreeDisk(t.TempDir() + "/absent")
	assert.False(t, ok)
	free, ok := FreeDisk(t.TempDir())
	assert.True(t, ok)
	assert.Positive(t, free)
}
