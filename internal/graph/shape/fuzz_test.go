package shape

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// FuzzInfer damages the examples, of which every operator has one. Each four bytes are one edit.
func FuzzInfer(f *testing.F) {
	d := newDamage()
	for i := range d.examples {
		f.Add(uint16(i), []byte{byte(i), byte(i / 7), byte(i / 3), byte(i / 5)})
	}
	f.Fuzz(func(t *testing.T, example uint16, edits []byte) { d.try(t, int(example), edits) })
}

func TestDamagedExamplesKeepTheInvariants(t *testing.T) {
	d, random := newDamage(), rand.NewChaCha8([32]byte{1})
	for i := range 8 * len(d.examples) {
		edits := make([]byte, 4*(1+i%5))
		_, _ = random.Read(edits)
		d.try(t, i/8, edits)
	}
}

var awkward = []int64{
	0, 1, 2, 3, 4, 5, 8, -1, -2, -3, 0, 1, 2, 33, 63, 64, 65, 2000, 1 << 31, 1 << 32, 1 << 58, 1 << 62, math.MaxInt64, math.MinInt64,
}

type damage struct {
	examples   []example
	operators  []op.Name
	attributes []*onnxpb.Attribute
}

func newDamage() *damage {
	d := &damage{examples: allExamples()}
	d.operators = slices.SortedFunc(maps.Keys(catalogue()), func(a, b op.Name) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Op, b.Op))
	})
	seen := map[string]bool{}
	for _, e := range d.examples {
		for _, a := range gatherParts(e.model()).attributes {
			if !seen[a.GetName()] && a.G == nil {
				d.attributes, seen[a.GetName()] = append(d.attributes, a), true
			}
		}
	}
	return d
}

func (d *damage) try(t *testing.T, example int, edits []byte) {
	file, opts := d.examples[example%len(d.examples)].model(), Options{Read: readRaw, Shapes: map[string][]int64{}}
	for edit := range slices.Chunk(edits[:min(len(edits), 64)/4*4], 4) {
		d.edit(file, opts, int(edit[0]), int(edit[1]), int(edit[2]), int(edit[3]))
	}
	m, err := ir.Build(file)
	if err != nil {
		return
	}
	if r, err := Infer(m, opts); err == nil {
		checkInvariants(t, r)
	}
}

func checkInvariants(t *testing.T, r *Result) {
	for id, v := range r.Values {
		elements, evaluated := r.Ints(ir.ValueID(id))
		switch size, sized := v.DType.Bytes(v.Dims); {
		case v.Gap != nil:
			require.True(t, v.Gap.Detail != "" && v.Gap.Value != ir.None && !evaluated, "%+v %+v", v, v.Gap)
		case v.Container:
			require.True(t, v.Bytes >= 0 && !evaluated, "%+v", v)
		default:
			require.True(t, sized && size == v.Bytes && v.Dims != nil && len(v.Dims) <= ir.MaxRank, "%+v", v)
			require.True(t, !evaluated || int64(len(elements)) == dims.Count(v.Dims) && !v.Bounded, "%+v %v", v, elements)
		}
	}
	for _, inner := range r.Inner {
		require.True(t, inner.Weights >= 0 && inner.Peak >= 0 && inner.Peak <= inner.Total, "%+v", inner)
	}
}

// parts are what can be edited in a model, at any depth.
type parts struct {
	nodes      []*onnxpb.Node
	attributes []*onnxpb.Attribute
	tensors    []*onnxpb.Tensor
	names      []string
}

func gatherParts(file *onnxpb.Model) parts {
	p := parts{names: []string{""}}
	queue := []*onnxpb.Graph{file.GetGraph()}
	for _, f := range file.GetFunctions() {
		queue = append(queue, &onnxpb.Graph{Node: f.GetNode()})
	}
	for ; len(queue) > 0; queue = queue[1:] {
		p.nodes, p.tensors = append(p.nodes, queue[0].GetNode()...), append(p.tensors, queue[0].GetInitializer()...)
		for _, n := range queue[0].GetNode() {
			p.names, p.attributes = slices.Concat(p.names, n.GetInput(), n.GetOutput()), append(p.attributes, n.GetAttribute()...)
			for _, a := range n.GetAttribute() {
				if a.G != nil {
					queue = append(queue, a.G)
				}
			}
		}
	}
	return p
}

