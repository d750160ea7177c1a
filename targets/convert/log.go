package convert

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/targets"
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

// readLog finds what a command said of its result, from an offset in the log on. leftOnCPU counts operators, and is
// nil if that cannot be told.
func (c *conversion) readLog(t *task, cmd *command, offset int64) (leftOnCPU map[string]int, findings targets.Findings) {
	const longestLine = 16 << 20
	if cmd.LeftOnCPU == nil && cmd.Read == nil {
		return nil, findings
	}
	log, err := c.root.Open(t.log())
	if err != nil {
		return nil, findings
	}
	defer log.Close()
	lines := bufio.NewScanner(io.NewSectionReader(log, offset, c.logSize(t)-offset))
	lines.Buffer(nil, longestLine)
	if cmd.LeftOnCPU != nil {
		leftOnCPU = map[string]int{}
	}
	for lines.Scan() {
		if cmd.Read != nil {
			cmd.Read(lines.Text(), &findings)
		}
		if cmd.LeftOnCPU == nil {
			continue
		}
		if operator := cmd.LeftOnCPU(lines.Text()); operator != "" {
			leftOnCPU[operator]++
		}
	}
	if lines.Err() != nil {
		return nil, targets.Findings{}
	}
	return leftOnCPU, findings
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
