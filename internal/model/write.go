package model

import (
	"os"

	"github.com/onnxcut/onnxcut/internal/folder"
	"github.com/onnxcut/onnxcut/internal/onnxfile"
)

// Output is a part that is ready to be written under a file name.
type Output struct {
	Name     string
	DataName string // empty unless the weights go to a file of their own
	layout   *onnxfile.Layout
}

// Output arranges a part for writing. It fails if a weight that the part needs is missing.
func (m *Model) Output(p *Part, name string) (*Output, error) {
	layout, err := m.File.Layout(m.Assemble(p), name+".data", onnxfile.InlineLimit)
	if err != nil {
		return nil, err
	}
	out := &Output{Name: name, layout: layout}
	if layout.Data.Size() > 0 {
		out.DataName = name + ".data"
	}
	return out, nil
}

// Size is the number of bytes that Write writes.
func (o *Output) Size() int64 { return o.layout.Model.Size() + o.layout.Data.Size() }

// Write builds the files on a stage. It tells advance of each step, and stops if that fails.
func (o *Output) Write(stage *folder.Stage, advance func(bytes int64) error) error {
	err := stage.Create(o.Name, func(file *os.File) error { return o.layout.Model.Write(file, advance) })
	if err != nil || o.DataName == "" {
		return err
	}
	return stage.Create(o.DataName, func(file *os.File) error { return o.layout.Data.Write(file, advance) })
}
