package model

import (
	"errors"
	"io"
	"os"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/host/stage"
)

// DataSuffix turns the name of a model file into that of its data file.
const DataSuffix = ".data"

// Output is a part that is ready to be written under a file name.
type Output struct {
	Name     string
	DataName string // empty unless the weights go to a file of their own
	arranged *onnxfile.Arrangement
}

// Output arranges a part for writing. It fails if a weight that the part needs is missing.
func (m *Model) Output(p *Part, name string) (*Output, error) {
	arranged, err := m.File.Arrange(m.Assemble(p), name+DataSuffix, onnxfile.InlineLimit)
	if err != nil {
		return nil, err
	}
	out := &Output{Name: name, arranged: arranged}
	if arranged.Data.Size() > 0 {
		out.DataName = name + DataSuffix
	}
	return out, nil
}

// Size is the number of bytes that Write writes.
func (o *Output) Size() int64 { return o.arranged.Model.Size() + o.arranged.Data.Size() }

// Write builds the files on a stage. It tells advance of each step, and stops if that fails.
func (o *Output) Write(staged *stage.Stage, advance func(bytes int64) error) error {
	err := staged.Create(o.Name, func(file *os.File) error { return o.arranged.Model.Write(file, advance) })
	if err != nil || o.DataName == "" {
		return err
	}
	return staged.Create(o.DataName, func(file *os.File) error { return o.arranged.Data.Write(file, advance) })
}

// Stream writes an assembled part as one self-contained message.
func (m *Model) Stream(assembled *onnxpb.Model, w io.Writer) (written int64, err error) {
	arranged, err := m.File.Arrange(assembled, "data", onnxfile.InlineLimit)
	if err != nil {
		return 0, err
	}
	if arranged.Data.Size() > 0 {
		return 0, errors.New("the part is over 2 GB, which one ONNX message cannot hold; write it to a file, or cut it smaller")
	}
	err = arranged.Model.Write(w, func(n int64) error {
		written += n
		return nil
	})
	return written, err
}
