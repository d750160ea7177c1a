package verify

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// The reasons why an error could hide in a tensor.
const (
	hiddenByJumps = "a sum in another order may tip its quantisers or comparisons, which would look like an error"
	hiddenByRange = "its values differ from each other by less than the rounding of the largest"
	hiddenByNaN   = "the original gives NaN on these inputs"
	hiddenByFlat  = "the original gives one value throughout on these inputs"
	hiddenByNoise = "random numbers go into it, and its nodes are not the original's own"
	hiddenByChain = "each segment is within rounding, but those errors grow along the chain to over 1%"
)

// mostInChain is the error of an output, as a share of its length, up to which the chain counts as matching.
const mostInChain = 0.01

// judgeSegment holds the outputs of s against the original's, where want has them, and reports each.
func (v *verifier) judgeSegment(s *partition.Segment, got, chained, want chain.Values) error {
	var first error
	for _, t := range s.Outputs {
		result := v.judge(s, t, got[t.Name], chained[t.Name], want[t.Name])
		v.report.Tensors = append(v.report.Tensors, result)
		if result.Unchecked != "" && !windowsMoveTogether(s) {
			first = goesWrong(s, "the windows of its inputs and outputs do not move together", v.remedy())
		}
		if first == nil && result.Comparison != nil && result.fault != "" {
			first = goesWrong(s, fmt.Sprintf("its output %s %s", text.Quote(t.Name), result.fault), v.remedy())
		}
	}
	if first != nil {
		return first
	}
	return v.checkFinite(s, got, want)
}

// remedy is for a segment whose results are wrong, although no fault was found in its nodes and weights.
func (v *verifier) remedy() *text.Message {
	switch {
	case len(v.report.Outdated) > 0:
		return text.Messagef("it or the original has changed, or a pass was at fault when it was split, so %s", chain.SplitAgain)
	case len(v.chain.Passes) > 0:
		return text.Messagef("if plan.json has not been edited, one of its passes changes the result, so split again without that pass")
	}
	return text.Messagef("if plan.json has been edited, %s", chain.SplitAgain)
}

// judge compares an output of s with the original's, which is nil if that has none.
func (v *verifier) judge(s *partition.Segment, t partition.Tensor, got, chained, want *tensor.Tensor) Result {
	result := Result{Segment: s.Name, Name: t.Name, DType: t.DType, Shape: got.Shape, ModelOutput: v.chain.IsOutput(t.Name)}
	if got.Digest != "" {
		result.Shape = t.Shape
	}
	if want == nil {
		return result
	}
	in := v.influences[t.Name]
	isTiled := s.Runs > 1
	isReordered := isTiled || v.isSimplified() || len(v.chain.Passes) > 0
	comparison, unchecked := in.judge(got, want, isReordered)
	if in.random && !comparison.Identical && (!chain.IsStatic(t) || got.String() == want.String()) {
		result.Random = true
		if isTiled || v.original.Rewritten() {
			result.Unchecked = hiddenByNoise
		}
		return result
	}
	switch {
	case comparison.fault != "":
	case hasNaN(want):
		unchecked = hiddenByNaN
	case in.varies && (isTiled || isReordered && in.jumps > 0) && isFlat(want):
		unchecked = hiddenByFlat
	case result.ModelOutput && chained != got && !in.random && Measure(chained, want).Error > mostInChain:
		unchecked = cmp.Or(unchecked, hiddenByChain)
	}
	result.Comparison = &comparison
	result.Unchecked = unchecked
	return result
}

// windowsMoveTogether reports whether all windows along a dimension of a grid advance in proportion. They must, since
// every run has the same nodes. It tells where the values cannot.
func windowsMoveTogether(s *partition.Segment) bool {
	leads := map[int][]int64{}
	for _, t := range slices.Concat(s.Outputs, s.Inputs) {
		for _, w := range t.Windows {
			if leads[w.Along] == nil {
				leads[w.Along] = w.Starts
			}
			if !inProportion(leads[w.Along], w.Starts) {
				return false
			}
		}
	}
	return true
}

func inProportion(a, b []int64) bool {
	spanA, spanB := slices.Max(a)-slices.Min(a), slices.Max(b)-slices.Min(b)
	for k := range a {
		if (a[k]-a[0])*spanB != (b[k]-b[0])*spanA {
			return false
		}
	}
	return true
}

