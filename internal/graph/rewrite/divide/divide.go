// Package divide spreads a layer with a large weight over several nodes, each of which makes some of its output columns.
// The weights of the parts are views, so nothing is loaded.
package divide

import (
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Size describes a layer that can be divided.
type Size struct {
	Node    *ir.Node
	Columns int64
	Bytes   int64 // of the weights that the parts share out: as stored, or as the node reads them if that is more
}

// Policy gives the most columns that one part of a layer may have. Size.Columns leaves the layer whole.
type Policy func(Size) int64

// ByBytes divides the layers whose weights exceed a size, into parts that do not.
func ByBytes(most int64) Policy {
	return func(s Size) int64 {
		if s.Bytes <= most {
			return s.Columns
		}
		return most / dims.CeilDiv(s.Bytes, s.Columns)
	}
}

// Counts says how many layers were divided, and into how many parts in all.
type Counts struct{ Layers, Parts int }

// Count looks for what Run would divide. It edits nothing.
func Count(e *rewrite.Editor, policy Policy) Counts {
	divisions := find(e, policy)
	return Counts{Layers: len(divisions), Parts: lists.Sum(divisions, func(d division) int { return len(d.widths) })}
}

// Run divides the layers, into parts as even as their weights allow.
func Run(e *rewrite.Editor, policy Policy) Counts {
	w := emit.New(e)
	for _, d := range find(e, policy) {
		d.write(w)
	}
	w.Flush()
	return Count(e, policy)
}

// division is a layer, the nodes that are fused with it, and the columns of each part.
type division struct {
	layers []layer // each reads the result of the one before
	widths []int64
}

func find(e *rewrite.Editor, policy Policy) []division {
	m := e.Model()
	var divisions []division
	for id, n := range m.Graph.All() {
		read := rules[n.OpName()]
		if read == nil || m.Roles[id] != model.Step || m.Opset() < 7 || !emit.IsPlain(m, n) {
			continue
		}
		first, ok := read(m, id)
		if !ok {
			continue
		}
		columns := m.Info(n.Output(0)).Dims[first.axis]
		layers, shares, ok := withFollowers(e, first)
		if !ok {
			continue
		}
		most := policy(Size{Node: n, Columns: columns, Bytes: shares.bytes})
		if most < columns && most >= shares.unit && columns%shares.unit == 0 {
			divisions = append(divisions, division{layers, evenWidths(columns, most, shares.unit)})
		}
	}
	return divisions
}

// evenWidths divides columns into the fewest parts of at most most, all multiples of unit.
func evenWidths(columns, most, unit int64) []int64 {
	units := columns / unit
	widths := make([]int64, dims.CeilDiv(units, most/unit))
	for i := range widths {
		left := int64(len(widths) - i)
		widths[i] = dims.CeilDiv(units, left) * unit
		units -= widths[i] / unit
	}
	return widths
}

func (d division) write(w *emit.Writer) {
	last := d.layers[len(d.layers)-1]
	joined := w.Model.Node(last.id).Output(0)
	columns := w.Dims(joined)[last.axis]
	w.At(last.id)
	var parts []emit.Tensor
	var start int64
	for _, width := range d.widths {
		taken := fraction{start, width, columns}
		var name string
		for _, l := range d.layers {
			name = l.writePart(w, taken, name)
		}
		parts = append(parts, emit.Named(name, dims.With(w.Dims(joined), last.axis, width)))
		start += width
	}
	w.Define(joined, w.Concat(last.axis, parts...))
}

// fraction is some of a layer's columns.
type fraction struct{ start, width, of int64 }

// along gives the same fraction of an axis of any length.
func (f fraction) along(axis int, length int64) emit.Range {
	return emit.Range{Axis: axis, Start: f.start * length / f.of, Step: 1, Count: f.width * length / f.of}
}

// writePart repeats the layer for some columns. A follower reads previous, the part before it.
func (l layer) writePart(w *emit.Writer, taken fraction, previous string) string {
	n := w.Model.Node(l.id)
	inputs := partOperands(w, n, l.operands, taken)
	if previous != "" {
		inputs[l.follows] = previous
	}
	attributes := n.Proto.GetAttribute()
	if l.groups > 1 {
		attributes = append(emit.Without(n, "group"), rewrite.Attr("group", taken.along(0, l.groups).Count))
	}
	return w.Like(n, inputs, attributes...)[0]
}
