package verify

import (
	"hash/fnv"
	"math/rand/v2"
	"regexp"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/partition"
)

// A graph says which values are valid for an index, but only the name says what else an input means.
var (
	paddingMask = regexp.MustCompile(`(?i)pad.*mask`) // true hides a token
	mask        = regexp.MustCompile(`(?i)mask`)      // 1 shows one
	positions   = regexp.MustCompile(`(?i)position|pos_?ids?$|_pos$`)
	lengths     = regexp.MustCompile(`(?i)len(s|gths?)?(_|$)`)
)

// generate makes a valid value for an input. With positive, floats lie in (0, 1].
func (u *inputUses) generate(t partition.Tensor, seed uint64, positive bool) (*tensor.Tensor, error) {
	value, err := chain.Allocate(t)
	if err != nil {
		return nil, err
	}
	name := fnv.New64a()
	_, _ = name.Write([]byte(t.Name)) // a hash takes anything
	next := u.source(t, rand.New(rand.NewPCG(seed, name.Sum64())), positive)
	for i := range value.Len() {
		value.Set(i, next(i))
	}
	return value, nil
}

// divisors gives whole numbers from 1 to below limit. They are small, since one may also be a count or a step.
func divisors(t partition.Tensor, random *rand.Rand, limit int64) func(int) float64 {
	const largest = 7
	if len(t.Shape) == 0 || limit <= 2 || chain.Type(t) == dtype.Bool || mask.MatchString(t.Name) || lengths.MatchString(t.Name) {
		return func(int) float64 { return 1 }
	}
	// Starting at 2 keeps n-1 from being zero too.
	return func(int) float64 { return float64(2 + random.Int64N(min(limit-1, largest)-1)) }
}

func (u *inputUses) source(t partition.Tensor, random *rand.Rand, positive bool) func(i int) float64 {
	always := func(x float64) func(int) float64 { return func(int) float64 { return x } }
	elementType := chain.Type(t)
	rows, isIndex := u.rows[t.Name]
	limit := int64(1) << (min(elementType.Bits(), 32) - 1)
	if isIndex {
		limit = min(limit, rows)
	}
	switch {
	case u.divides[t.Name] && !elementType.IsFloat():
		return divisors(t, random, limit)
	case paddingMask.MatchString(t.Name) && !u.divides[t.Name]:
		return always(0)
	case mask.MatchString(t.Name) && !isIndex:
		return always(1)
	case elementType.IsFloat() && positive:
		return func(int) float64 { return 1 - random.Float64() }
	case elementType.IsFloat():
		return func(int) float64 { return random.NormFloat64() }
	case elementType == dtype.Bool:
		limit = 2
	case positions.MatchString(t.Name) && len(t.Shape) > 0:
		return func(i int) float64 { return float64(int64(i) % t.Shape[len(t.Shape)-1] % limit) }
	case isIndex:
	case lengths.MatchString(t.Name) || len(t.Shape) == 0:
		return always(1)
	case elementType.Bits() > 16: // it may be an index on a path that was not followed; narrower types are pixels or sound
		limit = 2
	}
	return func(int) float64 { return float64(random.Int64N(limit)) }
}
