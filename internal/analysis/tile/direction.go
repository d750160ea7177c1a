package tile

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// direction is one way for overlapping windows to move through a span, such as down an image.
//
// Every sliced value has a stride: when the span's window moves by one place, the value's moves by so many elements.
// A window is the whole value less some places. So at the first place every window starts where its value does, at the
// last place every window ends where its value does, and the span's own padding is right at both. In between, each
// window has a halo of wrong elements, which is dropped.
type direction struct {
	proof    *Proof
	from     int
	sliced   []slicedValue
	strides  strides
	halos    []halo   // like sliced
	branches []branch // by the number that strides gave them
	most     int64    // the largest number of windows, which are then as short as they can be

	overlap     float64 // the share of a whole input that two neighbouring windows both need
	slicedBytes float64 // the size of all the sliced values
}

// mostWindows bounds the lists of starts in a plan.
const mostWindows = 1 << 20

// branch is a set of values that move together. A span has several if nothing sliced joins its parts.
type branch struct {
	// places is how many places of every output are right in a window that is the whole value, both halos taken off.
	places int64
	// room is the most places that a window may lack. With more, some value would be all halo.
	room int64
}

// direction works out the windows of the span starting at from. It returns nil if there is no room for two, or if
// two paths to a value would move it differently.
func (p *Proof) direction(from int) *direction {
	at := p.at(from)
	d := &direction{proof: p, from: from, sliced: p.sliced[:at.sliced], most: mostWindows}
	links := p.links[:at.links]
	var ok bool
	d.strides, ok = findStrides(d.sliced, links)
	if !ok {
		return nil
	}
	shortest := d.findHalos(links)
	d.branches = slices.Repeat([]branch{{places: math.MaxInt64, room: math.MaxInt64}}, d.strides.renumber())
	for i, v := range d.sliced {
		stride := d.strides.of[i]
		b := &d.branches[d.strides.branch[i]]
		b.room = min(b.room, dims.FloorDiv(v.length-shortest[i], stride))
		if v.isOutput {
			b.places = min(b.places, dims.FloorDiv(v.length-d.halos[i].before-d.halos[i].after, stride))
		}
		d.most = min(d.most, b.places, b.room+1)
	}
	if d.most < 2 {
		return nil
	}
	d.most = d.fewestLike(d.most)
	for i, v := range d.sliced {
		covered := float64(d.branches[d.strides.branch[i]].places) * float64(d.strides.of[i])
		d.overlap = max(d.overlap, 1-covered/float64(v.length))
		d.slicedBytes += float64(p.tiler.model.Info(v.id).Bytes)
	}
	return d
}

// findHalos fills in the halos, from the inputs on, and returns the shortest window that each value may have.
func (d *direction) findHalos(links []link) (shortest []int64) {
	d.halos = make([]halo, len(d.sliced))
	shortest = make([]int64, len(d.sliced))
	for _, l := range slices.Backward(links) {
		operand := d.halos[l.operand]
		spread := l.reach.haloOf(operand, d.sliced[l.operand].length, d.sliced[l.result].length)
		result := &d.halos[l.result]
		result.before = max(result.before, spread.before)
		result.after = max(result.after, spread.after)
		shortest[l.operand] = max(shortest[l.operand], l.reach.edge+max(operand.before, operand.after))
	}
	for i, r := range d.halos {
		shortest[i] = max(shortest[i], r.before+r.after+1)
	}
	return shortest
}

// lacking is how many places each of count windows lacks, so that what is right in them still covers the outputs.
func (b branch) lacking(count int64) int64 {
	return min(b.places-dims.CeilDiv(b.places, count), b.room)
}

// fewestLike is the least number of windows that are as short as count windows are.
func (d *direction) fewestLike(count int64) int64 {
	fewest := int64(1)
	for _, b := range d.branches {
		lacking := b.lacking(count)
		fewest = max(fewest, 1+dims.CeilDiv(lacking, b.places-lacking))
	}
	return fewest
}

// after gives the next useful number of windows, at least 1/growth more than count: no smaller one has windows as short.
func (d *direction) after(count, growth int64) int64 {
	step := max(count/growth, 1)
	for {
		wanted := min(count+step, d.most)
		if useful := d.fewestLike(wanted); useful > count {
			return useful
		}
		if wanted == d.most {
			return d.most
		}
		step = 1 + step + step/8
	}
}

// crosses reports whether two directions through one span can be dimensions of one grid: they share no axis of any value.
func (d *direction) crosses(other *direction) bool {
	for _, v := range d.sliced {
		if i, sliced := other.indexOf(v.id); sliced && other.sliced[i].axis == v.axis {
			return false
		}
	}
	return true
}

func (d *direction) indexOf(v ir.ValueID) (index int, sliced bool) {
	needed, known := d.proof.needs[v]
	return needed.index, known && needed.axis != whole && needed.index < len(d.sliced)
}
