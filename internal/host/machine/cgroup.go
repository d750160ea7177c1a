package machine

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// cgroupFiles names the files of one version of the memory controller.
type cgroupFiles struct{ controller, mount, limit, usage, cachePrefix string }

var cgroupVersions = []cgroupFiles{
	{"", "sys/fs/cgroup", "memory.max", "memory.current", ""},
	{"memory", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"},
}

// withinLimits lowers available to what the process's control groups have left. Only Linux has them.
func withinLimits(root fs.FS, available int64) int64 {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // without it there are no limits to find
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		for _, version := range cgroupVersions {
			if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), version.controller) {
				available = version.room(root, fields[2], available)
			}
		}
	}
	return available
}

// room lowers available to what a group and each of its ancestors have left, counting the file cache as free.
func (c cgroupFiles) room(root fs.FS, group string, available int64) int64 {
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		read := func(file, key string) (int64, bool) { return number(root, path.Join(c.mount, group, file), key) }
		if limit, limited := read(c.limit, ""); limited {
			usage, _ := read(c.usage, "")
			active, _ := read("memory.stat", c.cachePrefix+"active_file ")
			inactive, _ := read("memory.stat", c.cachePrefix+"inactive_file ")
			available = min(available, max(0, limit-max(0, usage-active-inactive)))
		}
		if group == "/" {
			return available
		}
	}
}

// number reads the number that follows key at the start of a line.
func number(root fs.FS, file, key string) (int64, bool) {
	content, _ := fs.ReadFile(root, file) // an absent file has no such line
	for line := range strings.Lines(string(content)) {
		if rest, found := strings.CutPrefix(line, key); found {
			word, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			n, err := strconv.ParseInt(word, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
