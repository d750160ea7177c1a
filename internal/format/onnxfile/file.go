// Package onnxfile reads and writes ONNX files without holding their weights.
//
// Open decodes everything but the large payloads of tensors, and notes where those lie. Arrange readies a model made
// of such tensors for writing, and writing copies their byte ranges. The layout has every length first, so several
// files can be written at once. A rewritten model may also have views of tensors, and small tensors that are computed
// from them when they are written.
package onnxfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/text"
)

// File is an open model file. It is safe for concurrent use.
type File struct {
	Path  string
	Model *onnxpb.Model // large tensors have no payload here

	source   *os.File
	storages []storage
}

// FormatError reports bytes that are not an ONNX model.
type FormatError struct {
	Offset int64
	Reason string // the cause, then the remedy
}

func (e *FormatError) Error() string { return e.Reason }

// Open reads the structure of the model at path. Its data files need not exist.
func Open(path string) (*File, error) {
	// Opening a pipe would wait for a writer, so look first.
	stat, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w; check the path", text.Safe(path), fs.ErrNotExist)
	case err != nil:
		return nil, err
	case stat.IsDir():
		return nil, fmt.Errorf("%s is a folder; give the .onnx file", text.Safe(path))
	case !stat.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; save the model to one first", text.Safe(path))
	}
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, source: source}
	if err := f.load(source, stat.Size()); err != nil {
		_ = source.Close()
		return nil, fmt.Errorf("%s: %w", text.Safe(path), err)
	}
	return f, nil
}

func (f *File) load(source io.ReaderAt, size int64) error {
	d := &decoder{window: window{source: source, size: size}, skipped: map[*onnxpb.Tensor]inFile{}}
	f.Model = new(onnxpb.Model)
	err := d.checkLimits(f.Model.ProtoReflect().Descriptor())
	if err == nil {
		err = d.message(f.Model.ProtoReflect(), 0, size, 0)
	}
	if err == nil && (f.Model.Graph == nil || f.Model.IrVersion == nil) {
		err = &FormatError{Reason: "it is not an ONNX model: it has no graph or no IR version; export the model to ONNX"}
	}
	if err == nil && len(f.Model.OpsetImport) == 0 && f.Model.GetIrVersion() >= 3 {
		err = &FormatError{Offset: size, Reason: "it names no opset, so it is probably truncated; download or export it again"}
	}
	if _, malformed := errors.AsType[*FormatError](err); malformed {
		if reason := recogniseOtherFormat(source, size); reason != "" {
			return &FormatError{Reason: reason}
		}
	}
	if err != nil {
		return err
	}
	return f.attachStorages(d.skipped)
}

// Derive returns a File for a rewritten model. It reads the tensors of f, shares its open file, and can be given more
// tensors until it is shared.
func (f *File) Derive() *File {
	derived := *f
	derived.storages = slices.Clip(f.storages)
	return &derived
}

// Close releases the file. Weights cannot be copied afterwards.
func (f *File) Close() error { return f.source.Close() }
