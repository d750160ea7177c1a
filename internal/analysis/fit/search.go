// Package fit finds the largest value of a dimension at which a model stays under a cap.
//
// Memory is taken not to fall as the value rises, but a model may refuse any value: those below its kernels, those
// above its table of positions, or all but the multiples of its stride.
package fit

import (
	"context"
	"maps"
	"slices"
)

const (
	// window is the longest run of refused values that the search is sure to look past.
	window = 256
	// ceiling keeps sums of values far from overflow.
	ceiling = 1 << 60
	// Endless is beyond any batch or sequence: memory that is still the same there is taken not to grow.
	Endless = 1 << 24
)

// seeds yields, in rising order, values that a model is likely to accept.
func seeds(yield func(int64) bool) {
	for v := int64(1); v <= 1<<20; v++ {
		if v > 1024 {
			v = 2 * (v - 1)
		}
		if (v <= 64 || v%16 == 0 || v%14 == 0 || v%50 == 0) && !yield(v) {
			return
		}
	}
}

// Trial is the outcome at one value.
type Trial struct {
	Value, Bytes int64
	Err          error // why the model refuses the value
}

// Result is the outcome of a search.
type Result struct {
	// Best is the largest value that fits. If none does it is the smallest valid one, and if none is valid it has an Err.
	Best Trial
	// Next is the smallest valid value above Best, or Best's refused successor if none was found.
	Next Trial
	// Valid has the valid values that were tried, in rising order.
	Valid []int64
}

// Largest searches with need, which gives the bytes at a value. hint is a value that may be valid, or 0.
func Largest(ctx context.Context, limit, hint int64, need func(value int64) (int64, error)) Result {
	s := &search{ctx: ctx, limit: limit, need: need, tried: map[int64]Trial{}}
	s.best = s.smallest(hint)
	result := Result{}
	if s.fits(s.best) {
		s.least = s.best.Bytes
		s.advance(s.best.Value)
		s.accept(hint)
		result.Next = s.successor()
		for s.fits(result.Next) && s.inRange(result.Next.Value) {
			s.advance(result.Next.Value - s.best.Value)
			result.Next = s.successor()
		}
	}
	result.Best = s.best
	result.Valid = slices.DeleteFunc(slices.Sorted(maps.Keys(s.tried)), func(v int64) bool { return s.tried[v].Err != nil })
	return result
}

type search struct {
	ctx      context.Context // once it is done, every value is refused
	limit    int64
	need     func(int64) (int64, error)
	tried    map[int64]Trial
	best     Trial
	least    int64 // the bytes at the first value that fitted
	tooLarge int64 // the smallest valid value known not to fit, or 0
}

func (s *search) try(value int64) Trial {
	t, known := s.tried[value]
	if known {
		return t
	}
	t = Trial{Value: value, Err: s.ctx.Err()}
	if t.Err == nil {
		t.Bytes, t.Err = s.need(value)
	}
	if t.Err == nil && t.Bytes > s.limit && (s.tooLarge == 0 || value < s.tooLarge) {
		s.tooLarge = value
	}
	s.tried[value] = t
	return t
}

func (s *search) fits(t Trial) bool { return t.Err == nil && t.Bytes <= s.limit }

// smallest finds a valid value that fits, or else the smallest valid one.
func (s *search) smallest(hint int64) Trial {
	found := s.try(1)
	for seed := range seeds {
		if found.Err == nil {
			break
		}
		if hint > 0 && hint < seed && s.try(hint).Err == nil {
			seed = hint
		}
		if s.try(seed).Err == nil {
			found = s.try(seed)
		}
	}
	for value := max(1, found.Value-window); value < found.Value && !s.fits(found); value++ {
		if s.try(value).Err == nil {
			return s.try(value)
		}
	}
	return found
}

// inRange reports whether a value could still improve on the best.
func (s *search) inRange(value int64) bool {
	const farBeyond = Endless << 8
	if s.best.Value >= farBeyond && s.best.Bytes == s.least {
		return false
	}
	return value > s.best.Value && value <= ceiling && (s.tooLarge == 0 || value < s.tooLarge)
}

func (s *search) accept(value int64) {
	if s.inRange(value) && s.fits(s.try(value)) {
		s.best = s.try(value)
	}
}

// advance raises the best value by multiples of unit: in steps that double until one is too large, and then halve.
func (s *search) advance(unit int64) {
	step := unit
	start := s.best.Value
	for s.inRange(start + step) {
		s.accept(start + step)
		step *= 2
	}
	for ; step >= unit; step /= 2 {
		s.accept(s.best.Value + step)
	}
}

func (s *search) successor() Trial {
	for value := s.best.Value + 1; value <= s.best.Value+window; value++ {
		if t := s.try(value); t.Err == nil {
			return t
		}
	}
	if s.tooLarge > 0 {
		return s.try(s.tooLarge)
	}
	return s.try(s.best.Value + 1)
}
