package tile

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// regroup serves every operator that keeps the order of the elements. Two axes give the same slices if as many
// elements lie before each; the number of runs must divide both, which the proof sees to.
func regroup(s *site) bool {
	before, _ := dtype.Elements(s.result()[:s.axis])
	product := int64(1)
	for axis, d := range s.dims(0) {
		if product == before && d > 1 {
			return s.slice(0, axis)
		}
		product *= d
	}
	return false
}

func reshape(s *site) bool { return regroup(s) && s.spellShape(1) }

// squeeze needs its axes spelled out, or it would also drop a slice of length one.
func squeeze(s *site) bool {
	axes, _ := s.ints("axes", 1)
	return len(axes) > 0 && regroup(s)
}

func transpose(s *site) bool {
	if perm := s.node.Attribute("perm").GetInts(); len(perm) == s.rank() {
		return s.keep(0, fromFront(perm[s.axis], s.rank()))
	}
	return s.keep(0, s.rank()-1-s.axis)
}

func expand(s *site) bool          { return s.broadcast(0) && s.spellShape(1) }
func constantOfShape(s *site) bool { return s.spellShape(0) }
func repeat(s *site) bool          { return s.keep(0, s.axis) }

func concat(s *site) bool {
	if s.axis == s.axisAttribute(1) {
		return false
	}
	for operand := range s.in {
		if !s.keep(operand, s.axis) {
			return false
		}
	}
	return true
}

func split(s *site) bool { return s.axis != s.axisAttribute(0) && s.keep(0, s.axis) }

// slice passes an axis that it leaves alone. One that it takes all of, forwards, is clamped to a slice just as well.
func slice(s *site) bool {
	axes, knownAxes := s.axes(3, s.rank())
	steps, knownSteps := s.ints("steps", 4)
	index := s.axis
	if axes != nil {
		index = slices.Index(axes, s.axis)
	}
	return knownAxes && knownSteps && (index < 0 || index >= len(steps) || steps[index] == 1) && s.keep(0, s.axis)
}

func pad(s *site) bool {
	pads, knownPads := s.ints("pads", 1)
	axes, knownAxes := s.axes(3, s.rank())
	index := s.axis
	if axes != nil {
		index = slices.Index(axes, s.axis)
	}
	return knownPads && knownAxes && index < len(pads)/2 &&
		(index < 0 || pads[index] == 0 && pads[index+len(pads)/2] == 0) && s.keep(0, s.axis)
}

func gather(s *site) bool {
	along, indices := s.axisAttribute(0), len(s.dims(1))
	switch {
	case s.axis < along:
		return s.keep(0, s.axis)
	case s.axis < along+indices:
		return s.keep(1, s.axis-along)
	}
	return !s.isStatic(0) && s.keep(0, s.axis-indices+1)
}

func gatherElements(s *site) bool {
	return s.keep(1, s.axis) && (s.axis == s.axisAttribute(0) || s.keep(0, s.axis))
}

func triangle(s *site) bool { return s.axis < s.rank()-2 && s.keep(0, s.axis) }
