package text_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/text"
)

func TestSizes(t *testing.T) {
	for bytes, want := range map[int64][2]string{
		0:             {"0 B", "0 B"},
		1023:          {"1023 B", "1023 B"},
		1<<20 - 1:     {"1 MiB", "1024 KiB"},
		4 << 30:       {"4 GiB", "4 GiB"},
		8<<30 + 1<<25: {"8 GiB", "8.04 GiB"},
	} {
		assert.Equal(t, want, [2]string{text.Bytes(bytes), text.Cap(bytes)})
	}
	assert.Equal(t, "1,234,567 nodes and -123", text.Count(1234567, "node")+" and "+text.Number(-123))
}

func TestNamesCannotActOnATerminal(t *testing.T) {
	assert.Equal(t, `a\x1b[2J\n\u202e\xff é中`, text.Safe("a\x1b[2J\n\u202e\xff é中"))
	assert.Equal(t, "abc…uvwxyz", text.Shorten("abcdefghijklmnopqrstuvwxyz", 10))
	assert.Equal(t, `"a", "b" and 1 more`, text.List([]string{"a", "b", "c"}, 2))
}

func TestShellLineSurvivesAShell(t *testing.T) {
	onnxtest.NeedShell(t)
	words := []string{"plain", "", "it's $HOME; a b", "`id`", "*", "~", "#", "a\nb", `\"`, "é中"}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", text.ShellLine(append([]string{"printf", "%s|"}, words...))).Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join(words, "|")+"|", string(out))
}

func TestJSONKeepsAShapeOnOneLine(t *testing.T) {
	encoded, err := text.JSON(map[string]any{"name": "<1>", "shapes": [][]int{{1, -3}, {}}})
	require.NoError(t, err)
	assert.Equal(t, "{\n  \"name\": \"<1>\",\n  \"shapes\": [\n    [1, -3],\n    []\n  ]\n}\n", string(encoded))
}

func TestJSONEscapesWhatATerminalWouldActOn(t *testing.T) {
	name := "a\x1b\x7f\u009b\u202e\U000e0041é"
	encoded, err := text.JSON(name)
	require.NoError(t, err)
	assert.Equal(t, `"a\u001b\u007f\u009b\u202e\udb40\udc41é"`+"\n", string(encoded))
}
