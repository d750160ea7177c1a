package chain

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/host/machine"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// largeTensor is the size from which it is worth asking whether there is memory for a tensor.
const largeTensor = 256 << 20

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
			return nil, fmt.Errorf("tensor %s takes %s, and %s of memory is available; free some, or split with a smaller --dim",
				text.Quote(t.Name), text.Bytes(size), text.Bytes(available))
		}
	}
	return tensor.New(Type(t), t.Shape), nil
}

// Stage is a loaded segment.
type Stage struct {
	segment *partition.Segment
	session *ort.Session
}

// Load loads segment number i.
func (c *Chain) Load(ctx context.Context, runtime *ort.Runtime, i int, options ort.Options) (*Stage, error) {
	s := &c.Segments[i]
	debug.FreeOSMemory()
	session, err := runtime.Load(ctx, c.Path(s.File), options)
	if err != nil {
		return nil, blame(ctx, s, fmt.Errorf("ONNX Runtime %s cannot load it: %w", runtime.Version, err))
	}
	return &Stage{s, session}, nil
}

// blame puts a failure down to a segment, unless it is only an interruption.
func blame(ctx context.Context, s *partition.Segment, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return &SegmentError{s.Name, err}
}

// Simplified is as for ort.Session.
func (st *Stage) Simplified() bool { return st.session.Simplified }

// Close releases the segment.
func (st *Stage) Close() { st.session.Close() }

// Run computes the segment's whole outputs from its whole inputs. It overwrites the tensors that are already in
// outputs, and adds the others. It calls ran after each run, of which a tiled segment has several.
func (st *Stage) Run(ctx context.Context, inputs, outputs Values, ran func()) error {
	if err := st.run(ctx, inputs, outputs, ran); err != nil {
		return blame(ctx, st.segment, err)
	}
	return nil
}

func (st *Stage) run(ctx context.Context, inputs, outputs Values, ran func()) (err error) {
	s, wanted := st.segment, Numeric(st.segment.Outputs)
	for _, t := range wanted {
		if t.Bounded {
			delete(outputs, t.Name) // only the run can tell its shape
		} else if outputs[t.Name] == nil {
			if outputs[t.Name], err = Allocate(Whole(s, t)); err != nil {
				return err
			}
		}
	}
	in, out := newPorts(s.Inputs, inputs), newPorts(wanted, outputs)
	for run := range Runs(s) {
		in.aim(run)
		out.aim(run)
		for _, t := range in.copied {
			tensor.Slice(t.part, t.whole, t.axis, run)
		}
		if err := st.session.Run(ctx, in.values, out.values); err != nil {
			return fmt.Errorf("ONNX Runtime cannot run it on these inputs: %w", err)
		}
		for _, t := range out.copied {
			tensor.Join(t.whole, t.part, t.axis, run)
		}
		ran()
	}
	for _, v := range out.values {
		if outputs[v.Name] == nil {
			outputs[v.Name] = v.Tensor
		}
	}
	return nil
}

// ports are the inputs or the outputs of one run.
type ports struct {
	values         []ort.Value
	viewed, copied []tiled // a slice that lies in one piece is used where it is
}

type tiled struct {
	part, whole *tensor.Tensor
	axis        int
}

func newPorts(listed []partition.Tensor, wholes Values) *ports {
	p := &ports{values: make([]ort.Value, len(listed))}
	for i, t := range listed {
		p.values[i] = ort.Value{Name: t.Name, Tensor: wholes[t.Name]}
		if t.Axis == nil {
			continue
		}
		slice := tiled{tensor.New(Type(t), t.Shape), wholes[t.Name], *t.Axis}
		p.values[i].Tensor = slice.part
		if tensor.CanView(slice.part, slice.axis) {
			p.viewed = append(p.viewed, slice)
		} else {
			p.copied = append(p.copied, slice)
		}
	}
	return p
}

func (p *ports) aim(run int) {
	for _, t := range p.viewed {
		tensor.View(t.part, t.whole, run)
	}
}
