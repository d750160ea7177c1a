package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

const largestFloat16 = 65504

// Overflow is a tensor whose values float16 cannot hold.
type Overflow struct {
	Segment string  `json:"segment"`
	Tensor  string  `json:"tensor"`
	Node    string  `json:"node"`
	Largest float64 `json:"largest"`
}

func computesInFloat16(name string) bool {
	target, err := targets.Lookup(name)
	return err == nil && (target.DeviceBits == 16 || target.Name == "openvino-npu")
}

// extent is the least and the greatest of a tensor's values, and 0. Infinity, which float16 has, does not count.
type extent struct{ least, greatest float64 }

func (e extent) largest() float64 { return max(-e.least, e.greatest) }

// probe is a copy of a segment that also returns the extent of each float tensor in it.
type probe struct {
	*model.Model
	*ort.Session
	graph   *onnxpb.Graph // the copy's
	probed  []ir.ValueID
	ends    []ort.Value // two for each that is probed
	extents map[ir.ValueID]extent
}

// findOverflows runs a segment for the chip once more, and reports what float16 cannot hold.
func (v *verifier) findOverflows(ctx context.Context, s *partition.Segment, inputs chain.Values) error {
	m, err := model.Open(v.chain.Path(s.File), nil, nil)
	if err != nil {
		return err
	}
	defer m.File.Close()
	p := &probe{Model: m, extents: map[ir.ValueID]extent{}}
	p.Session, err = loadCopy(ctx, v.runtime, m.File, p.instrumented())
	if err != nil {
		return err
	}
	defer p.Close()
	if err := chain.NewLoaded(s, p).Run(ctx, inputs, chain.Values{}, func() {}); err != nil {
		return err
	}
	for _, id := range p.probed {
		value, e := m.Value(id), p.extents[id]
		isListed := slices.ContainsFunc(v.report.Overflows, func(o Overflow) bool { return o.Tensor == value.Name })
		v.fillers[value.Name] = !isListed && (v.fillers[value.Name] || p.holdsFiller(id, v.fillers))
		if e.largest() > largestFloat16 && !isListed && !v.fillers[value.Name] {
			node := m.Graph.Producer(id)
			if node == nil {
				node = m.Node(value.Readers[0])
			}
			v.report.Overflows = append(v.report.Overflows, Overflow{s.Name, value.Name, node.Name, e.largest()})
		}
	}
	return nil
}

// holdsFiller reports whether a tensor is huge only because it masks. A filler is huge at one end alone. It is given,
// as a negative number or one that stands for infinity, and is handed on by nodes that do not sum products.
func (p *probe) holdsFiller(id ir.ValueID, fillers map[string]bool) bool {
	const standsForInfinity = 1e8
	e := p.extents[id]
	if (e.least <= -largestFloat16) == (e.greatest >= largestFloat16) {
		return false
	}
	n := p.Graph.Producer(id)
	if n == nil || n.IsOp("Constant") || n.IsOp("ConstantOfShape") {
		return e.greatest < largestFloat16 || e.greatest >= standsForInfinity
	}
	return !n.Is(op.Multiplies) && slices.ContainsFunc(n.Reads, func(read ir.ValueID) bool {
		// A mask's zeros and ones keep the size of a factor. Data does not, and then the factor was no filler.
		isScale := n.IsOp("Mul") && p.Graph.Stored(read) != nil && len(p.Info(read).Dims) == 0 && p.extents[read].largest() != e.largest()
		return fillers[p.Value(read).Name] && !isScale
	})
}