func choose[T any](list []T, i int) (chosen T) {
	if len(list) > 0 {
		chosen = list[i%len(list)]
	}
	return chosen
}

// editList changes, drops or adds an entry.
func editList[T any](list []T, where int, entry T) []T {
	list, at := slices.Clone(list), where/3%(len(list)+1)
	switch {
	case at == len(list) || where%3 == 0:
		return slices.Insert(list, at, entry)
	case where%3 == 1:
		return slices.Delete(list, at, at+1)
	}
	list[at] = entry
	return list
}

func (d *damage) edit(file *onnxpb.Model, opts Options, kind, which, where, what int) {
	p, value := gatherParts(file), choose(awkward, what)
	n, input := choose(p.nodes, which), choose(file.GetGraph().GetInput(), which)
	a, stored := cmp.Or(choose(p.attributes, which), &onnxpb.Attribute{}), cmp.Or(choose(p.tensors, which), &onnxpb.Tensor{})
	declared := cmp.Or(tensorType(input.GetType()), &onnxpb.TensorType{})
	switch kind % 14 {
	case 0:
		op := choose(d.operators, where<<8|what)
		n.Domain, n.OpType = &op.Domain, &op.Op
	case 1:
		n.Input = editList(n.Input, where, choose(p.names, what))
	case 2:
		n.Output = editList(n.Output, where, choose([]string{"", "extra", "more"}, what))
	case 3:
		n.Attribute = editList(n.Attribute, where, onnxpb.ShallowCopy(choose(d.attributes, what)))
	case 4:
		a.I, a.Ints = &value, editList(a.Ints, where, value)
	case 5:
		file.OpsetImport[0].Version = new(int64(what % 27))
	case 6, 7:
		declared.Shape = &onnxpb.Shape{Dim: editList(declared.GetShape().GetDim(), where, &onnxpb.Dimension{DimValue: &value})}
	case 8:
		declared.ElemType = new(int32(what % 30))
	case 9:
		fill(stored, editList(stored.Dims, where, value%9), dtype.Type(stored.GetDataType()), decodeAny(stored))
	case 10:
		elements, dims := editList(decodeAny(stored), where, value), stored.Dims
		if len(dims) == 1 {
			dims = []int64{int64(len(elements))}
		}
		fill(stored, dims, dtype.Type(stored.GetDataType()), elements)
	case 11:
		fill(stored, stored.Dims, dtype.Type(what%30), decodeAny(stored))
	case 12:
		name := choose(p.names, which)
		opts.Shapes[name] = editList(opts.Shapes[name], where, value)
	case 13: // an input becomes a constant, so that evaluators run
		if dims, ok := newSymbols(nil).shape(declared.GetShape()); ok {
			constant := &onnxpb.Tensor{Name: input.Name}
			fill(constant, dims, choose([]dtype.Type{dtype.Int64, dtype.Type(declared.GetElemType())}, where), []int64{value, 1, 0})
			file.Graph.Initializer = append(file.Graph.Initializer, constant)
		}
	}
}

func decodeAny(t *onnxpb.Tensor) []int64 {
	if elementType := dtype.Type(t.GetDataType()); IsEvaluable(elementType) && !elementType.IsFloat() {
		return decode(elementType, t.GetRawData())
	}
	return nil
}

// fill stores the low bytes of the elements, repeated as often as needed.
func fill(t *onnxpb.Tensor, lengths []int64, elementType dtype.Type, elements []int64) {
	t.Dims, t.DataType, t.RawData = lengths, new(int32(elementType)), nil
	for i := range int(min(dims.Count(lengths), 4096)) {
		element := choose(elements, i)
		if elementType == dtype.Float32 {
			element = int64(math.Float32bits(float32(element)))
		}
		t.RawData = append(t.RawData, onnxtest.IntTensor(nil, element).GetRawData()[:min(elementType.Bits()/8, 8)]...)
	}
}
