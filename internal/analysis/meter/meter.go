// Package meter measures the memory of a run of nodes, one node at a time.
//
// It needs no look ahead: when a tensor turns out to be read again, the meter adds it to the moments in between.
// So one pass gives the figures of every prefix, which is what the search for cuts asks for.
package meter

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Usage is the memory of a set of nodes, in bytes. It converts to cost.Usage, which describes the fields.
type Usage struct {
	Weights int64
	Peak    int64
	Total   int64

	// Only a detailed meter fills the rest.
	Buffers, LargestWeight, LargestConstant, ConvWeights, RecurrentWeights, HalfWeights, DepthwiseWeights int64

	BatchEntries int64
}

// Meter is reused from one measurement to the next. It is not safe for concurrent use.
type Meter struct {
	model     *model.Model
	floatBits int
	values    []value
	detail    *detail // nil unless it was asked for

	summaries map[ir.NodeID]*summary // by root; nil for one that has none
	scratch   *Meter

	epoch  uint32 // marks the values met since Reset
	tiling *model.Tiling
	now    int32
	pinned int64
	usage  Usage
	live   profile
}

type value struct {
	bytes     int64 // of the whole tensor
	stored    bool  // a weight, or folded
	annotated bool  // see ir.Graph.Annotated
	visit
}

// visit is what one measurement knows of a value.
type visit struct {
	epoch    uint32
	size     int64
	last     int32 // the latest moment that counts it
	isPinned bool
	isWeight bool
}

// New returns a meter that counts float tensors at floatBits, or as stored if that is 0.
// Callers check that sizes are known.
func New(m *model.Model, floatBits int) *Meter {
	meter := &Meter{model: m, floatBits: floatBits, values: make([]value, len(m.Graph.Values))}
	for id := range meter.values {
		v := ir.ValueID(id)
		meter.values[id] = value{bytes: meter.wholeBytes(v), stored: m.IsWeight(v) || m.IsFolded(v)}
	}
	for v := range m.Graph.Annotated {
		meter.values[v].annotated = true
	}
	return meter
}

// wholeBytes is the size of all of v.
func (m *Meter) wholeBytes(v ir.ValueID) int64 {
	info := m.model.Info(v)
	if m.floatBits == 0 || !info.DType.IsFloat() {
		return info.Bytes
	}
	count, _ := dtype.Elements(info.Dims)
	if info.Container {
		count = info.Bytes / int64(info.DType.Bits()) * 8
	}
	return m.bytes(info.DType, count)
}

// bytes is the size of count elements.
func (m *Meter) bytes(t dtype.Type, count int64) int64 {
	if m.floatBits > 0 && t.IsFloat() {
		return packedBytes(count, m.floatBits)
	}
	return packedBytes(count, t.Bits())
}

// Reset starts a measurement, of one run if tiling is set.
func (m *Meter) Reset(tiling *model.Tiling) {
	m.epoch++
	m.tiling = tiling
	m.now = 0
	m.pinned = 0
	m.usage = Usage{}
	m.live = m.live[:0]
	if m.detail != nil {
		m.detail.buffers = 0
		m.detail.inside = 0
	}
}

// Usage is the memory of what has run since Reset.
func (m *Meter) Usage() Usage {
	usage := m.usage
	usage.Peak = m.live.peak()
	if m.detail != nil {
		usage.Buffers = m.detail.buffers + m.detail.inside
	}
	return usage
}

// meet counts v the first time it is seen. An activation that no node here has made is an input, live from the start.
func (m *Meter) meet(v ir.ValueID, asWeight bool) *value {
	state := &m.values[v]
	if state.epoch == m.epoch {
		return state
	}
	state.visit = visit{epoch: m.epoch, size: state.bytes, isWeight: asWeight}
	if count, sliced := m.model.ElementsIn(v, m.tiling); sliced {
		state.size = m.bytes(m.model.Info(v).DType, count)
	}
	if asWeight {
		m.usage.Weights += state.size
	} else {
		m.usage.Total += state.size
	}
	if m.detail != nil && asWeight {
		m.detail.meetWeight(v, state.size, &m.usage)
	} else if m.detail != nil {
		m.detail.meetActivation(v, state.size, m.epoch, &m.usage)
		m.usage.BatchEntries += m.batchEntries(v)
	}
	if state.annotated {
		for _, parameter := range m.model.Graph.Annotated[v] {
			m.meet(parameter, true)
		}
	}
	return state
}

// Run counts a node as the next to run.
func (m *Meter) Run(id ir.NodeID) { m.count(id, true) }

// Assume counts a node that may have run before the measurement began: what it reads and makes is in the totals, but
// its results are live only from now on.
func (m *Meter) Assume(id ir.NodeID) { m.count(id, false) }

func (m *Meter) count(id ir.NodeID, runs bool) {
	n := m.model.Node(id)
	if n.IsConstant() { // its tensor is met as a weight
		return
	}
	if runs {
		m.now++
	}
	live := m.pinned
	for _, v := range m.model.Reads(id, m.tiling) {
		state := m.meet(v, m.values[v].stored)
		if runs && !state.isWeight && !state.isPinned {
			m.live.raiseAfter(state.last, state.size)
			if m.detail != nil {
				m.detail.hold(v, state.last, m.now)
			}
			state.last = m.now
			live += state.size
		}
	}
	for _, v := range n.Results() {
		state := m.meet(v, false)
		if m.detail != nil && runs && !state.isWeight {
			m.detail.make(v, m.now)
		}
		state.last = m.now
		live += state.size
	}
	if m.tiling != nil {
		m.usage.Weights += m.model.TilingWeights(id, m.tiling)
	}
	if len(m.model.Shapes.Inner) > 0 {
		inner := m.model.Shapes.Inner[id]
		m.usage.Weights += inner.Weights
		m.usage.Total += inner.Total
		live += inner.Peak
		if m.detail != nil {
			m.detail.inside = max(m.detail.inside, inner.Peak)
		}
	}
	if runs {
		m.live.add(m.now, live)
	}
}

// Pin keeps v live until Unpin, whether or not it is read. For a weight it only makes sure that it is counted.
func (m *Meter) Pin(v ir.ValueID) {
	state := m.meet(v, m.values[v].stored)
	if !state.isWeight && !state.isPinned {
		m.live.raiseAfter(state.last, state.size)
		if m.detail != nil {
			m.detail.pin(v, state.last, m.now)
		}
		state.isPinned = true
		m.pinned += state.size
	}
}

// Unpin ends a Pin, if there was one.
func (m *Meter) Unpin(v ir.ValueID) {
	if state := &m.values[v]; state.epoch == m.epoch && state.isPinned {
		state.isPinned = false
		state.last = m.now
		m.pinned -= state.size
		if m.detail != nil {
			m.detail.poolOf[v].pinned--
		}
	}
}

// Part measures a part as it would be written.
func (m *Meter) Part(p *model.Part) Usage {
	m.Reset(p.Tiling)
	for _, v := range p.Inputs {
		m.meet(v, false) // a sliced constant is an input like any other
	}
	for _, id := range p.Nodes {
		m.Run(id)
	}
	for _, v := range p.Outputs {
		m.Pin(v)
	}
	return m.Usage()
}
