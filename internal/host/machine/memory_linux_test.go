package machine

import (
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
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 16 kB\nMemAvailable:   8 kB\n")}}
		for name, content := range files {
			root[name] = &fstest.MapFile{Data: []byte(content)}
		}
		got, ok := availableIn(root)
		assert.True(t, ok)
		assert.Equal(t, want, got)
	}
}

func TestAnUnknownAmountIsNotZero(t *testing.T) {
	_, ok := availableIn(fstest.MapFS{})
	assert.False(t, ok)
	_, ok = FreeDisk(t.TempDir() + "/absent")
	assert.False(t, ok)
	free, ok := FreeDisk(t.TempDir())
	assert.True(t, ok)
	assert.Positive(t, free)
}
