package targets

import (
	"bytes"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/text"
)

// script is convert.sh, given the steps of each segment.
func script(steps [][]Step) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, `#!/bin/sh
# Written by onnxcut. With no argument it converts every segment; with a number from 0 to %d, that one alone.
set -eu
CDPATH='' cd -- "$(dirname -- "$0")"

convert() {
  case $1 in
`, len(steps)-1)
	for i, segment := range steps {
		fmt.Fprintf(&out, "  %d)\n", i)
		for _, step := range segment {
			fmt.Fprintf(&out, "    %s\n", text.ShellLine(step.Command))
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
  convert "$*"
else
  segment=0
  while [ "$segment" -lt %d ]; do
    convert "$segment"
    segment=$((segment + 1))
  done
fi
`, len(steps)-1, len(steps))
	return out.Bytes()
}
