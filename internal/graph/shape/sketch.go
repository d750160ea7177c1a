package shape

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Sketch is what holds in every run of a tensor whose size is not fixed.
type Sketch struct {
	DType dtype.Type
	Axes  []Axis // nil if not even the rank is known
}

// Axis is one dimension of an Sketch.
type Axis struct {
	Size   int64  // Open unless it is always the same
	Symbol string // the dimension of the inputs that an Open size equals, if any
}

// trial gives sizes to all that is open: the dimensions of the inputs, and the lengths that depend on data.
type trial struct{ first, step int64 }

// The trials give the open dimensions equal, rising and falling sizes, from 1 to beyond the usual windows and strides.
var trials = []trial{{224, 32}, {224, 0}, {2, 1}, {1, 0}, {16384, -32}}

func (t *trial) size(index int) int64 { return max(t.first+t.step*int64(index), 1) }

// Sketches describes values of the main graph whose sizes opts leaves open.
//
// The rules work on numbers, not on symbols, so the model is inferred once for each trial, and an axis counts as fixed
// if no trial changes it. A node that does not accept a trial's sizes still gives its results a rank.
func Sketches(m *ir.Model, opts Options, values []ir.ValueID) map[ir.ValueID]Sketch {
	var runs []*scope
	for i := range trials {
		main := newMainScope(m, opts)
		main.trial = &trials[i]
		if main.bindInputs() == nil && main.run() == nil {
			runs = append(runs, main)
		}
	}
	names := Symbols(m)
	sketches := map[ir.ValueID]Sketch{}
	for _, v := range values {
		sketches[v] = sketchOf(v, runs, names)
	}
	return sketches
}

func sketchOf(v ir.ValueID, runs []*scope, names []string) (sketch Sketch) {
	const fewestTrials = 3
	runs = slices.DeleteFunc(slices.Clone(runs), func(s *scope) bool { return !s.values[v].shaped })
	if len(runs) == 0 {
		return sketch
	}
	accepted := func(s *scope) bool { return s.values[v].basis&onFailedTrial == 0 }
	reference := runs[max(slices.IndexFunc(runs, accepted), 0)].values[v]
	// A Squeeze without axes gives another rank where a trial's size is 1.
	runs = slices.DeleteFunc(runs, func(s *scope) bool { return len(s.values[v].Dims) != len(reference.Dims) })
	conclusive := len(runs) >= fewestTrials && slices.ContainsFunc(runs, accepted)

	sketch = Sketch{DType: reference.DType, Axes: make([]Axis, len(reference.Dims))}
	for axis, size := range reference.Dims {
		always := func(expected func(*scope) int64) bool {
			return conclusive && !slices.ContainsFunc(runs, func(s *scope) bool {
				info := &s.values[v]
				return info.Bounded && !info.exact.has(axis) || info.Dims[axis] != expected(s)
			})
		}
		sketch.Axes[axis].Size = size
		if always(func(*scope) int64 { return size }) {
			continue
		}
		sketch.Axes[axis].Size = Open
		for _, name := range names {
			if always(func(s *scope) int64 { return s.symbols.bound[name] }) {
				sketch.Axes[axis].Symbol = name
			}
		}
	}
	return sketch
}

// bindTrial gives a size to every symbol of the inputs that has none.
func (s *scope) bindTrial() {
	names := Symbols(s.model)
	for i, name := range names {
		if _, bound := s.symbols.bound[name]; !bound {
			s.symbols.bound[name] = s.trial.size(i)
		}
	}
	s.namedDims = len(names)
}

// completed is a shape with the trial's sizes for its Open axes.
func (in *inference) completed(pattern []int64) []int64 {
	dims := slices.Clone(pattern)
	for axis, size := range dims {
		if size == Open {
			dims[axis] = in.trial.size(in.namedDims + axis)
		}
	}
	return dims
}

// salvageTrial lets a trial go on past a node that failed, or whose sizes depend on data.
func (c *call) salvageTrial() {
	dependsOnData := c.usedStandIns || c.gap != nil && c.gap.Cause == DependsOnData
	if dependsOnData && c.pattern != nil {
		c.err = nil
		c.gap = nil
		c.varies = true
		c.set(0, c.scope.completed(c.pattern)...)
		for i := 1; i < len(c.out); i++ {
			c.out[i].basis |= onFailedTrial
		}
		return
	}
	if c.err == nil && !c.usedStandIns {
		return
	}
	c.err = nil
	c.varies = true
	c.scope.acquired |= onFailedTrial
	for i := range c.out {
		c.out[i].Dims = lists.Map(c.out[i].Dims, func(size int64) int64 { return max(size, 1) })
	}
}
