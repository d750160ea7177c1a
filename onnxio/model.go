package onnxio

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"gonum.org/v1/gonum/graph"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Model is an open ONNX model. Its inputs all have a size, unless it was opened with Options.Symbolic.
type Model model.Handle

func (m *Model) core() *model.Model { return model.Of(m) }

// Options say what the file leaves open. The zero value suits a model with static inputs.
type Options struct {
	// Dims gives symbolic dimensions their sizes, by name.
	Dims map[string]int64
	// Shapes gives the whole shape of an input, or a bound on a tensor whose size depends on data.
	Shapes map[string][]int64
	// Symbolic lets the inputs keep dimensions that Dims and Shapes leave unbound. What they size is unknown: that is
	// enough for Extract, but not for a plan.
	Symbolic bool
}

// Open reads the graph of the model at path and infers its shapes. opts may be nil.
//
// External data need not be there until a part is written. A size that cannot be inferred is no error here: the tensor
// has no Shape, and whatever needs it fails with an *UnknownSizeError. Open fails with a *FormatError if the file is
// not ONNX, and with an *UnboundError if an input has no size.
func Open(path string, opts *Options) (*Model, error) {
	unbound, err := model.Read(path)
	if err != nil {
		return nil, publicError(err)
	}
	m, err := bind(unbound, opts)
	if err != nil {
		_ = unbound.File.Close()
	}
	return m, err
}

// Bind returns the same model under other options, without reading it again. The two share one open file,
// which closing either closes. It fails on a result of Apply, since passes build on the sizes.
func (m *Model) Bind(opts *Options) (*Model, error) {
	if m.core().Original != nil {
		return nil, errors.New("passes have fixed the model's sizes; bind the model as it was opened, and then apply them")
	}
	return bind(m.core(), opts)
}

func bind(core *model.Model, opts *Options) (*Model, error) {
	opts = cmp.Or(opts, &Options{})
	return wrap(core.BindAs(opts.Dims, opts.Shapes, opts.Symbolic))
}

func wrap(core *model.Model, err error) (*Model, error) {
	if err != nil {
		return nil, publicError(err)
	}
	return (*Model)(model.NewHandle(core)), nil
}

// Close releases the file. Parts cannot be written afterwards. Closing a nil model does nothing.
func (m *Model) Close() error {
	if m == nil {
		return nil
	}
	return m.core().File.Close()
}

// Path is the path that the model was opened with.
func (m *Model) Path() string { return m.core().File.Path }

// IRVersion is the version of the file format.
func (m *Model) IRVersion() int64 { return m.core().File.Model.GetIrVersion() }

// Opsets gives the version of each operator domain. The standard domain is "".
func (m *Model) Opsets() map[string]int64 { return maps.Clone(m.core().IR.Opsets) }

// Warnings lists what was odd about the file but did not stop it from opening.
func (m *Model) Warnings() []string { return slices.Clone(m.core().Shapes.Warnings) }

// CheckSizes returns an *UnknownSizeError for the first tensor that a segment would hold and whose size is unknown.
func (m *Model) CheckSizes() error { return publicError(m.core().CheckSized()) }

// Whole is the model as one part, to write what passes made of it.
func (m *Model) Whole() *Part { return (*Part)(model.NewPartHandle(m.core(), m.core().Whole())) }

// Node is one use of an operator.
type Node struct {
	// Name is the file's name for the node or, where that is empty or repeated, the one that parts give it.
	Name   string
	Op     string
	Domain string // "" for the standard one
	// Inputs and Outputs name tensors by position; an omitted one is "".
	Inputs, Outputs []string
}

// Nodes lists the nodes of the main graph in running order.
func (m *Model) Nodes() []Node { return m.Whole().Nodes() }

// Graph is a read-only view for gonum's algorithms. A node's ID is its index in Nodes, and an edge leads from a node
// to each node that reads one of its results, also from within an If, Loop or Scan.
func (m *Model) Graph() graph.Directed { return ir.NewView(m.core().Graph) }
