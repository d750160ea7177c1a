package chain

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/host/machine"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// largeTensor is the size from which it is worth asking whether there is memory for a tensor.
const largeTensor = 256 << 20

// largeSegment is the size of a segment's tensors from which it is worth handing freed memory back before it runs.
const largeSegment = 16 << 20

// Values are tensors by name.
type Values map[string]*tensor.Tensor

// Allocate makes a tensor of zeros, or says why it cannot.
func Allocate(t partition.Tensor) (*tensor.Tensor, error) {
	size, err := tensor.Size(Type(t), t.Shape)
	if err != nil {
		return nil, fmt.Errorf("tensor %s: %w", text.Quote(t.Name), err)
	}
	if size >= largeTensor {
		if available, known := machine.AvailableMemory(); known && size > available {
			return nil, text.Messagef("tensor %s takes %s, and %s of memory is available; free some, or split with smaller %s",
				text.Quote(t.Name), text.Bytes(size), text.Bytes(available), option.Dims)
		}
	}
	return tensor.New(Type(t), t.Shape), nil
}

// Session runs a segment's model once, as ort.Session does.
type Session interface {
	Run(ctx context.Context, inputs, outputs []ort.Value) error
	Close()
}

// Loaded is a segment that is ready to run.
type Loaded struct {
	Simplified bool // as for ort.Session

	segment *partition.Segment
	session Session
}

// NewLoaded runs a segment in something else than its own file in ONNX Runtime.
func NewLoaded(s *partition.Segment, session Session) *Loaded {
	return &Loaded{segment: s, session: session}
}

// Load loads segment number i.
func (c *Chain) Load(ctx context.Context, runtime *ort.Runtime, i int, options ort.Options) (*Loaded, error) {
	s := &c.Segments[i]
	if s.TotalActivationBytes*int64(Runs(s))+s.WeightBytes >= largeSegment {
		debug.FreeOSMemory() // the tensors that only earlier segments read
	}
	session, err := runtime.Load(ctx, c.Path(s.File), options)
	if changed := c.checkUnchanged(i); changed != nil {
		if err == nil {
			session.Close()
		}
		return nil, changed
	}
	if err != nil {
		return nil, Blame(ctx, s, fmt.Errorf("ONNX Runtime %s cannot load it: %w", runtime.Version, err))
	}
	return &Loaded{session.Simplified, s, session}, nil
}

// Blame puts a failure down to a segment, unless it is only an interruption.
func Blame(ctx context.Context, s *partition.Segment, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if crash, ok := errors.AsType[*ort.CrashError](err); ok && crash.Killed {
		err = text.Messagef("%w; free some memory, or split with a lower %s", err, option.MaxMemory)
	} else if ok {
		err = fmt.Errorf("%w; check that the inputs are valid for the model", err)
	}
	return &SegmentError{s.Name, err}
}

// Close releases the segment.
func (l *Loaded) Close() { l.session.Close() }

// Run computes the segment's whole outputs from its whole inputs. It overwrites the tensors that are already in
// outputs, and adds the others. It calls ran after each run, of which a tiled segment has several.
func (l *Loaded) Run(ctx context.Context, inputs, outputs Values, ran func()) error {
	if err := l.run(ctx, inputs, outputs, ran); err != nil {
		return Blame(ctx, l.segment, err)
	}
	return nil
}

func (l *Loaded) run(ctx context.Context, inputs, outputs Values, ran func()) error {
	s := l.segment
	if err := allocateOutputs(s, outputs); err != nil {
		return err
	}
	in, out := valuesForOneRun(s.Inputs, inputs), valuesForOneRun(s.Outputs, outputs)
	for run := range Runs(s) {
		for i, t := range s.Inputs {
			in[i].Unchanged = run > 0 && slices.Equal(windowStart(s, t, run), windowStart(s, t, run-1))
			if IsTiled(t) && !in[i].Unchanged {
				Window(in[i].Tensor, inputs[t.Name], s, t, run)
			}
		}
		err := l.session.Run(ctx, in, out)
		if _, isFloatChain := l.session.(*ort.Session); err != nil && isFloatChain {
			return fmt.Errorf("ONNX Runtime cannot run it on these inputs: %w", err)
		}
		if err != nil {
			return err
		}
		for i, t := range s.Outputs {
			if IsTiled(t) {
				keep(outputs[t.Name], out[i].Tensor, s, t, run)
			} else {
				outputs[t.Name] = out[i].Tensor
			}
		}
		ran()
	}
	return nil
}

// allocateOutputs leaves out those whose shape only the run can tell.
func allocateOutputs(s *partition.Segment, outputs Values) error {
	for _, t := range s.Outputs {
		if !IsStatic(t) {
			delete(outputs, t.Name)
			continue
		}
		if outputs[t.Name] != nil {
			continue
		}
		whole, err := Allocate(Whole(s, t))
		if err != nil {
			return err
		}
		outputs[t.Name] = whole
	}
	return nil
}

// valuesForOneRun gives each tiled tensor a buffer of its own, and uses the others where they are.
func valuesForOneRun(listed []partition.Tensor, wholes Values) []ort.Value {
	values := make([]ort.Value, len(listed))
	for i, t := range listed {
		values[i] = ort.Value{Name: t.Name, Tensor: wholes[t.Name]}
		if IsTiled(t) {
			values[i].Tensor = tensor.New(Type(t), t.Shape)
		}
	}
	return values
}
