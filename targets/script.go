package targets

import (
	"bytes"
	"embed"
	"fmt"
	"regexp"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// shellScript is convert.sh, given the steps of each segment.
func shellScript(steps [][]Step) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, `#!/bin/sh
# Written by onnxcut. With no argument it converts every segment; with a number from 0 to %d, that one alone.
set -eu
unset CDPATH
export ORT_DISABLE_TELEMETRY="${ORT_DISABLE_TELEMETRY-1}" OPENVINO_TELEMETRY_OPTOUT="${OPENVINO_TELEMETRY_OPTOUT-1}"
cd -P -- "$(dirname -- "$0")"

convert_segment() {
  case $1 in
`, len(steps)-1)
	for i, segment := range steps {
		fmt.Fprintf(&out, "  %d)\n", i)
		for _, step := range segment {
			fmt.Fprintf(&out, "    %s\n", shellStep(step))
		}
		out.WriteString("    ;;\n")
	}
	fmt.Fprintf(&out, `  *)
    echo "usage: convert.sh [segment number from 0 to %d]" >&2
    exit 2
    ;;
  esac
}

if [ $# -gt 0 ]; then
  convert_segment "$*"
else
  segment=0
  while [ "$segment" -lt %d ]; do
    convert_segment "$segment"
    segment=$((segment + 1))
  done
fi
`, len(steps)-1, len(steps))
	return out.Bytes()
}

func shellStep(step Step) string {
	line := shellCommand(text.POSIX, "", step.Dir, step.Command)
	if len(step.Answers) > 0 {
		line = `printf '%s\n' ` + text.POSIX.Line(step.Answers) + " | " + line
	}
	if step.Dir != "" {
		line += " || exit" // some shells do not apply set -e to a subshell
	}
	return line
}

// The scripts take everything as arguments, so no name from a model becomes code.
//
//go:embed scripts/*.py
var scripts embed.FS

func pythonScript(name string) *partition.File {
	content, _ := scripts.ReadFile("scripts/" + name) // a test reads each one
	return &partition.File{Name: name, Content: content}
}

// firstGroup returns a function that gives what the pattern's first group matches in a line, or "".
func firstGroup(pattern *regexp.Regexp) func(line string) string {
	return func(line string) string {
		if match := pattern.FindStringSubmatch(line); match != nil {
			return match[1]
		}
		return ""
	}
}

// fromWorkDir leads from a workDir back to the folder.
const fromWorkDir = "../../"

// workDir is for a tool that leaves files in its working directory, where two segments would overwrite each other's.
func workDir(segment *partition.Segment) string { return "work/" + segment.Name }
