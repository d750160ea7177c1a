package ort

import (
	"bufio"
	"encoding/gob"
	"io"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

type requestKind int

const (
	openEngine requestKind = iota
	loadModel
	runModel
	closeModel
)

// request goes to the worker, followed by the elements of each input that has changed.
type request struct {
	Kind    requestKind
	Path    string // of the library, or of the model
	Options Options
	Session int
	Inputs  []input
	Outputs []string
}

type input struct {
	Name      string
	Header    header
	Unchanged bool
}

// response comes back for each request, followed by the elements of each output.
type response struct {
	Error      string
	Version    string
	Session    int
	Simplified bool
	Outputs    []header
}

// header is a tensor without its elements.
type header struct {
	Type   dtype.Type
	Shape  []int64
	Digest string
}

func headerOf(t *tensor.Tensor) header { return header{t.Type, t.Shape, t.Digest} }

func (h header) allocate() *tensor.Tensor {
	t := tensor.New(h.Type, append([]int64{}, h.Shape...)) // a scalar's shape is empty, not nil
	t.Digest = h.Digest
	return t
}

// link is one end of the two pipes between a program and its worker.
type link struct {
	in      *bufio.Reader // gob takes no more from it than a message
	out     *bufio.Writer
	decoder *gob.Decoder
	encoder *gob.Encoder
}

func newLink(in io.Reader, out io.Writer) *link {
	l := &link{in: bufio.NewReader(in), out: bufio.NewWriter(out)}
	l.decoder = gob.NewDecoder(l.in)
	l.encoder = gob.NewEncoder(l.out)
	return l
}

func (l *link) send(message any, tensors []*tensor.Tensor) error {
	if err := l.encoder.Encode(message); err != nil {
		return err
	}
	for _, t := range tensors {
		if _, err := l.out.Write(t.Data); err != nil {
			return err
		}
	}
	return l.out.Flush()
}

func (l *link) fill(t *tensor.Tensor) error {
	_, err := io.ReadFull(l.in, t.Data)
	return err
}
