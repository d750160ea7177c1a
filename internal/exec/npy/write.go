package npy

import (
	"archive/zip"
	"io"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// Stored is the type that elements of type t are written as: t, or if NumPy lacks it, one that holds all its values.
func Stored(t dtype.Type) dtype.Type {
	switch {
	case codes[t] != "":
		return t
	case t.IsFloat():
		return dtype.Float32
	case t.IsSigned():
		return dtype.Int8
	}
	return dtype.Uint8
}

// Writer writes one array, a part at a time.
type Writer struct {
	to     io.Writer
	stored dtype.Type
	chunk  *tensor.Tensor
}

// NewWriter starts an array of type Stored(t). The tensors given to Append must add up to shape.
func NewWriter(to io.Writer, t dtype.Type, shape []int64) (*Writer, error) {
	_, err := to.Write(encodeHeader(Stored(t), shape))
	return &Writer{to: to, stored: Stored(t)}, err
}

// Append writes the elements of t, converted as tensor.Convert does it.
func (w *Writer) Append(t *tensor.Tensor) error {
	if t.Type == w.stored {
		_, err := w.to.Write(t.Data)
		return err
	}
	if w.chunk == nil {
		w.chunk = tensor.New(w.stored, []int64{chunkElements})
	}
	for done, total := int64(0), int64(t.Len()); done < total; done += chunkElements {
		count := min(total-done, chunkElements)
		chunk := window(w.chunk, 0, count)
		if err := tensor.Convert(chunk, window(t, done, count)); err != nil {
			return err
		}
		if _, err := w.to.Write(chunk.Data); err != nil {
			return err
		}
	}
	return nil
}

// Archive writes an .npz file, uncompressed as numpy.savez does.
type Archive struct{ zip *zip.Writer }

// NewArchive starts an .npz file.
func NewArchive(to io.Writer) *Archive { return &Archive{zip.NewWriter(to)} }

// Create starts the .npy file of an array. The one before it must be complete.
func (a *Archive) Create(key string) (io.Writer, error) {
	return a.zip.CreateHeader(&zip.FileHeader{Name: key + ".npy", Method: zip.Store})
}

// Add writes a whole array.
func (a *Archive) Add(key string, t *tensor.Tensor) error {
	member, err := a.Create(key)
	if err != nil {
		return err
	}
	w, err := NewWriter(member, t.Type, t.Shape)
	if err != nil {
		return err
	}
	return w.Append(t)
}

// Close ends the archive, and leaves the underlying writer open.
func (a *Archive) Close() error { return a.zip.Close() }
