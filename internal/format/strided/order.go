package strided

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// Loop takes Length elements that lie Stride apart. Its length is above 1.
type Loop struct{ Length, Stride int64 }

// Order is the nested loops, outermost first, that visit every element of an array once. It describes any chain of
// reshapes and transposes whose axes line up. It is empty if the elements are visited from first to last.
type Order []Loop

// ByAxis shares the loops out among the axes of a shape, dividing them where it must. An axis of length 1 gets none.
// It fails if a loop runs across two axes, as when [2,3] is transposed and then read as [2,3] again.
func (o Order) ByAxis(dims []int64) ([]Order, bool) {
	left := slices.Clone(o)
	if len(o) == 0 {
		left = Order{{Dense(dims).Count(), 1}}
	}
	byAxis := make([]Order, len(dims))
	for axis, length := range dims {
		for length > 1 {
			next := left[0]
			switch {
			case length%next.Length == 0:
				left = left[1:]
			case next.Length%length == 0:
				left[0].Length /= length
				next = Loop{length, next.Stride * left[0].Length}
			default:
				return nil, false
			}
			byAxis[axis] = append(byAxis[axis], next)
			length /= next.Length
		}
	}
	return byAxis, true
}

// Transposed is the order after the elements, read in the shape dims, are transposed. It fails where ByAxis does.
func (o Order) Transposed(dims, perm []int64) (Order, bool) {
	byAxis, ok := o.ByAxis(dims)
	if !ok {
		return nil, false
	}
	moved := lists.Map(perm, func(axis int64) Order { return byAxis[axis] })
	return slices.Concat(moved...).Joined(), true
}

// Joined makes one loop of neighbours that are neighbours in the array too.
func (o Order) Joined() Order {
	var joined Order
	for _, loop := range o {
		last := len(joined) - 1
		if last >= 0 && joined[last].Stride == loop.Length*loop.Stride {
			joined[last] = Loop{joined[last].Length * loop.Length, loop.Stride}
		} else {
			joined = append(joined, loop)
		}
	}
	if len(joined) == 1 {
		return nil
	}
	return joined
}

// AsTranspose gives a shape of the array, with an axis for each loop, and the permutation of it that gives the order.
func (o Order) AsTranspose() (dims, perm []int64) {
	dims = make([]int64, len(o))
	perm = make([]int64, len(o))
	for i, loop := range o {
		for _, other := range o {
			if other.Stride > loop.Stride {
				perm[i]++
			}
		}
		dims[perm[i]] = loop.Length
	}
	return dims, perm
}

// AsTransposeTo is AsTranspose for a result of a given shape. It fails if an axis of that needs two loops.
// The array's axes of length 1 go where the shape like has them, if they can.
func (o Order) AsTransposeTo(result, like []int64) (dims, perm []int64, ok bool) {
	byAxis, ok := o.ByAxis(result)
	if !ok || slices.ContainsFunc(byAxis, func(loops Order) bool { return len(loops) > 1 }) {
		return nil, nil, false
	}
	var long, single []int // the result's axes
	for axis, length := range result {
		if length == 1 {
			single = append(single, axis)
		} else {
			long = append(long, axis)
		}
	}
	slices.SortFunc(long, func(a, b int) int { return cmp.Compare(byAxis[b][0].Stride, byAxis[a][0].Stride) })
	perm = make([]int64, len(result))
	for place := range perm {
		from := &long
		if len(long) == 0 || len(single) > 0 && place < len(like) && like[place] == 1 {
			from = &single
		}
		axis := (*from)[0]
		*from = (*from)[1:]
		perm[axis] = int64(place)
		dims = append(dims, result[axis])
	}
	return dims, perm, true
}
