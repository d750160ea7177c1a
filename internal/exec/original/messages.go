package original

import (
	"crypto/sha256"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// The methods in this file compare a message of the original, source, with one of the segment, copied. They ignore
// what cannot change a result: the names of nodes and graphs, documentation, and how a tensor is stored.

func (c *comparer) sameNodes(source, copied *onnxpb.Node) bool {
	return source.GetOpType() == copied.GetOpType() &&
		ir.Domain(source.GetDomain()) == ir.Domain(copied.GetDomain()) &&
		source.GetOverload() == copied.GetOverload() &&
		slices.Equal(source.GetInput(), copied.GetInput()) &&
		slices.Equal(source.GetOutput(), copied.GetOutput()) &&
		c.sameAttributes(source.GetAttribute(), copied.GetAttribute())
}

func (c *comparer) sameAttributes(source, copied []*onnxpb.Attribute) bool {
	byName := func(attributes []*onnxpb.Attribute) map[string]*onnxpb.Attribute {
		named := make(map[string]*onnxpb.Attribute, len(attributes))
		for _, a := range attributes {
			named[a.GetName()] = a
		}
		return named
	}
	return len(source) == len(copied) && maps.EqualFunc(byName(source), byName(copied), c.sameAttribute)
}

func (c *comparer) sameAttribute(source, copied *onnxpb.Attribute) bool {
	return proto.Equal(plainValues(source), plainValues(copied)) &&
		c.sameTensor(source.GetT(), copied.GetT()) &&
		c.sameGraph(source.GetG(), copied.GetG()) &&
		c.sameSparse(source.GetSparseTensor(), copied.GetSparseTensor()) &&
		slices.EqualFunc(source.GetTensors(), copied.GetTensors(), c.sameTensor) &&
		slices.EqualFunc(source.GetGraphs(), copied.GetGraphs(), c.sameGraph) &&
		slices.EqualFunc(source.GetSparseTensors(), copied.GetSparseTensors(), c.sameSparse)
}

// plainValues is the part of an attribute that holds no tensor.
func plainValues(a *onnxpb.Attribute) *onnxpb.Attribute {
	return &onnxpb.Attribute{
		F: new(a.GetF()), I: new(a.GetI()), S: append([]byte{}, a.GetS()...), Tp: a.GetTp(), RefAttrName: new(a.GetRefAttrName()),
		Floats: a.GetFloats(), Ints: a.GetInts(), Strings: a.GetStrings(),
	}
}

func (c *comparer) sameGraph(source, copied *onnxpb.Graph) bool {
	if source == nil || copied == nil {
		return source == copied
	}
	sameName := func(a, b *onnxpb.ValueInfo) bool { return a.GetName() == b.GetName() }
	sameWeight := func(a, b *onnxpb.Tensor) bool { return a.GetName() == b.GetName() && c.sameTensor(a, b) }
	sameSparse := func(a, b *onnxpb.SparseTensor) bool {
		return a.GetValues().GetName() == b.GetValues().GetName() && c.sameSparse(a, b)
	}
	return slices.EqualFunc(source.GetInput(), copied.GetInput(), sameName) &&
		slices.EqualFunc(source.GetOutput(), copied.GetOutput(), sameName) &&
		slices.EqualFunc(source.GetNode(), copied.GetNode(), c.sameNodes) &&
		slices.EqualFunc(source.GetInitializer(), copied.GetInitializer(), sameWeight) &&
		slices.EqualFunc(source.GetSparseInitializer(), copied.GetSparseInitializer(), sameSparse)
}

func (c *comparer) sameFunction(source, copied *ir.Function) bool {
	return maps.Equal(source.Opsets, copied.Opsets) &&
		slices.Equal(source.Proto.GetInput(), copied.Proto.GetInput()) &&
		slices.Equal(source.Proto.GetOutput(), copied.Proto.GetOutput()) &&
		c.sameAttributes(source.Proto.GetAttributeProto(), copied.Proto.GetAttributeProto()) &&
		slices.EqualFunc(source.Proto.GetNode(), copied.Proto.GetNode(), c.sameNodes)
}

func (c *comparer) sameSparse(source, copied *onnxpb.SparseTensor) bool {
	if source == nil || copied == nil {
		return source == copied
	}
	return slices.Equal(source.GetDims(), copied.GetDims()) &&
		c.sameTensor(source.GetValues(), copied.GetValues()) &&
		c.sameTensor(source.GetIndices(), copied.GetIndices())
}

func (c *comparer) sameTensor(source, copied *onnxpb.Tensor) bool {
	if source == nil || copied == nil {
		return source == copied
	}
	same, err := onnxfile.SameTensor(c.ctx, c.original.File, source, c.segment.File, copied)
	c.fail(err)
	if same && dtype.Type(source.GetDataType()) == dtype.String {
		return c.sumStrings(c.original.File, source) == c.sumStrings(c.segment.File, copied)
	}
	return same
}

// sumStrings digests a tensor of strings, which has no packed form, as a file would hold it.
func (c *comparer) sumStrings(file *onnxfile.File, t *onnxpb.Tensor) string {
	holder := &onnxpb.Model{Graph: &onnxpb.Graph{Initializer: []*onnxpb.Tensor{t}}}
	arranged, err := file.Arrange(holder, "data", onnxfile.InlineLimit)
	if err != nil {
		c.fail(err)
		return ""
	}
	sum := sha256.New()
	c.fail(arranged.Model.Write(sum, nil))
	return string(sum.Sum(nil))
}
