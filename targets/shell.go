package targets

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// ShellCommands words each of a segment's commands as one line for a POSIX shell or, on Windows, for PowerShell.
// folder is the path of the plan's folder from where the shell stands, or "" if it stands in it. A line enters the
// working directory of its command, making it if need be, and leaves the shell where it was.
func ShellCommands(segment *partition.Segment, folder string) []string {
	lines := make([]string, len(segment.Commands))
	for i, command := range segment.Commands {
		dir := "."
		if i < len(segment.CommandDirs) {
			dir = segment.CommandDirs[i]
		}
		lines[i] = shellCommand(text.UsersShell, filepath.ToSlash(folder), dir, command)
	}
	return lines
}

// shellCommand words a command that runs in dir, which is relative to folder.
func shellCommand(shell text.Shell, folder, dir string, command []string) string {
	line := shell.Command(command)
	if path.Clean(folder) == "." && path.Clean(dir) == "." {
		return line
	}
	if shell == text.PowerShell {
		if path.Clean(dir) != "." {
			line = fmt.Sprintf("New-Item -Force -Type Directory %s -ErrorAction Stop | Set-Location; %s", shellPath(shell, dir), line)
		}
		return fmt.Sprintf("Push-Location -LiteralPath %s -ErrorAction Stop; try { %s } finally { Pop-Location }",
			shellPath(shell, cmp.Or(folder, ".")), line)
	}
	if path.Clean(dir) != "." {
		line = fmt.Sprintf("mkdir -p %[1]s && cd %[1]s && %s", shellPath(shell, dir), line)
	}
	if path.Clean(folder) != "." {
		line = fmt.Sprintf("cd %s && %s", shellPath(shell, folder), line)
	}
	return "(" + line + ")"
}

// shellPath quotes a path, and keeps cd and mkdir from taking it for an option.
func shellPath(shell text.Shell, dir string) string { return shell.Word(text.PathArgument(dir)) }
