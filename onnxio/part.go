package onnxio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// Part is a sub-model. It keeps the model's IR version, opsets, metadata and names, and holds small results of shape
// arithmetic as constants. It can be written for as long as its model is open.
type Part model.PartHandle

func (p *Part) core() (*model.Model, *model.Part) { return model.PartOf(p) }

// Inputs lists what the part must be fed.
func (p *Part) Inputs() []Tensor {
	m, part := p.core()
	return describeTensors(m, part.Inputs, part.Tiling)
}

// Outputs lists the results of the part.
func (p *Part) Outputs() []Tensor {
	m, part := p.core()
	return describeTensors(m, part.Outputs, part.Tiling)
}

// Nodes lists the model's nodes that the part runs, in order.
func (p *Part) Nodes() []Node {
	m, part := p.core()
	return lists.Map(part.Nodes, func(id ir.NodeID) Node {
		n := m.Node(id)
		return Node{n.Name, n.Op, n.Domain, slices.Clone(n.Proto.GetInput()), slices.Clone(n.Proto.GetOutput())}
	})
}

// WriteTo streams the part as one self-contained model. That is impossible above 2 GB; use WriteFile then.
func (p *Part) WriteTo(w io.Writer) (written int64, err error) {
	m, part := p.core()
	return m.Stream(m.Assemble(part), w)
}

// WriteOptions adjust WriteFile.
type WriteOptions struct {
	// Force allows an existing file to be replaced, unless it is one of the model's own.
	Force bool
	// Progress, if set, is told how many bytes are written.
	Progress func(done, total int64)
}

// WriteFile writes the part to path and, above 2 GB, its weights to path + ".data". If it fails, nothing has changed.
// An existing file is an error that matches fs.ErrExist, unless opts allows it. opts may be nil.
func (p *Part) WriteFile(ctx context.Context, path string, opts *WriteOptions) error {
	opts = cmp.Or(opts, &WriteOptions{})
	m, part := p.core()
	dir, name := filepath.Split(path)
	if name == "" {
		return fmt.Errorf("%s is not a file name; give one that ends in .onnx", text.Quote(path))
	}
	out, err := m.Output(part, name)
	if err != nil {
		return err
	}
	names := []string{name}
	if out.DataName != "" {
		names = append(names, out.DataName)
	}
	for _, name := range names {
		if err := checkReplaceable(m, dir+name, opts.Force); err != nil {
			return err
		}
	}
	staged, err := stage.Begin(dir)
	if err != nil {
		return err
	}
	defer staged.Discard()
	var done int64
	advance := func(n int64) error {
		done += n
		if opts.Progress != nil {
			opts.Progress(done, out.Size())
		}
		return ctx.Err()
	}
	if err := out.Write(staged, advance); err != nil {
		return err
	}
	return staged.Commit(names)
}

func checkReplaceable(m *model.Model, path string, force bool) error {
	stat, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return stage.WriteError(path, err)
	case m.File.Uses(path):
		return fmt.Errorf("%s is a file of the model itself; choose another name for the output", text.Safe(path))
	case !stat.Mode().IsRegular() && stat.Mode()&fs.ModeSymlink == 0:
		return fmt.Errorf("%s is not a regular file; give the name of the file to write", text.Safe(path))
	case !force:
		return text.Messagef("%s: %w; choose another name, or replace it with %s", text.Safe(path), fs.ErrExist, option.Force)
	}
	return nil
}