// isFlat reports whether a tensor has several elements and all are equal, as when a quantiser has rounded all to zero.
func isFlat(t *tensor.Tensor) bool {
	return t.Len() > 1 && t.Count(func(x float64) bool { return x != t.At(0) }) == 0
}

// judge holds got against want, with the tolerance that an influence calls for. Unless it finds a fault, it also says
// why an error could hide, if one could.
func (in influence) judge(got, want *tensor.Tensor, reordered bool) (c Comparison, unchecked string) {
	c = compare(got, want, tolerance(max(in.precision, precisions[dtype.Float64]), reordered))
	if c.fault == "" {
		// The tolerance is a share of the largest element, beside which an offset or an outlier can leave nothing to see.
		const mostNoise, mostUnlike = 0.1, 0.01
		manyUnlike := float64(c.unlike) > max(1, (mostUnlike+8*c.Tolerance)*float64(want.Len()))
		if !c.Identical && (c.noise > mostNoise || manyUnlike || isBlurred(got, want)) {
			return c, hiddenByRange
		}
		return c, ""
	}
	if !c.measured || !reordered || in.jumps == 0 {
		return c, ""
	}
	return in.allowForJumps(c, want)
}

// isBlurred reports whether many elements are off by about as much as they differ from those beside and above them.
// That shows a scramble under large offsets that vary by channel.
func isBlurred(got, want *tensor.Tensor) bool {
	if len(want.Shape) == 0 {
		return false
	}
	row, blurred := int(want.Shape[len(want.Shape)-1]), 0
	for i := range want.Len() {
		difference := math.Abs(got.At(i) - want.At(i))
		reaches := func(back int) bool {
			step := math.Abs(want.At(i) - want.At(max(i-back, 0)))
			return step > 0 && difference > step/4
		}
		if reaches(1) || reaches(row) {
			blurred++
		}
	}
	return blurred > max(1, want.Len()/4)
}

// allowForJumps judges a tensor that is beyond the tolerance, and that jumps lead to. Rounding tips a few elements
// over by one jump, which passes. Each of those can tip many more in the layers after it, which cannot be told from an
// error. But it never leaves a tensor unlike the original's.
func (in influence) allowForJumps(c Comparison, want *tensor.Tensor) (_ Comparison, unchecked string) {
	const (
		eightBitJump = 1.0 / 128 // stands in where the size of a jump is lost
		mostSpread   = 0.5       // of the noise, and of the largest error
	)
	jump := eightBitJump
	if in.jump > 0 {
		jump = in.jump / c.magnitude * (1 + 0x1p-10)
	}
	isAmount := in.jump > 0 || want.Type.IsFloat() // as against an index or a truth value
	nearAJump := min(2*c.Tolerance/jump, 0.25)     // the share of elements that rounding can tip
	isFew := float64(c.beyond) <= max(1, nearAJump*float64(want.Len()))
	if isAmount {
		c.Tolerance += jump
	}
	switch {
	case isAmount && isFew && c.RelativeError <= c.Tolerance && c.noise <= mostSpread:
	case !isAmount && c.beyond <= max(want.Len()/1000, min(want.Len()/100, 1)):
		unchecked = hiddenByJumps
	case !isAmount, in.jump > 0 && in.jumps == 1 && c.RelativeError > c.Tolerance:
		return c, ""
	case c.noise <= mostSpread && (isFew || c.RelativeError <= max(mostSpread, c.Tolerance)):
		unchecked = hiddenByJumps
	default:
		return c, ""
	}
	c.fault = ""
	return c, unchecked
}

// checkFinite notes NaN and infinity, and fails if an output has nothing else to go by.
func (v *verifier) checkFinite(s *partition.Segment, got, want chain.Values) error {
	for _, t := range s.Outputs {
		values := want[t.Name]
		if values == nil {
			values = got[t.Name]
		}
		if !values.Type.IsFloat() || values.Count(tensor.NonFinite) == 0 || v.influences[t.Name].random {
			continue
		}
		if values.Count(math.IsNaN) == values.Len() {
			return allNaN(s, t.Name)
		}
		v.nonFinite = append(v.nonFinite, t.Name)
	}
	return nil
}

func allNaN(s *partition.Segment, name string) error {
	cause := text.Messagef("it could not be checked: %s is all NaN on these inputs, which proves nothing; give real data with %s",
		text.Quote(name), option.InputFiles)
	return &chain.SegmentError{Segment: s.Name, Err: cause}
}
