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

// startLog opens the task's log, and writes the command into it.
func (c *conversion) startLog(t *task, cmd *command) (*os.File, error) {
	c.makeWay(t.log())
	log, err := c.root.OpenFile(t.log(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, stage.WriteError(c.shown(t.log()), err)
	}
	_, _ = fmt.Fprintf(log, "\n$ %s\n", text.Safe(text.ShellLine(cmd.argv))) // a full disk is reported with the record
	return log, nil
}

func (c *conversion) logSize(t *task) int64 {
	stat, err := c.root.Stat(t.log())
	if err != nil {
		return 0
	}
	return stat.Size()
}

// readLog notes in a run what its command said of the result, from an offset in the log on. It returns the last lines.
func (c *conversion) readLog(t *task, cmd *command, offset int64, into *execution) []string {
	const longestLine, mostBytes, mostLines = 16 << 20, 4096, 20
	log, err := c.root.Open(t.log())
	if err != nil {
		return nil
	}
	defer log.Close()
	size := c.logSize(t)
	lines := bufio.NewScanner(io.NewSectionReader(log, offset, size-offset))
	lines.Buffer(nil, longestLine)
	leftOnCPU := map[string]int{}
	for lines.Scan() {
		if cmd.Read != nil {
			cmd.Read(lines.Text(), &into.Findings)
		}
		if cmd.LeftOnCPU != nil {
			leftOnCPU[cmd.LeftOnCPU(lines.Text())]++
		}
	}
	delete(leftOnCPU, "") // the lines that tell of no node
	if cmd.LeftOnCPU != nil && lines.Err() == nil {
		into.LeftOnCPU = leftOnCPU
	}
	end, _ := io.ReadAll(io.NewSectionReader(log, max(size-mostBytes, offset), mostBytes)) // what could be read will do
	last := strings.FieldsFunc(string(end), func(r rune) bool { return r == '\n' || r == '\r' })
	return last[max(len(last)-mostLines, 0):]
}
