package convert

import (
	"context"
	"errors"
	"time"

	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// Options adjust Run. The functions may be nil; calls to them do not overlap.
type Options struct {
	// Target is the tool that the folder was split for. Nil means the built-in one that the plan names.
	Target *targets.Target
	// Command replaces the target's commands, and runs in the current directory. In it, {file} stands for the path of
	// the segment, {name} for its name, {calibration} for the path of its set and {dir} for the folder.
	Command []string

	// Precision gives segments one of the target's Precisions, which the plan then keeps, or "auto". Each key is the
	// name or the number of a segment, or "" for all the others. Integers need the sets that chain.Calibrate makes.
	Precision map[string]string
	// MinCosine is what "auto" must keep at the model's outputs, on the calibration samples. 0 means 0.99.
	MinCosine float64
	// ShareWeights is the path of a second folder for the same qnn-htp target, with the same cuts and precisions. Each
	// segment is compiled with its partner there, into one binary that both folders get. Neither is ever cut again.
	// Only a chip can load such a binary; Qualcomm's emulator cannot.
	ShareWeights string

	// ToolMemory is what the tools may hold together. 0 means the plan's cap, or else what is available.
	ToolMemory int64
	// ToolTime is how long one command may run on one segment. 0 means that there is no limit.
	ToolTime time.Duration
	// Jobs is the most segments that are converted at once. 0 means 1.
	Jobs int
	// Bisect has a failure of the tool narrowed down to ToolError.Nodes, by running it on pieces of the segment.
	Bisect bool

	// Model is the path of the original, if it is no longer where plan.json says. It is read only to cut again.
	Model string
	// Passes holds the program's own passes that the plan records, other than the Target's, so that they can be replayed.
	Passes []onnxio.Pass
	// Files, if set, returns more files for the folder when it is cut again, given the model that was cut and the new plan.
	// It is also called, with no model, when Precision changes the plan.
	Files func(*onnxio.Model, *partition.Plan) ([]partition.File, error)

	// Progress is told when a segment starts and ends, and when the folder is cut again.
	Progress func(message string)
	// Notice is told what was removed or assumed.
	Notice func(message string)
}

// ErrNoCommand is matched by the error for a folder of which neither the plan nor the options say what to run.
var ErrNoCommand = errors.New("there is no command to run")

// Run converts the segments that are not yet finished. The folder must hold its lock, as one from partition.OpenFolder
// or Plan.WriteFolder does. If it is cut again, its Plan is the new one afterwards. opts may be nil.
//
// It fails with a *LimitError if the tool needs too much for a segment that cannot be divided, and with a *ToolError if
// the tool fails otherwise. If "auto" finds no mixture that is good enough, a *chain.SegmentError names the segment in
// the way. After any failure, and after ctx ends, the finished segments are kept.
func Run(ctx context.Context, folder *partition.Folder, opts *Options) (*Summary, error) {
	if err := folder.CheckLocked(); err != nil {
		return nil, err
	}
	return newConversion(folder, opts).run(ctx)
}
