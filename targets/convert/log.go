package convert

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// logHeading starts the line that precedes each command's output.
const logHeading = "\n$ "

// startLog opens the task's log, and writes the command into it.
func (c *conversion) startLog(t *task, cmd *command) (*os.File, error) {
	log, err := c.create(t.log(), os.O_APPEND)
	if err != nil {
		return nil, err
	}
	if _, err := log.WriteString(logHeading + text.Safe(text.ShellLine(cmd.argv)) + "\n"); err != nil {
		_ = log.Close()
		return nil, stage.WriteError(c.shown(t.log()), err)
	}
	return log, nil
}

func (c *conversion) logSize(t *task) int64 {
	stat, err := c.root.Stat(t.log())
	if err != nil {
		return 0
	}
	return stat.Size()
}

// leftOnCPU counts the operators that a command's output, from an offset in the log on, names as left to the CPU.
// It is nil if that cannot be told.
func (c *conversion) leftOnCPU(t *task, cmd *command, offset int64) map[string]int {
	const longestLine = 16 << 20
	if cmd.LeftOnCPU == nil {
		return nil
	}
	log, err := c.root.Open(t.log())
	if err != nil {
		return nil
	}
	defer log.Close()
	lines := bufio.NewScanner(io.NewSectionReader(log, offset, c.logSize(t)-offset))
	lines.Buffer(nil, longestLine)
	counts := map[string]int{}
	for lines.Scan() {
		if operator := cmd.LeftOnCPU(lines.Text()); operator != "" {
			counts[operator]++
		}
	}
	if lines.Err() != nil {
		return nil
	}
	return counts
}

// logEnd quotes the last lines that the latest command printed.
func (c *conversion) logEnd(t *task) string {
	const mostBytes, mostLines = 4096, 20
	var end []byte
	if log, err := c.root.Open(t.log()); err == nil {
		defer log.Close()
		end, _ = io.ReadAll(io.NewSectionReader(log, max(c.logSize(t)-mostBytes, 0), mostBytes)) // what could be read will do
	}
	latest := string(end)
	latest = latest[strings.LastIndex(latest, logHeading)+1:]
	lines := strings.FieldsFunc(latest, func(r rune) bool { return r == '\n' || r == '\r' })
	return fmt.Sprintf("The end of %s:\n  %s", c.shown(t.log()), strings.Join(lines[max(len(lines)-mostLines, 0):], "\n  "))
}
