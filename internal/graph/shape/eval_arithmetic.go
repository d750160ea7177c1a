package shape

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// arithmetic is a binary operation on integers and on floats. Either may be nil.
type arithmetic struct {
	ints   func(x, y int64) (result int64, defined bool)
	floats func(x, y float64) float64
}

var (
	addition = arithmetic{
		func(x, y int64) (int64, bool) { return x + y, true },
		func(x, y float64) float64 { return x + y },
	}
	subtraction = arithmetic{
		func(x, y int64) (int64, bool) { return x - y, true },
		func(x, y float64) float64 { return x - y },
	}
	multiplication = arithmetic{
		func(x, y int64) (int64, bool) { return x * y, true },
		func(x, y float64) float64 { return x * y },
	}
	division = arithmetic{
		func(x, y int64) (int64, bool) { return x / cmp.Or(y, 1), y != 0 },
		func(x, y float64) float64 { return x / y },
	}
	minimum = arithmetic{func(x, y int64) (int64, bool) { return min(x, y), true }, math.Min}
	maximum = arithmetic{func(x, y int64) (int64, bool) { return max(x, y), true }, math.Max}

	// remainder has the sign of the dividend, and modulus that of the divisor.
	remainder = arithmetic{func(x, y int64) (int64, bool) { return x % cmp.Or(y, 1), y != 0 }, math.Mod}
	modulus   = arithmetic{ints: func(x, y int64) (int64, bool) {
		r := x % cmp.Or(y, 1)
		if r != 0 && r < 0 != (y < 0) {
			r += y
		}
		return r, y != 0
	}}
)

// apply computes one element of type t.
func (a arithmetic) apply(t dtype.Type, x, y int64) (int64, bool) {
	switch {
	case t.IsFloat() && a.floats != nil:
		result := t.Round(a.floats(ToFloat(x), ToFloat(y)))
		return FromFloat(result), !math.IsNaN(result)
	case !t.IsFloat() && a.ints != nil:
		result, defined := a.ints(x, y)
		result, fits := wrap(t, result)
		return result, defined && fits
	}
	return 0, false
}

// elementwise is the evaluator that applies a to all operands in turn.
func (a arithmetic) elementwise(c *call) []int64 {
	t, result := c.typeOf(0), c.stretched(0)
	for i := 1; i < len(c.in) && result != nil; i++ {
		if c.typeOf(i) != t || i > 1 && !c.scope.afford(int64(len(result))) {
			return nil
		}
		result = zip(result, c.stretched(i), func(x, y int64) (int64, bool) { return a.apply(t, x, y) })
	}
	return result
}

// each maps elements, and returns nil if one is undefined.
func each(elements []int64, f func(int64) (int64, bool)) []int64 {
	return zip(elements, elements, func(x, _ int64) (int64, bool) { return f(x) })
}

func zip(xs, ys []int64, f func(x, y int64) (int64, bool)) []int64 {
	result, defined := make([]int64, len(xs)), len(xs) == len(ys)
	for i := 0; defined && i < len(xs); i++ {
		result[i], defined = f(xs[i], ys[i])
	}
	if !defined {
		return nil
	}
	return result
}

func unary(ints func(int64) int64, floats func(float64) float64) evaluator {
	var a arithmetic
	if ints != nil {
		a.ints = func(x, _ int64) (int64, bool) { return ints(x), true }
	}
	if floats != nil {
		a.floats = func(x, _ float64) float64 { return floats(x) }
	}
	return func(c *call) []int64 {
		return each(c.data(0), func(x int64) (int64, bool) { return a.apply(c.typeOf(0), x, 0) })
	}
}

func sign[N int64 | float64](x N) N { return N(fromBool(x > 0) - fromBool(x < 0)) }

func bitwise(f func(x, y int64) int64) evaluator {
	return arithmetic{ints: func(x, y int64) (int64, bool) { return f(x, y), true }}.elementwise
}

// order compares two elements of type t, as cmp.Compare does. It fails on NaN.
func order(t dtype.Type, x, y int64) (int, bool) {
	if t.IsFloat() {
		return cmp.Compare(ToFloat(x), ToFloat(y)), !math.IsNaN(ToFloat(x)) && !math.IsNaN(ToFloat(y))
	}
	return cmp.Compare(x, y), true
}

// comparison is true where the order of the operands is one of those given.
func comparison(orders ...int) evaluator {
	return func(c *call) []int64 {
		return zip(c.stretched(0), c.stretched(1), func(x, y int64) (int64, bool) {
			found, ordered := order(c.typeOf(0), x, y)
			return fromBool(ordered && slices.Contains(orders, found)), c.typeOf(0) == c.typeOf(1)
		})
	}
}

func evalMod(c *call) []int64 {
	if !c.flag("fmod") {
		return modulus.elementwise(c)
	}
	// ONNX Runtime takes even integers through fmod, which loses their low bits.
	if !c.typeOf(0).IsFloat() && (slices.ContainsFunc(c.data(0), inexact) || slices.ContainsFunc(c.data(1), inexact)) {
		return nil
	}
	return remainder.elementwise(c)
}

// inexact reports whether a float64 may fail to hold an integer.
func inexact(x int64) bool { return x > 1<<53 || x < -1<<53 }

// evalPow gives only the powers that every runtime gets exactly: square roots, and results that need no rounding.
func evalPow(c *call) []int64 {
	t := c.typeOf(0)
	return zip(c.stretched(0), c.stretched(1), func(x, y int64) (int64, bool) {
		x, _ = Convert(t, dtype.Float64, x)
		y, _ = Convert(c.typeOf(1), dtype.Float64, y)
		power := math.Pow(ToFloat(x), ToFloat(y))
		result, ok := Convert(dtype.Float64, t, FromFloat(power))
		back, _ := Convert(t, dtype.Float64, result)
		if !t.IsFloat() {
			return result, ok && ToFloat(back) == power && !inexact(result)
		}
		return result, ToFloat(y) == 0.5 || ToFloat(back) == power && power == dtype.Float32.Round(power)
	})
}

func evalBitShift(c *call) []int64 {
	left, width := c.attrString("direction", "") == "LEFT", int64(c.typeOf(0).Bits())
	return arithmetic{ints: func(x, by int64) (int64, bool) {
		switch {
		case by < 0 || by >= width:
			return 0, false
		case left:
			return x << by, true
		}
		return x >> by, true
	}}.elementwise(c)
}

func evalClip(c *call) []int64 {
	t, result := c.typeOf(0), c.data(0)
	for i, limit := range []struct {
		attribute string
		arithmetic
	}{{"min", maximum}, {"max", minimum}} {
		bound := FromFloat(float64(c.attr(limit.attribute).GetF()))
		if c.has(i + 1) {
			bound = only(c, i+1, c.data(i+1))
		} else if c.attr(limit.attribute) == nil {
			continue
		}
		result = each(result, func(x int64) (int64, bool) { return limit.apply(t, x, bound) })
	}
	return result
}

func evalWhere(c *call) []int64 {
	condition, yes, result := c.stretched(0), c.stretched(1), slices.Clone(c.stretched(2))
	if len(yes) != len(condition) || len(result) != len(condition) {
		return nil
	}
	for i := range result {
		if condition[i] != 0 {
			result[i] = yes[i]
		}
	}
	return result
}

func evalCast(c *call) []int64 {
	return each(c.data(0), func(x int64) (int64, bool) { return Convert(c.typeOf(0), c.out[0].DType, x) })
}
