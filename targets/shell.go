package targets

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// ShellCommands words each of a segment's commands as one line for a POSIX shell. folder is the path of the plan's
// folder from where the shell stands, or "" if it stands in it. A line enters the working directory of its command,
// making it if need be, and leaves the shell where it was.
func ShellCommands(segment *partition.Segment, folder string) []string {
	lines := make([]string, len(segment.Commands))
	for i, command := range segment.Commands {
		dir := "."
		if i < len(segment.CommandDirs) {
			dir = segment.CommandDirs[i]
		}
		lines[i] = shellCommand(filepath.ToSlash(folder), dir, command)
	}
	return lines
}

// shellCommand words a command that runs in dir, which is relative to folder.
func shellCommand(folder, dir string, command []string) string {
	var parts []string
	if path.Clean(folder) != "." {
		parts = append(parts, "cd "+shellPath(folder))
	}
	if path.Clean(dir) != "." {
		parts = append(parts, "mkdir -p "+shellPath(dir), "cd "+shellPath(dir))
	}
	if len(parts) == 0 {
		return text.ShellLine(command)
	}
	return fmt.Sprintf("(%s && %s)", strings.Join(parts, " && "), text.ShellLine(command))
}

// shellPath quotes a path, and keeps cd and mkdir from taking it for an option.
func shellPath(dir string) string {
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return text.ShellWord(dir)
}
