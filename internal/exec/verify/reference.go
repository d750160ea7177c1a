package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
	"github.com/onnxcut/onnxcut/partition"
)

const (
	chainAlone = "set VerifyOptions.ChainOnly to run the segments without it"
	// Above inlineLimit the copy keeps its weights in a data file, which ONNX Runtime maps and need not parse.
	inlineLimit = 16 << 20
)

// reference is the original, loaded so that it also returns the tensors at the cuts.
type reference struct {
	session *ort.Session
	inputs  []partition.Tensor
	outputs []partition.Tensor
	copyDir string
}

// loadReference loads a copy of the original. Its nodes and weights are copied as they are: nothing that made the
// segments has a hand in it.
func (v *verifier) loadReference(ctx context.Context) (*reference, error) {
	m, err := v.referenceModel()
	if err != nil {
		return nil, err
	}
	r := &reference{inputs: v.chain.Inputs, outputs: sharedTensors(v.chain, model.Of(m))}
	if err := v.checkMemory(m, r.outputs); err != nil {
		return nil, err
	}
	r.copyDir, err = os.MkdirTemp("", "onnxcut-verify-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with room for a copy of the original", err)
	}
	defer r.removeCopy() // at once where mapped files allow it, so that nothing stays if the process is killed
	path := filepath.Join(r.copyDir, "original.onnx")
	if err := v.writeCopy(ctx, model.Of(m).File, r.outputs, path); err != nil {
		return nil, err
	}
	r.session, err = v.runtime.Load(ctx, path, ort.Options{})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("ONNX Runtime %s cannot load the original: %w; %s", v.runtime.Version, err, chainAlone))
	}
	return r, nil
}

// referenceModel is the untouched original, except that it holds the values of inputs that were set before cutting.
func (v *verifier) referenceModel() (*onnxio.Model, error) {
	setInputs := passes.SetInputs(nil).Name
	settings := slices.DeleteFunc(slices.Clone(v.chain.Passes), func(p onnxio.AppliedPass) bool { return p.Name != setInputs })
	return passes.Replay(v.original.Untouched, settings)
}

// sharedTensors lists the outputs of the segments that the original has too, whole.
func sharedTensors(c *chain.Chain, original *model.Model) []partition.Tensor {
	var tensors []partition.Tensor
	listed := map[string]bool{}
	for i := range c.Segments {
		s := &c.Segments[i]
		for _, t := range s.Outputs {
			if _, found := original.Graph.Lookup(t.Name); found && !listed[t.Name] {
				listed[t.Name] = true
				tensors = append(tensors, chain.Whole(s, t))
			}
		}
	}
	return tensors
}

func (r *reference) removeCopy() { _ = os.RemoveAll(r.copyDir) }

func (r *reference) close() {
	r.session.Close()
	r.removeCopy()
}

func (v *verifier) writeCopy(ctx context.Context, file *onnxfile.File, outputs []partition.Tensor, path string) error {
	copied := onnxpb.ShallowCopy(file.Model)
	copied.Graph = onnxpb.ShallowCopy(copied.GetGraph())
	copied.Graph.Output = slices.Clone(copied.Graph.GetOutput())
	for _, t := range outputs {
		if !v.chain.IsOutput(t.Name) {
			copied.Graph.Output = append(copied.Graph.Output, &onnxpb.ValueInfo{Name: &t.Name})
		}
	}
	copied.Graph.Initializer = withoutRepeats(copied.Graph.GetInitializer())
	if dropRepeatedNames(copied.Graph) {
		v.warn("the original repeats node names, which ONNX Runtime refuses, so it was run with the repeats left unnamed")
	}
	layout, err := file.Layout(copied, filepath.Base(path)+".data", inlineLimit)
	if err != nil {
		return err
	}
	err = writeContent(ctx, path, &layout.Model)
	if err == nil {
		err = writeContent(ctx, path+".data", &layout.Data)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w; set TMPDIR to a folder with room for a copy of the original (%s)",
			err, text.Bytes(layout.Model.Size()+layout.Data.Size())))
	}
	return nil
}

// withoutRepeats keeps the first weight of each name. The others are equal to it, or the model would not have opened.
func withoutRepeats(weights []*onnxpb.Tensor) []*onnxpb.Tensor {
	var kept []*onnxpb.Tensor
	seen := map[string]bool{}
	for _, t := range weights {
		if !seen[t.GetName()] {
			seen[t.GetName()] = true
			kept = append(kept, t)
		}
	}
	return kept
}

func dropRepeatedNames(g *onnxpb.Graph) (dropped bool) {
	g.Node = slices.Clone(g.GetNode())
	seen := map[string]bool{}
	for i, n := range g.GetNode() {
		if seen[n.GetName()] && n.GetName() != "" {
			g.Node[i] = onnxpb.ShallowCopy(n)
			g.Node[i].Name = nil
			dropped = true
		}
		seen[n.GetName()] = true
	}
	return dropped
}

func writeContent(ctx context.Context, path string, content *onnxfile.Content) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(content.Write(file, func(int64) error { return ctx.Err() }), file.Close())
}

// run returns the original's tensors, its inputs among them.
func (r *reference) run(ctx context.Context, given chain.Values) (chain.Values, error) {
	var inputs, outputs []ort.Value
	for _, t := range r.inputs {
		inputs = append(inputs, ort.Value{Name: t.Name, Tensor: given[t.Name]})
	}
	for _, t := range r.outputs {
		outputs = append(outputs, ort.Value{Name: t.Name}) // the original is not held to the plan's shapes
	}
	err := r.session.Run(ctx, inputs, outputs)
	if crash, ok := errors.AsType[*ort.CrashError](err); ok && crash.Killed {
		return nil, fmt.Errorf("ONNX Runtime cannot run the original: %w; free some, or %s", err, chainAlone)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(),
			fmt.Errorf("ONNX Runtime cannot run the original on these inputs: %w; give valid ones with Inputs.Files", err))
	}
	values := chain.Values{}
	for _, value := range slices.Concat(inputs, outputs) {
		values[value.Name] = value.Tensor
	}
	return values, nil
}

func hasNaN(values chain.Values) bool {
	for _, t := range values {
		if t.Count(math.IsNaN) > 0 {
			return true
		}
	}
	return false
}
