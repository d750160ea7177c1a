package rotary

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// formula gives each element that a tensor holds for one row of the root. It is the same for every row.
type formula []element

// element is the sum of one or two terms.
type element struct {
	terms [2]term
	count int
}

// term is one element of the root's row, perhaps negated, perhaps times one element of a table's row.
type term struct {
	position int32
	negated  bool
	table    *table // nil for none
	column   int32
}

// table is any tensor that multiplies the rows, such as the cosines. It may be a constant or an activation.
type table struct {
	value ir.ValueID
	shape []int64 // how it lies against the root: an entry for each leading axis, then the number of its columns
}

// width is the number of columns. No table counts as one column of ones.
func (t *table) width() int64 {
	if t == nil {
		return 1
	}
	return t.shape[len(t.shape)-1]
}

func (t *table) equals(other *table) bool {
	if t == nil || other == nil {
		return t == other
	}
	return t.value == other.value && slices.Equal(t.shape, other.shape)
}

func identity(width int64) formula {
	f := make(formula, width)
	for i := range f {
		f[i].terms[0].position = int32(i)
		f[i].count = 1
	}
	return f
}

func (f formula) negated() formula {
	f = slices.Clone(f)
	for i := range f {
		for k := range f[i].count {
			f[i].terms[k].negated = !f[i].terms[k].negated
		}
	}
	return f
}

// keepsPlaces reports whether each element comes from the root's at the same position, and no other.
func (f formula) keepsPlaces() bool {
	for i, e := range f {
		if e.count > 1 || int(e.terms[0].position) != i {
			return false
		}
	}
	return true
}

// pairing gives each position of a row the one that it is rotated with.
type pairing map[int32]int32

// join fails if either position has another partner.
func (p pairing) join(a, b int32) bool {
	ofA, hasA := p[a]
	ofB, hasB := p[b]
	p[a], p[b] = b, a
	return a != b && (!hasA || ofA == b) && (!hasB || ofB == a)
}

// isRotary reports whether the pairs are those of a rotary embedding: stretches whose first half is paired in order with
// the second. Neighbours are such stretches of two.
func (p pairing) isRotary(width int) bool {
	for start := int32(0); int(start) < width; start++ {
		partner, paired := p[start]
		if !paired {
			continue
		}
		half := partner - start
		for i := range half {
			if p[start+i] != partner+i {
				return false
			}
		}
		start = partner + half - 1
	}
	return len(p) > 0
}

// turns reports whether f makes (-b, a) or (b, -a) of every pair (a, b), as rotate_half does.
func (f formula) turns() bool {
	pairs := pairing{}
	for i, e := range f {
		only := e.terms[0]
		if e.count > 1 || only.table != nil || !pairs.join(int32(i), only.position) || only.negated == f[only.position].terms[0].negated {
			return false
		}
	}
	return pairs.isRotary(len(f))
}

// rotates reports whether f mixes pairs of elements by tables, and passes any others as they are.
func (f formula) rotates() bool {
	pairs := pairing{}
	for _, e := range f {
		first, second := e.terms[0], e.terms[1]
		switch {
		case e.count == 1 && first.table == nil:
		case e.count == 2 && areAngles(first.table, second.table) && pairs.join(first.position, second.position):
		default:
			return false
		}
	}
	return pairs.isRotary(len(f))
}

// areAngles reports whether two tables can be cosines and sines. Two plain numbers only blend a row with its roll.
func areAngles(a, b *table) bool {
	return a != nil && b != nil && max(dims.Count(a.shape), dims.Count(b.shape)) > 1
}

// product is a row times a matrix with at most one entry in each column, and then times a row of factors.
// It has a term for each column, or nil where it adds nothing.
type product []*term

// moves reports whether p needs a matrix.
func (p product) moves() bool {
	for column, t := range p {
		if t == nil || t.negated || int(t.position) != column {
			return true
		}
	}
	return false
}

// matrix has that of p along its diagonal, once for each of so many heads.
func (p product) matrix(heads int) []float64 {
	size := heads * len(p)
	matrix := make([]float64, size*size)
	for column := range size {
		inHead := column % len(p)
		if t := p[inHead]; t != nil {
			row := column - inHead + int(t.position)
			matrix[row*size+column] = 1
			if t.negated {
				matrix[row*size+column] = -1
			}
		}
	}
	return matrix
}

// products writes f as a sum of two. The terms that stay in place go into the first, which then needs no matrix.
func (f formula) products() (first, second product) {
	first = make(product, len(f))
	second = make(product, len(f))
	for i := range f {
		terms := &f[i].terms
		switch {
		case f[i].count == 1:
			first[i] = &terms[0]
		case int(terms[1].position) == i:
			first[i], second[i] = &terms[1], &terms[0]
		default:
			first[i], second[i] = &terms[0], &terms[1]
		}
	}
	return first, second
}
