package tile

import (
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Proof shows one way to slice every span that ends at a given position and starts as far back as the proof has got.
type Proof struct {
	tiler         *Tiler
	to            int
	feedConstants bool

	// Going back only ever adds to these, so they also serve the shorter spans.
	needs   map[ir.ValueID]need
	spelled map[ir.NodeID]*model.Lengths
	sliced  []slicedValue
	links   []link // kept only for windows; a link comes before those that make its operand
	fed     []ir.ValueID

	current progress
	history []progress // after each step, from the last one back
}

// need is how a proof needs a value: along an axis, or whole.
type need struct {
	axis  int
	index int // in Proof.sliced, unless it is whole
}

type slicedValue struct {
	id       ir.ValueID
	axis     int
	length   int64
	isOutput bool // of the segment
}

// link joins a sliced operand of a node to a sliced result. Both are indexes into Proof.sliced.
type link struct {
	operand, result int
	reach           *reach
}

// progress is the state of a proof after a step.
type progress struct {
	sliced, links, fed int   // the lengths of the proof's lists
	commonLength       int64 // divides every sliced length
	repeated           int64 // the bytes of the results that are computed whole, and so again in every run
}

func (p *Proof) at(from int) progress { return p.history[p.to-from-1] }

// fedFrom lists the constants that vary along the axis, which the span starting at from must take as inputs.
func (p *Proof) fedFrom(from int) []ir.ValueID { return slices.Clip(p.fed[:p.at(from).fed]) }

func (p *Proof) clone() *Proof {
	clone := *p
	clone.needs = maps.Clone(p.needs)
	clone.spelled = maps.Clone(p.spelled)
	clone.sliced = slices.Clone(p.sliced)
	// Clipped, so that the first append copies them.
	clone.links = slices.Clip(p.links)
	clone.fed = slices.Clip(p.fed)
	clone.history = slices.Clip(p.history)
	return &clone
}

// waysThrough gives the passages of the next step back that agree with what the proof needs of its results.
// A nil passage stands for running the step whole.
func (p *Proof) waysThrough(id ir.NodeID) []*passage {
	n := p.tiler.model.Node(id)
	if p.mayRunWhole(n) && p.tiler.IsCheap(id) {
		return []*passage{nil}
	}
	var ways []*passage
	for _, way := range p.tiler.passagesOf(id) {
		if p.agrees(n, way) {
			ways = append(ways, way)
		}
	}
	return ways
}

// mayRunWhole reports whether no result of n is needed in slices, as every output of the segment is.
func (p *Proof) mayRunWhole(n *ir.Node) bool {
	for _, v := range n.Outputs {
		needed, known := p.needs[v]
		if v != ir.None && (known && needed.axis != whole || p.tiler.timeline.Leaves(v, p.to)) {
			return false
		}
	}
	return true
}

func (p *Proof) agrees(n *ir.Node, way *passage) bool {
	for i, v := range n.Outputs {
		if needed, known := p.needs[v]; known && needed.axis != way.out[i] {
			return false
		}
	}
	return true
}

// visit is a node that a proof goes back over, through a passage or, if that is nil, whole.
type visit struct {
	node ir.NodeID
	way  *passage
}

// extend takes the proof back over a step, and the attached nodes behind it. It reports whether the proof still holds.
func (p *Proof) extend(step visit) bool {
	results := p.tiler.model.Node(step.node).Results()
	pending := []visit{step}
	for len(pending) > 0 {
		last := len(pending) - 1
		behind, ok := p.goOver(pending[last])
		if !ok {
			return false
		}
		pending = append(pending[:last], behind...)
	}
	if p.current.commonLength == 0 || p.current.commonLength == 1 && !p.tiler.windows {
		return false
	}
	for _, v := range results {
		switch {
		case step.way == nil:
			p.current.repeated += p.tiler.model.Info(v).Bytes
		case p.tiler.timeline.Leaves(v, p.to):
			p.sliced[p.needs[v].index].isOutput = true
		}
	}
	p.current.sliced = len(p.sliced)
	p.current.links = len(p.links)
	p.current.fed = len(p.fed)
	p.history = append(p.history, p.current)
	return true
}

// goOver settles the results and operands of one node, and returns the attached nodes that make its operands.
func (p *Proof) goOver(at visit) (behind []visit, ok bool) {
	n := p.tiler.model.Node(at.node)
	way := at.way
	operands := n.Inputs
	if way == nil {
		operands = n.Reads
		way = &passage{in: slices.Repeat([]int{whole}, len(operands)), out: slices.Repeat([]int{whole}, len(n.Outputs))}
	}
	if way.lengths != nil {
		p.spelled[at.node] = way.lengths
	}
	for i, v := range n.Outputs {
		if v != ir.None && !p.require(v, way.out[i]) {
			return nil, false
		}
	}
	for i, v := range operands {
		if v == ir.None || way.lengths != nil && way.lengths.Operand == i {
			continue
		}
		_, met := p.needs[v]
		if !p.require(v, way.in[i]) {
			return nil, false
		}
		if way.in[i] != whole && p.tiler.windows {
			for _, result := range n.Results() {
				p.links = append(p.links, link{p.needs[v].index, p.needs[result].index, &way.reach[i]})
			}
		}
		// A DequantizeLinear is gone over for each of its readers, which keeps the links in order.
		if met && p.tiler.model.Static[v] {
			continue
		}
		makers, ok := p.makersOf(v, way.in[i])
		if !ok {
			return nil, false
		}
		behind = append(behind, makers...)
	}
	return behind, true
}

// require notes that v is needed along axis, or whole, and fails if it is already needed otherwise.
func (p *Proof) require(v ir.ValueID, axis int) bool {
	if earlier, known := p.needs[v]; known {
		return earlier.axis == axis
	}
	p.needs[v] = need{axis: axis, index: len(p.sliced)}
	if axis != whole {
		length := p.tiler.model.Info(v).Dims[axis]
		p.sliced = append(p.sliced, slicedValue{id: v, axis: axis, length: length})
		p.current.commonLength = dims.GCD(p.current.commonLength, length)
	}
	return true
}

// makersOf accounts for an operand that no step makes: a constant, or a dequantised tensor. It returns the attached
// node that the segment makes it with, if any.
func (p *Proof) makersOf(v ir.ValueID, axis int) (makers []visit, ok bool) {
	t := p.tiler
	producer := t.timeline.AttachedProducer(v)
	switch {
	case axis != whole && t.model.Static[v] && !t.isUniform(v, axis, 0):
		p.fed = append(p.fed, v)
		return nil, p.feedConstants && t.canBeFed(v)
	case producer == ir.None:
		return nil, true
	case axis == whole:
		return []visit{{producer, nil}}, true
	}
	way := t.passageThrough(producer, v, axis)
	return []visit{{producer, way}}, way != nil
}

// canBeFed reports whether one segment can return a constant for another to take as an input.
func (t *Tiler) canBeFed(v ir.ValueID) bool {
	value := t.model.Value(v)
	maker := t.model.Graph.Producer(v)
	return value.Sparse == nil && !value.IsOutput && (maker == nil || len(maker.Outputs) == 1)
}
