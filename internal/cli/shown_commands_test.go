package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/targets"
)

// standInTool plays any vendor's tool. It fails if a file that it is to read is not there, and makes those that a
// later step reads.
const standInTool = `#!/bin/sh
previous=
for word; do
  file=${word#--onnx=}
  case $previous:$file in
    --har-path:* | --output-har-path:* | *_ctx.onnx) : > "$file" ;;
    *.onnx | *.har | *.npy | *.npz | *.py | *.alls | *.sh | verify:*) [ -e "$file" ] || { echo "no $file in $PWD"; exit 1; } ;;
  esac
  previous=$word
done
`

// runAsShown gives a line to a shell that stands in dir, and whose vendors' tools are stand-ins.
func runAsShown(t *testing.T, dir, line string) {
	t.Helper()
	onnxtest.NeedShell(t)
	tools := t.TempDir()
	for _, name := range []string{"hailo", "ovc", "trtexec", "qairt-converter", "model_transform", "python", "python3", "onnxcut"} {
		require.NoError(t, os.WriteFile(filepath.Join(tools, name), []byte(standInTool), 0o755))
	}
	command := exec.CommandContext(t.Context(), "sh", "-c", line)
	command.Dir = dir
	command.Env = append(os.Environ(), "PATH="+tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := command.CombinedOutput()
	assert.NoError(t, err, "%s\n%s", line, out)
}

func commandsOnPage(t *testing.T, dir string) (commands []string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, reportFile))
	require.NoError(t, err)
	root, err := html.Parse(strings.NewReader(string(content)))
	require.NoError(t, err)
	for _, label := range (element{root}).all("dt") {
		if label.text() == "command" {
			commands = append(commands, element{label.NextSibling}.one(t, "code").text())
		}
	}
	require.NotEmpty(t, commands)
	return commands
}

// indentedCommand finds the commands in what the terminal shows.
var indentedCommand = regexp.MustCompile(`(?m)^  ((?:\(cd|sh|onnxcut) .*)$`)

func commandsInTerminal(t *testing.T, args ...string) (commands []string) {
	t.Helper()
	stdout, _ := exitsWith(t, exitDone, args...)
	for _, match := range indentedCommand.FindAllStringSubmatch(stdout, -1) {
		commands = append(commands, match[1])
	}
	return commands
}

func TestEveryCommandRunsAsItIsShown(t *testing.T) {
	onnxtest.NeedShell(t)
	const folder = "it's out"
	model := onnxtest.Runnable(t, "vit_small")
	for _, target := range targets.All() {
		t.Run(target.Name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			shown := commandsInTerminal(t, "split", model, "--segments", "2", "--target", target.Name, "-o", folder)
			require.GreaterOrEqual(t, len(shown), 3, "a vendor's command, verify and convert.sh")
			for _, line := range shown {
				runAsShown(t, ".", line)
			}
			require.NoError(t, os.RemoveAll(filepath.Join(folder, "work")))
			for _, line := range commandsOnPage(t, folder) {
				runAsShown(t, folder, line)
			}
		})
	}
}

func TestHailosLaterStepsRunAsTheyAreShown(t *testing.T) {
	orttest.Open(t)
	model, samples := onnxtest.Runnable(t, "vit_small"), chaintest.Npy(t, chaintest.Wave(2, 3, 64, 64))
	t.Chdir(t.TempDir())
	commandsInTerminal(t, "split", model, "--segments", "2", "--target", "hailo8", "-o", "out")
	inTerminal := commandsInTerminal(t, "calib-set", "out", "--input", "input="+samples)
	onPage := commandsOnPage(t, "out")
	assert.Contains(t, strings.Join(onPage, "\n"), "hailo compiler")
	for _, line := range onPage {
		runAsShown(t, "out", line)
	}
	for _, line := range inTerminal {
		runAsShown(t, ".", line)
	}
}

func TestTheStandInMissesAFileInTheWrongFolder(t *testing.T) {
	runAsShown(t, t.TempDir(), "! hailo compiler ../../m_00_optimized.har")
}
