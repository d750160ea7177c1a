package convert

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// try runs a task's commands, up to the one that failed, on a part of its segment. It works in a folder of its own,
// which it removes, so that the user's stays as it is.
func (c *conversion) try(ctx context.Context, t *task, m *model.Model, part *model.Part) attempt {
	fail := func(err error) attempt { return attempt{outcome: failed, err: err} }
	trial := *c
	trial.dir = filepath.Join(c.scripts, "trial")
	if err := os.Mkdir(trial.dir, 0o700); err != nil {
		return fail(stage.WriteError(trial.dir, err))
	}
	defer os.RemoveAll(trial.dir)
	root, err := os.OpenRoot(trial.dir)
	if err != nil {
		return fail(err)
	}
	defer root.Close()
	trial.root = root

	segment, err := trial.writePiece(ctx, t.segment.Name+"_trial", m, part)
	if err != nil {
		return fail(err)
	}
	commands, err := trial.commandsOf(ctx, segment)
	if err != nil {
		return fail(err)
	}
	if len(commands) <= t.done {
		return fail(errors.New("that command needs a calibration set, which a piece of a segment does not have"))
	}
	c.linkUsersFiles(trial.dir)
	piece := &task{segment: segment, commands: commands[:t.done+1]}
	return trial.runTask(ctx, piece, func(bytes int64) bool { return bytes <= c.ToolMemory })
}

// writePiece writes a part into the folder, and describes it as far as a target's steps need.
func (c *conversion) writePiece(ctx context.Context, name string, m *model.Model, part *model.Part) (*partition.Segment, error) {
	piece := (*onnxio.Part)(model.NewPartHandle(m, part))
	segment := &partition.Segment{
		Name: name, File: name + ".onnx", Inputs: planTensors(piece.Inputs()), Outputs: planTensors(piece.Outputs()),
		StartNodes: m.StartNodeNames(part), EndNodes: m.EndNodeNames(part),
	}
	return segment, piece.WriteFile(ctx, c.path(segment.File), nil)
}

func planTensors(tensors []onnxio.Tensor) []partition.Tensor {
	described := make([]partition.Tensor, len(tensors))
	for i, t := range tensors {
		described[i] = partition.Tensor{Name: t.Name, DType: t.DType, Shape: t.Shape}
	}
	return described
}

// linkUsersFiles lets a command such as "python3 {dir}/mine.py" find its script in a trial's folder.
func (c *conversion) linkUsersFiles(trialDir string) {
	entries, _ := os.ReadDir(c.dir) // if a file is then missing, the tool takes no piece, and that is reported
	command := strings.Join(c.Command, " ")
	for _, entry := range entries {
		if strings.Contains(command, "{dir}/"+entry.Name()) && entry.Name() != filepath.Dir(stage.Log("")) {
			_ = os.Symlink(c.path(entry.Name()), filepath.Join(trialDir, entry.Name()))
		}
	}
}
