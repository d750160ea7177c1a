package verify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

const (
	otherModel = "give the model that the folder was cut from with --model"
	chainAlone = "pass --chain-only to run the segments without it"
	// Above inlineLimit the copy keeps its weights in a data file, which ONNX Runtime maps and need not parse.
	inlineLimit = 16 << 20
)

// openOriginal opens the model that chain was cut from.
func openOriginal(path string, loaded *chain.Chain) (*chain.Model, error) {
	m, err := chain.OpenModel(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the original model %s is missing; give its path with --model", text.Quote(path))
	} else if err != nil {
		return nil, err
	}
	if err = m.CheckData(); err == nil {
		err = errors.Join(
			sameSide("input", loaded.Inputs, m.Graph, m.Graph.Inputs), sameSide("output", loaded.Outputs, m.Graph, m.Graph.Outputs))
	}
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("%s: %w", text.Safe(path), err)
	}
	return m, nil
}

func sameSide(side string, listed []partition.Tensor, g *ir.Graph, found []ir.ValueID) error {
	want, got := chain.Names(listed), make([]string, len(found))
	for i, v := range found {
		got[i] = g.Values[v].Name
	}
	slices.Sort(want)
	slices.Sort(got)
	if !slices.Equal(want, got) {
		return fmt.Errorf("its %ss are %s, but plan.json lists %s; %s", side, text.List(got, 5), text.List(want, 5), otherModel)
	}
	return nil
}

// exposed lists the outputs of the segments that the original has too, whole.
func (v *verifier) exposed() (tensors []partition.Tensor) {
	for i := range v.loaded.Segments {
		s := &v.loaded.Segments[i]
		for _, t := range chain.Numeric(s.Outputs) {
			if _, found := v.original.Graph.Lookup(t.Name); found {
				tensors = append(tensors, chain.Whole(s, t))
			}
		}
	}
	return tensors
}

// loadOriginal loads a copy of the original that also returns the tensors at the cuts. Nodes and weights are copied
// as they are: nothing that made the segments has a hand in it.
func (v *verifier) loadOriginal(ctx context.Context) (*ort.Session, func(), error) {
	folder, err := os.MkdirTemp("", "onnxcut-verify-")
	if err != nil {
		return nil, nil, fmt.Errorf("%w; set TMPDIR to a folder with room for a copy of the original", err)
	}
	remove := func() { _ = os.RemoveAll(folder) }
	path := filepath.Join(folder, "original.onnx")
	if err := v.copyOriginal(ctx, path); err != nil {
		remove()
		return nil, nil, err
	}
	session, err := v.runtime.Load(ctx, path, ort.Options{})
	remove() // at once where mapped files allow it, so that nothing stays if the process is killed
	if err != nil {
		return nil, nil, fmt.Errorf("ONNX Runtime %s cannot load the original: %w; %s", v.runtime.Version, err, chainAlone)
	}
	return session, func() { session.Close(); remove() }, nil
}

func (v *verifier) copyOriginal(ctx context.Context, path string) error {
	model := onnxpb.ShallowCopy(v.original.Model)
	model.Graph = onnxpb.ShallowCopy(model.GetGraph())
	model.Graph.Output = slices.Clone(model.Graph.GetOutput())
	for _, t := range v.exposed() {
		if !v.loaded.IsOutput(t.Name) {
			model.Graph.Output = append(model.Graph.Output, &onnxpb.ValueInfo{Name: &t.Name})
		}
	}
	if dropRepeatedNames(model.Graph) {
		v.warn("the original repeats node names, which ONNX Runtime refuses, so it was run with the repeats left unnamed")
	}
	layout, err := v.original.Layout(model, filepath.Base(path)+".data", inlineLimit)
	if err != nil {
		return err
	}
	if err = writeContent(ctx, path, &layout.Model); err == nil {
		err = writeContent(ctx, path+".data", &layout.Data)
	}
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder with room for a copy of the original (%s)",
			err, text.Bytes(layout.Model.Size()+layout.Data.Size()))
	}
	return nil
}

func dropRepeatedNames(g *onnxpb.Graph) (dropped bool) {
	g.Node = slices.Clone(g.GetNode())
	seen := map[string]bool{}
	for i, n := range g.GetNode() {
		if seen[n.GetName()] && n.GetName() != "" {
			g.Node[i], dropped = onnxpb.ShallowCopy(n), true
			g.Node[i].Name = nil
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

// runOriginal sets v.want to the original's tensors for the inputs in v.got.
func (v *verifier) runOriginal(ctx context.Context, session *ort.Session) error {
	var inputs, outputs []ort.Value
	for _, t := range v.loaded.Inputs {
		inputs = append(inputs, ort.Value{Name: t.Name, Tensor: v.got[t.Name]})
	}
	for _, t := range v.exposed() {
		outputs = append(outputs, ort.Value{Name: t.Name}) // the original is not held to the plan's shapes
	}
	if len(outputs) == 0 {
		return fmt.Errorf("the segments have no tensor of numbers in common with the original; %s", chainAlone)
	}
	v.want = chain.Values{}
	if err := session.Run(ctx, inputs, outputs); err != nil {
		return fmt.Errorf("ONNX Runtime cannot run the original on these inputs: %w; give valid ones with --input", err)
	}
	for _, value := range slices.Concat(inputs, outputs) {
		v.want[value.Name] = value.Tensor
	}
	return nil
}

func hasNaN(values chain.Values) bool {
	for _, t := range values {
		if t.Count(math.IsNaN) > 0 {
			return true
		}
	}
	return false
}