// instrumented adds the nodes that find each extent, and lists the tensors in probed, in the order of their making.
func (p *probe) instrumented() *onnxpb.Model {
	copied := onnxpb.ShallowCopy(p.File.Model)
	p.graph = onnxpb.ShallowCopy(copied.GetGraph())
	p.graph.Node = nil
	p.graph.Output = slices.Clone(p.graph.GetOutput())
	copied.Graph = p.graph
	for i, value := range p.Graph.Values {
		if id := ir.ValueID(i); value.Producer == ir.None && len(value.Readers) > 0 && p.isProbed(id) {
			p.measure(id, value.Name)
		}
	}
	for _, n := range p.Graph.Nodes {
		node := onnxpb.ShallowCopy(n.Proto)
		node.Output = slices.Clone(node.GetOutput())
		p.graph.Node = append(p.graph.Node, node)
		for position, id := range n.Outputs {
			if id == ir.None || !p.isProbed(id) {
				continue
			}
			name := p.Value(id).Name
			unmeasured := name + " before onnxcut's probe"
			node.Output[position] = unmeasured
			least, greatest := p.measure(id, unmeasured)
			// Readers wait for a zero that needs both ends. Otherwise the runtime may leave all the measuring until
			// last, and hold every tensor for it.
			zero := p.add("Cast", intAttribute("to", int64(p.Info(id).DType)), p.add("Less", nil, greatest, least))
			p.graph.Node = append(p.graph.Node, &onnxpb.Node{OpType: new("Sub"), Input: []string{unmeasured, zero}, Output: []string{name}})
		}
	}
	return copied
}

// measure makes outputs of the ends of a tensor, which goes by name in the copy.
func (p *probe) measure(id ir.ValueID, name string) (least, greatest string) {
	end := func(reduction string) string {
		output := p.add("Cast", intAttribute("to", int64(dtype.Float32)), p.add(reduction, intAttribute("keepdims", 0), name))
		p.graph.Output = append(p.graph.Output, &onnxpb.ValueInfo{Name: &output})
		p.ends = append(p.ends, ort.Value{Name: output})
		return output
	}
	p.probed = append(p.probed, id)
	return end("ReduceMin"), end("ReduceMax")
}

// add returns the result of a new node.
func (p *probe) add(operator string, attributes []*onnxpb.Attribute, inputs ...string) string {
	result := fmt.Sprint("onnxcut probe ", len(p.graph.GetNode()))
	p.graph.Node = append(p.graph.Node, &onnxpb.Node{OpType: &operator, Attribute: attributes, Input: inputs, Output: []string{result}})
	return result
}

func (p *probe) isProbed(id ir.ValueID) bool {
	info := p.Info(id)
	return !info.Container && !slices.Contains(info.Dims, 0) && slices.Contains([]dtype.Type{dtype.Float16, dtype.Float32, dtype.Float64}, info.DType)
}

func intAttribute(name string, value int64) []*onnxpb.Attribute {
	return []*onnxpb.Attribute{{Name: &name, Type: new(onnxpb.AttributeInt), I: &value}}
}

// Run is as for ort.Session. It widens the extents, so that they cover all runs of a tiled segment.
func (p *probe) Run(ctx context.Context, inputs, outputs []ort.Value) error {
	all := slices.Concat(outputs, p.ends)
	if err := p.Session.Run(ctx, inputs, all); err != nil {
		return err
	}
	copy(outputs, all)
	for i, end := range all[len(outputs):] {
		if x, id := end.Tensor.At(0), p.probed[i/2]; !tensor.NonFinite(x) {
			p.extents[id] = extent{min(p.extents[id].least, x), max(p.extents[id].greatest, x)}
		}
	}
	return nil
}

func (v *verifier) warnOfOverflows() {
	if len(v.report.Overflows) == 0 {
		return
	}
	first := v.report.Overflows[0]
	v.warn("%s computes in float16, which ends at 65,504 and cannot hold %s, first %s of node %s, which reaches %.3g; %s",
		v.chain.Target, text.Count(len(v.report.Overflows), "tensor"), text.Quote(first.Tensor), text.Quote(first.Node), first.Largest, float16Remedy(v.chain))
}

func float16Remedy(c *chain.Chain) *text.Message {
	toHost := text.Messagef("keep the nodes that make and read such values on the host with %s", option.HostNodes)
	if c.Options.Adapt {
		return toHost
	}
	return text.Messagef("split again with %s, whose rewrites may avoid them, or %s", option.Adapt, toHost)
}
