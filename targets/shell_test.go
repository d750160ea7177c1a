package targets

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/text"
)

func TestALineForPowerShell(t *testing.T) {
	command := []string{"python3", `out\a.py`, "--flag", "-a.b", "a,b", "@a", "it's ‘$x’", ""}
	assert.Equal(t, `& python out\a.py --flag '-a.b' 'a,b' '@a' 'it''s ‘‘$x’’' ''`, shellCommand(text.PowerShell, "", ".", command))
	assert.Equal(t, "Push-Location -LiteralPath 'a [1]' -ErrorAction Stop; try { & tool } finally { Pop-Location }",
		shellCommand(text.PowerShell, "a [1]", ".", []string{"tool"}))
}

// awkwardWords are some that PowerShell gives a meaning, and random mixtures of the signs that it knows.
func awkwardWords() []string {
	words := []string{"", "--", "-", "-a:b", "-a.b", "--a=b", "1kb", "0x10", "1e3", "007", "1.", ".5", "1..3", "2>x", "$(exit 1)", `a b\`, `"q" r`, "two\nlines"}
	signs := []rune("ab1-./\\:=_,@+~*?[](){}<>|&;#$`'\"‘’‚‛“”–— é")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		word := make([]rune, 1+random.IntN(5))
		for j := range word {
			word[j] = signs[random.IntN([]int{9, len(signs)}[i%2])] // every other one may go unquoted
		}
		words = append(words, string(word))
	}
	return words
}

func TestPowerShellRunsLinesAsShown(t *testing.T) {
	if _, err := exec.LookPath("pwsh"); err != nil {
		t.Skip("needs PowerShell, which only .ci/wine installs")
	}
	onnxtest.NeedShell(t)
	parent, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	const folder = "-it's [$out]"
	dir := filepath.Join(parent, folder)
	require.NoError(t, os.Mkdir(dir, 0o777))
	words := awkwardWords()
	command := slices.Concat([]string{"sh", "-c", `printf '%s\0' "$(pwd -P)" "$@"`, "sh"}, words)
	var lines, want []string
	for _, workDir := range []string{".", "work/n", "work/n", "."} {
		lines = append(lines, shellCommand(text.PowerShell, folder, workDir, command))
		want = slices.Concat(want, []string{filepath.Join(dir, workDir)}, words)
	}
	lines = append(lines, shellCommand(text.PowerShell, "absent", ".", command))
	require.NoError(t, os.WriteFile(filepath.Join(parent, "lines.ps1"), []byte(strings.Join(lines, "\n")), 0o666))
	shell := exec.CommandContext(t.Context(), "pwsh", "-NoProfile", "-File", "lines.ps1")
	shell.Dir = parent
	shell.Env = append(os.Environ(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")
	out, err := shell.Output()
	require.Error(t, err, "the last folder is absent")
	assert.Equal(t, append(want, ""), strings.Split(string(out), "\x00"))
}
