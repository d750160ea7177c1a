package verify

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// checkSegment runs segment number i, and judges its outputs.
func (v *verifier) checkSegment(ctx context.Context, i int) error {
	s := &v.chain.Segments[i]
	m, err := chain.OpenModel(v.chain.Path(s.File))
	if err != nil {
		return err
	}
	influences := traceInfluences(m, v.carried)
	m.Close()
	if err := v.runSegment(ctx, i, v.got, v.got, func() { v.progress.Add(chain.Work(s)) }); err != nil {
		return err
	}
	var wrong []Result
	for _, t := range s.Outputs {
		result := v.judge(s, t, influences[t.Name])
		v.report.Tensors = append(v.report.Tensors, result)
		if result.Comparison != nil && result.fault != "" {
			wrong = append(wrong, result)
		}
	}
	if len(wrong) > 0 && slices.ContainsFunc(s.Inputs, func(t partition.Tensor) bool { return v.inexact[t.Name] }) {
		wrong, err = v.retryOnExactInputs(ctx, i, wrong, influences)
		if err != nil {
			return err
		}
	}
	if len(wrong) > 0 {
		return goesWrong(s, fmt.Sprintf("its output %s %s", text.Quote(wrong[0].Name), wrong[0].fault), v.remedy())
	}
	if err := v.checkFinite(s); err != nil {
		return err
	}
	maps.DeleteFunc(v.got, func(name string, _ *tensor.Tensor) bool { return !v.chain.ReadAfter(name, i) })
	return nil
}

func (v *verifier) runSegment(ctx context.Context, i int, inputs, outputs chain.Values, ran func()) error {
	segment, err := v.chain.Load(ctx, v.runtime, i, ort.Options{Arena: v.chain.Segments[i].Runs > 1})
	if err != nil {
		return err
	}
	defer segment.Close()
	v.simplified = v.simplified || segment.Simplified()
	return segment.Run(ctx, inputs, outputs, ran)
}

// remedy is for a segment whose nodes and weights are right, and whose results are not.
func (v *verifier) remedy() string {
	if v.isRewritten() {
		return "if plan.json has not been edited, one of its passes changes the result, so split again without that pass"
	}
	return "if plan.json has been edited, " + chain.SplitAgain
}

// isReordered reports whether the arithmetic of s may come in another order than the original's.
func (v *verifier) isReordered(s *partition.Segment) bool {
	return s.Runs > 1 || v.simplified || v.isRewritten()
}

// judge compares an output of s with the original's, if that has it.
func (v *verifier) judge(s *partition.Segment, t partition.Tensor, influence influence) Result {
	got, want := v.got[t.Name], v.want[t.Name]
	result := Result{Segment: s.Name, Name: t.Name, DType: t.DType, Shape: got.Shape, ModelOutput: v.chain.IsOutput(t.Name)}
	if got.Digest != "" {
		result.Shape = t.Shape
	}
	if want == nil {
		v.carried[t.Name] = influence
		v.inexact[t.Name] = true
		return result
	}
	comparison, few := influence.judge(got, want, v.isReordered(s))
	if influence.random && !comparison.Identical && (!chain.IsStatic(t) || got.String() == want.String()) {
		result.Random = true
		v.random = append(v.random, t.Name)
		v.got[t.Name] = want
		return result
	}
	if few {
		v.flipped = append(v.flipped, t.Name)
	}
	result.Comparison = &comparison
	v.inexact[t.Name] = !comparison.Identical
	return result
}

// retryOnExactInputs runs segment number i again on the original's own tensors, and returns the outputs that are still
// wrong. The others only magnified the rounding of earlier segments, as an ArgMax does at a near tie.
func (v *verifier) retryOnExactInputs(ctx context.Context, i int, wrong []Result, influences map[string]influence) ([]Result, error) {
	values := maps.Clone(v.want)
	var outputs chain.Values
	for _, j := range v.segmentsSinceOriginal(i) {
		outputs = chain.Values{}
		if err := v.runSegment(ctx, j, values, outputs, func() {}); err != nil {
			return nil, err
		}
		maps.Copy(values, outputs)
		maps.Copy(values, v.want)
	}
	var stillWrong []Result
	for _, r := range wrong {
		again, _ := influences[r.Name].judge(outputs[r.Name], v.want[r.Name], v.isReordered(&v.chain.Segments[i]))
		if again.fault == "" {
			v.drifted = append(v.drifted, r.Name)
		} else {
			stillWrong = append(stillWrong, r)
		}
	}
	return stillWrong, nil
}

// segmentsSinceOriginal lists, in order, segment number i and those that lie between it and the original's tensors.
// There are such segments only if a pass has put tensors of its own at a cut.
func (v *verifier) segmentsSinceOriginal(i int) []int {
	var needed []int
	lacking := map[string]bool{}
	for j, s := range slices.Backward(v.chain.Segments[:i+1]) {
		if j < i && !slices.ContainsFunc(s.Outputs, func(t partition.Tensor) bool { return lacking[t.Name] }) {
			continue
		}
		needed = append(needed, j)
		for _, t := range s.Inputs {
			lacking[t.Name] = v.want[t.Name] == nil
		}
	}
	slices.Reverse(needed)
	return needed
}

// checkFinite notes NaN and infinity, and fails if an output has nothing else to go by.
func (v *verifier) checkFinite(s *partition.Segment) error {
	for _, t := range s.Outputs {
		got := v.got[t.Name]
		if !got.Type.IsFloat() || got.Count(tensor.NonFinite) == 0 || slices.Contains(v.random, t.Name) {
			continue
		}
		if got.Count(math.IsNaN) == got.Len() {
			cause := fmt.Errorf("its output %s is all NaN on these inputs, which proves nothing; give real data with Inputs.Files",
				text.Quote(t.Name))
			return &chain.SegmentError{Segment: s.Name, Err: cause}
		}
		v.nonFinite = append(v.nonFinite, t.Name)
	}
	return nil
}
