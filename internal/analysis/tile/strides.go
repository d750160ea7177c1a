package tile

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// strides says how far the window of each sliced value moves at one place. They are the smallest whole numbers that
// every link allows.
type strides struct {
	of     []int64 // by sliced value
	branch []int   // likewise: values that links join have the same number
	values []slicedValue
}

// findStrides fails if two links disagree, or if a stride is as long as its value.
func findStrides(values []slicedValue, links []link) (s strides, ok bool) {
	s = strides{of: make([]int64, len(values)), branch: make([]int, len(values)), values: values}
	for _, l := range links {
		if !s.follow(l) {
			return s, false
		}
	}
	for i := range values {
		s.start(i)
	}
	return s, true
}

// start makes a branch of a value that no link has reached.
func (s strides) start(value int) {
	if s.of[value] == 0 {
		s.of[value] = 1
		s.branch[value] = value
	}
}

func (s strides) follow(l link) bool {
	r := l.reach
	s.start(l.result)
	branch := s.branch[l.result]
	// This also keeps the arithmetic of the halos from overflowing.
	if s.values[l.operand].length > math.MaxInt64/4/r.out || s.values[l.result].length > math.MaxInt64/4/r.in {
		return false
	}
	if !s.lengthen(branch, r.out/dims.GCD(s.of[l.result], r.out), branch) {
		return false
	}
	wanted := s.of[l.result] / r.out * r.in
	had := s.of[l.operand]
	switch {
	case had == 0:
		s.of[l.operand] = wanted
		s.branch[l.operand] = branch
		return wanted < s.values[l.operand].length
	case s.branch[l.operand] == branch:
		return wanted == had
	}
	common := dims.GCD(wanted, had)
	return s.lengthen(branch, had/common, branch) && s.lengthen(s.branch[l.operand], wanted/common, branch)
}

// lengthen multiplies the strides of a branch by a factor, and gives it a number, which may be that of another.
func (s strides) lengthen(branch int, factor int64, number int) bool {
	if factor == 1 && number == branch {
		return true
	}
	for i, stride := range s.of {
		if stride == 0 || s.branch[i] != branch {
			continue
		}
		if stride > (s.values[i].length-1)/factor {
			return false
		}
		s.of[i] *= factor
		s.branch[i] = number
	}
	return true
}

// renumber counts the branches from 0, and returns how many there are.
func (s strides) renumber() int {
	var old []int
	for i, branch := range s.branch {
		if !slices.Contains(old, branch) {
			old = append(old, branch)
		}
		s.branch[i] = slices.Index(old, branch)
	}
	return len(old)
}
