package tile

import (
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// regroup serves every operator that keeps the order of the elements. Two axes give the same slices if as many
// elements lie before each; the number of runs must divide both, which the proof sees to.
func regroup(q *question) bool {
	before := dims.Count(q.result()[:q.axis])
	product := int64(1)
	for axis, d := range q.dims(0) {
		if product == before && d > 1 {
			return q.slice(0, axis)
		}
		product *= d
	}
	return false
}

func reshape(q *question) bool { return regroup(q) && q.spellShape(1) }

// squeeze needs its axes spelled out, or it would also drop a slice of length one.
func squeeze(q *question) bool {
	axes, _ := q.ints("axes", 1)
	return len(axes) > 0 && regroup(q)
}

func transpose(q *question) bool {
	perm := attr.Perm(q.node, q.rank())
	return perm != nil && q.keep(0, int(perm[q.axis]))
}

func expand(q *question) bool          { return q.broadcast(0) && q.spellShape(1) }
func constantOfShape(q *question) bool { return q.spellShape(0) }
func repeat(q *question) bool          { return q.keep(0, q.axis) }

func concat(q *question) bool {
	if q.axis == q.axisAttribute(1) {
		return concatAsPadding(q)
	}
	for operand := range q.in {
		if !q.keep(operand, q.axis) {
			return false
		}
	}
	return true
}

// quantizedConcat has the result's scale and zero point first, and then those of each operand after it.
func quantizedConcat(q *question) bool {
	if q.axis == dims.Axis(q.node.Int("axis", 1), q.rank()) {
		return false
	}
	for operand := 2; operand < len(q.in); operand += 3 {
		if !q.keep(operand, q.axis) {
			return false
		}
	}
	return true
}

func split(q *question) bool { return q.axis != q.axisAttribute(0) && q.keep(0, q.axis) }

func gather(q *question) bool {
	along, indices := q.axisAttribute(0), len(q.dims(1))
	switch {
	case q.axis < along:
		return q.keep(0, q.axis)
	case q.axis < along+indices:
		return q.keep(1, q.axis-along)
	}
	return !q.isStatic(0) && q.keep(0, q.axis-indices+1)
}

func gatherElements(q *question) bool {
	return q.keep(1, q.axis) && (q.axis == q.axisAttribute(0) || q.keep(0, q.axis))
}

func triangle(q *question) bool { return q.axis < q.rank()-2 && q.keep(0, q.axis) }
