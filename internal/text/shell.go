package text

import (
	"regexp"
	"runtime"
	"strings"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// Shell is a way of quoting words.
type Shell bool

// PowerShell's lines are exact from 7.3 on. Earlier releases garble a word with a double quote, but run none of it.
const (
	POSIX      Shell = false
	PowerShell Shell = true
	UsersShell Shell = runtime.GOOS == "windows"
)

var (
	bareInPOSIX      = regexp.MustCompile(`^[\w./:,+@%-][\w./:,+@%=-]*$`)
	bareInPowerShell = regexp.MustCompile(`^(--?[A-Za-z][\w-]*|[\w./\\][\w./\\:=-]*)$`) // it would split -a.b in two
	powerShellQuote  = regexp.MustCompile(`['‘’‚‛]`)
)

// Word quotes a word so that the shell passes it on unchanged.
func (s Shell) Word(word string) string {
	switch {
	case s == POSIX && !bareInPOSIX.MatchString(word):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	case s == PowerShell && !bareInPowerShell.MatchString(word):
		return "'" + powerShellQuote.ReplaceAllString(word, "$0$0") + "'"
	}
	return word
}

// Line joins words for the shell.
func (s Shell) Line(words []string) string {
	quoted := lists.Map(words, s.Word)
	// A bare first word with "=" would be taken for an assignment.
	if len(words) > 0 && quoted[0] == words[0] && strings.Contains(words[0], "=") {
		quoted[0] = "'" + words[0] + "'"
	}
	return strings.Join(quoted, " ")
}

// Command is Line for a command that a plan records.
func (s Shell) Command(words []string) string {
	if s == POSIX || len(words) == 0 {
		return s.Line(words)
	}
	return "& " + s.Line(append([]string{s.Program(words[0])}, words[1:]...)) // without &, a quoted name is only a string
}

// Program is the name that a plan's program has on the shell's system. A Python environment on Windows has no python3.
func (s Shell) Program(name string) string {
	if s == PowerShell && name == "python3" {
		return "python"
	}
	return name
}

// ShellWord is Word for the user's shell. What goes into plan.json must not depend on that.
func ShellWord(word string) string { return UsersShell.Word(word) }

// ShellLine is Line for the user's shell.
func ShellLine(words []string) string { return UsersShell.Line(words) }
