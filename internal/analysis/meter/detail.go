package meter

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// detail measures the terms that only a target's estimate needs. All that it decides about a node or a weight holds
// for the whole model, so that no term falls when a segment grows.
type detail struct {
	traits  []traits // by value
	pools   map[int64]*pool
	poolOf  []*pool // by value, in this measurement
	inside  int64   // the largest peak inside a node
	buffers int64
}

type traits struct {
	half, conv, recurrent, constant bool
	depthwise                       bool  // if it is a convolution's weight, each filter reads one channel
	scratch                         int64 // how many more buffers of its size the node that makes it takes for a moment
	overwrites                      bool  // the node that makes it may write it over its first operand
}

// pool counts the live tensors of one size. It has a moment only for the nodes that touch one of them.
type pool struct {
	size   int64
	epoch  uint32
	latest int32
	pinned int64
	live   profile
}

// NewDetailed returns a meter that fills every term of Usage, at some cost in speed.
func NewDetailed(m *model.Model) *Meter {
	d := &detail{traits: make([]traits, len(m.Graph.Values)), poolOf: make([]*pool, len(m.Graph.Values)), pools: map[int64]*pool{}}
	for id := range d.traits {
		v := ir.ValueID(id)
		readBy := func(trait op.Trait) bool {
			return slices.ContainsFunc(m.Value(v).Readers, func(reader ir.NodeID) bool { return m.Node(reader).Is(trait) })
		}
		d.traits[v] = traits{
			half: m.Info(v).DType.IsHalf(),
			conv: readBy(op.Convolution), recurrent: readBy(op.Recurrent),
			depthwise: len(m.Info(v).Dims) > 2 && m.Info(v).Dims[1] == 1,
			constant:  m.Static[v], overwrites: overwrites(m, v),
		}
		if maker := m.Value(v).Producer; maker != ir.None && m.Node(maker).IsOp("Where") {
			d.traits[v].scratch = 2 // ONNX Runtime selects from each operand, and then merges the two
		}
	}
	meter := New(m, 0)
	meter.detail = d
	return meter
}

func overwrites(m *model.Model, v ir.ValueID) bool {
	if m.Value(v).Producer == ir.None {
		return false
	}
	n := m.Node(m.Value(v).Producer)
	if !n.Is(op.InPlace) || n.Input(0) == ir.None {
		return false
	}
	operand := m.Value(n.Inputs[0])
	return operand.Producer != ir.None && !m.Static[n.Inputs[0]] && len(operand.Readers) == 1 && !operand.IsOutput
}

func (d *detail) meetWeight(v ir.ValueID, size int64, usage *Usage) {
	usage.LargestWeight = max(usage.LargestWeight, size)
	if d.traits[v].half {
		usage.HalfWeights += size
	}
	if d.traits[v].conv {
		usage.ConvWeights += size
	}
	if d.traits[v].conv && d.traits[v].depthwise {
		usage.DepthwiseWeights += size
	}
	if d.traits[v].recurrent {
		usage.RecurrentWeights += size
	}
}

func (d *detail) meetActivation(v ir.ValueID, size int64, epoch uint32, usage *Usage) {
	if d.traits[v].constant {
		usage.LargestConstant = max(usage.LargestConstant, size)
	}
	if d.traits[v].half {
		size *= 2
	}
	d.poolOf[v] = d.pool(size, epoch)
}

// plainBatch is the longest first axis that Usage.BatchEntries leaves out. The other terms were fitted to batches, and
// to numbers of attention heads, up to this.
const plainBatch = 64

// batchEntries is what an activation adds to Usage.BatchEntries. A compiler folds constants, so they add nothing.
func (m *Meter) batchEntries(v ir.ValueID) int64 {
	dims := m.model.Info(v).Dims
	if len(dims) < 3 || dims[0] <= plainBatch || m.model.Static[v] {
		return 0
	}
	if m.tiling != nil {
		dims = m.model.DimsIn(v, m.tiling)
	}
	return max(dims[0]-plainBatch, 0)
}

// pool finds the pool of a size, and empties it if it is left from an earlier measurement.
func (d *detail) pool(size int64, epoch uint32) *pool {
	p := d.pools[size]
	if p == nil {
		p = new(pool)
		d.pools[size] = p
	}
	if p.epoch != epoch {
		*p = pool{size: size, epoch: epoch, latest: -1, live: p.live[:0]}
	}
	return p
}

// hold counts v as live after one moment, up to and including another.
func (d *detail) hold(v ir.ValueID, after, now int32) { d.occupy(d.poolOf[v], after, now, 1) }

// occupy is hold for some buffers of a pool.
func (d *detail) occupy(p *pool, after, now int32, buffers int64) {
	before := p.live.peak()
	if p.latest != now {
		p.latest = now
		p.live.add(now, p.pinned)
	}
	p.live.raiseAfter(after, buffers)
	d.buffers += (p.live.peak() - before) * p.size
}

// make counts a node's result, unless it takes the buffer of an operand.
func (d *detail) make(v ir.ValueID, now int32) {
	if d.traits[v].overwrites {
		return
	}
	for range 1 + d.traits[v].scratch {
		d.hold(v, now-1, now)
	}
}

func (d *detail) pin(v ir.ValueID, last, now int32) {
	d.hold(v, last, now)
	d.poolOf[v].pinned++
}
