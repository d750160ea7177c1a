package tile

import "github.com/onnxcut/onnxcut/internal/graph/dims"

// reach says which elements of an operand each element of a result needs, along one axis.
// Element o needs those from floor((o*in + first) / out) to floor((o*in + last) / out). What lies outside the operand
// is padding. Moving the result by out elements moves the operand by in, and changes nothing else.
//
// A convolution with kernel 3, stride 2 and padding 1 has in 2, out 1, first -1 and last 1.
type reach struct {
	in, out     int64
	first, last int64
	// edge is how many elements at an end of the operand must be right for the padding there to be, as for a mirror.
	edge int64
	// mixesGroup means that an element also needs the rest of its group of out elements.
	mixesGroup bool
}

// proportional is the reach of an operator that spreads an operand of one length evenly over a result of another.
func proportional(operand, result int64) reach {
	common := max(dims.GCD(operand, result), 1)
	return reach{in: operand / common, out: result / common, last: operand/common - 1}
}

// largestReach keeps products of a length and a term of a reach far from overflow.
const largestReach = 1 << 20

func (r reach) isSane() bool {
	return r.in > 0 && r.out > 0 && max(r.in, r.out, r.first, -r.first, r.last, -r.last, r.edge) <= largestReach
}

// halo counts the wrong elements at the two ends of a window, where that end lies inside the whole tensor: the segment
// pads there, where the model has neighbours.
type halo struct{ before, after int64 }

// haloOf gives the halo of a result from that of an operand. The lengths are those of the whole tensors; a window is
// shorter by whole strides, which leaves the answer the same.
func (r reach) haloOf(operand halo, operandLength, resultLength int64) halo {
	firstRight := dims.CeilDiv(operand.before*r.out-r.first, r.in)
	lastRight := dims.FloorDiv((operandLength-operand.after)*r.out-1-r.last, r.in)
	result := halo{max(firstRight, 0), max(resultLength-1-lastRight, 0)}
	if r.mixesGroup {
		result = halo{dims.CeilDiv(result.before, r.out) * r.out, dims.CeilDiv(result.after, r.out) * r.out}
	}
	return result
}
