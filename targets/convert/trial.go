package convert

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// try runs a task's commands, up to the one that failed, on a part of its segment. It works in a folder of its own,
// which it removes, so that the user's stays as it is.
func (c *conversion) try(ctx context.Context, t *task, m *model.Model, part *model.Part) attempt {
	fail := func(err error) attempt { return attempt{outcome: failed, err: err} }
	trial := *c
	trial.dir = filepath.Join(c.scripts, "trial")
	_ = os.Mkdir(trial.dir, 0o700) // if it is not there, opening it fails
	defer stage.RemoveAll(trial.dir)
	root, err := os.OpenRoot(trial.dir)
	if err != nil {
		return fail(stage.WriteError(trial.dir, err))
	}
	defer root.Close()
	trial.root = root

	segment, err := trial.writePiece(ctx, t.segment.Name+"_trial", m, part)
	if err != nil {
		return fail(err)
	}
	segment.Precision = t.segment.Precision
	commands, err := trial.commandsOf(ctx, segment)
	if err != nil && !c.commandReadsSets() {
		return fail(err)
	}
	if err != nil || len(commands) <= t.done {
		return fail(errors.New("that command needs a calibration set, which a piece of a segment does not have"))
	}
	trial.imitate(c.dir)
	piece := &task{segment: segment, commands: commands[:t.done+1]}
	return trial.runTask(ctx, piece, func(bytes int64) bool { return bytes <= c.ToolMemory })
}

// writePiece writes a part into the folder, and describes it as far as a target's steps need.
func (c *conversion) writePiece(ctx context.Context, name string, m *model.Model, part *model.Part) (*partition.Segment, error) {
	piece := (*onnxio.Part)(model.NewPartHandle(m, part))
	segment := &partition.Segment{
		Name: name, File: name + ".onnx", Inputs: lists.Map(piece.Inputs(), planTensor), Outputs: lists.Map(piece.Outputs(), planTensor),
		StartNodes: m.StartNodeNames(part), EndNodes: m.EndNodeNames(part),
	}
	return segment, piece.WriteFile(ctx, c.path(segment.File), nil)
}

func planTensor(t onnxio.Tensor) partition.Tensor {
	return partition.Tensor{Name: t.Name, DType: t.DType, Shape: t.Shape}
}

// pathInFolder matches a path in the user's command, up to any other placeholder.
var pathInFolder = regexp.MustCompile(`\{dir\}/([^\s'";{]+)`)

// imitate gives a trial's folder what the user's command expects of the real one: a link to each file, such as the
// script in "python3 {dir}/mine.py", and an empty folder for each folder, such as that of "{dir}/plans/{name}.plan".
// If something is then missing, the tool takes no piece, and that is reported.
func (c *conversion) imitate(realDir string) {
	for _, match := range pathInFolder.FindAllStringSubmatch(strings.Join(c.Command, " "), -1) {
		name := match[1]
		c.makeWay(name)
		stat, err := os.Stat(filepath.Join(realDir, name))
		if err == nil && stat.IsDir() {
			_ = c.root.MkdirAll(name, 0o777)
		} else if err == nil {
			_ = c.root.Symlink(filepath.Join(realDir, name), name)
		}
	}
}
