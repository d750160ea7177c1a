package verify

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

var randomOps = []string{"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}

// checkSegment runs segment number i, and judges its weights and its outputs.
func (v *verifier) checkSegment(ctx context.Context, i int) error {
	s := &v.loaded.Segments[i]
	m, err := chain.OpenModel(v.loaded.Path(s.File))
	if err != nil {
		return err
	}
	defer m.Close()
	stored := weightsOf(m)
	var changed, faults []string
	if v.weights != nil {
		if changed, err = stored.changedFrom(ctx, v.weights); err != nil {
			return err
		}
	}
	if len(changed) > 0 {
		faults = append(faults, "its weights differ from the original's in "+text.List(changed, 3))
	}
	fault, err := v.runSegment(ctx, i, narrowestFloat(s, stored))
	if fault != "" {
		faults = append(faults, fault)
	}
	if len(faults) > 0 && ctx.Err() == nil {
		cause := fmt.Errorf("it is the first that goes wrong: %s; %s", strings.Join(faults, ", and "), remedy(m.Graph, changed))
		return &chain.SegmentError{Segment: s.Name, Err: cause}
	}
	if err != nil {
		return err
	}
	if err := v.checkFinite(s); err != nil {
		return err
	}
	for name := range v.got {
		if !v.loaded.ReadAfter(name, i) {
			delete(v.got, name)
			delete(v.want, name)
		}
	}
	return nil
}

func remedy(g *ir.Graph, changedWeights []string) string {
	random := slices.IndexFunc(g.Nodes, func(n ir.Node) bool { return slices.Contains(randomOps, n.Op) })
	if random >= 0 && len(changedWeights) == 0 {
		return fmt.Sprintf("%s draws random numbers, so export the model with that noise as an input", &g.Nodes[random])
	}
	return "if it or the original has changed, " + chain.SplitAgain
}

// narrowestFloat is the type whose rounding shows in the outputs of s. Types under 16 bits are only for storage.
func narrowestFloat(s *partition.Segment, stored *weights) dtype.Type {
	used := map[dtype.Type]bool{}
	for _, t := range slices.Concat(s.Inputs, s.Outputs) {
		used[chain.Type(t)] = true
	}
	for _, t := range stored.tensors {
		used[dtype.Type(t.GetDataType())] = true
	}
	for _, t := range []dtype.Type{dtype.BFloat16, dtype.Float16, dtype.Float32} {
		if used[t] {
			return t
		}
	}
	return dtype.Float64
}

// runSegment reports each output of segment number i, and words the first that is wrong.
func (v *verifier) runSegment(ctx context.Context, i int, precision dtype.Type) (fault string, err error) {
	s := &v.loaded.Segments[i]
	stage, err := v.loaded.Load(ctx, v.runtime, i, ort.Options{Arena: s.Runs > 1})
	if err != nil {
		return "", err
	}
	defer stage.Close()
	if err := stage.Run(ctx, v.got, v.got, func() { v.meter.Add(chain.Work(s)) }); err != nil {
		return "", err
	}
	v.simplified = v.simplified || stage.Simplified()
	allowed := tolerance(precision, s.Runs > 1 || v.simplified)
	var wrong []Result
	for _, t := range chain.Numeric(s.Outputs) {
		if result := v.record(s, t, allowed); result.Comparison != nil && result.fault != "" {
			wrong = append(wrong, result)
		}
	}
	if len(wrong) > 0 && slices.ContainsFunc(s.Inputs, func(t partition.Tensor) bool { return v.inexact[t.Name] }) {
		if wrong, err = v.excuse(ctx, stage, wrong); err != nil {
			return "", err
		}
	}
	if len(wrong) == 0 {
		return "", nil
	}
	return fmt.Sprintf("its output %s %s", text.Quote(wrong[0].Name), wrong[0].fault), nil
}

func (v *verifier) record(s *partition.Segment, t partition.Tensor, tolerance float64) Result {
	got := v.got[t.Name]
	result := Result{Segment: s.Name, Name: t.Name, DType: t.DType, Shape: got.Shape, ModelOutput: v.loaded.IsOutput(t.Name)}
	if want := v.want[t.Name]; want != nil {
		result.Comparison = new(compare(got, want, tolerance))
		v.inexact[t.Name] = !result.Identical
	} else if !v.ChainOnly {
		v.uncompared = append(v.uncompared, t.Name)
	}
	v.report.Tensors = append(v.report.Tensors, result)
	return result
}

// excuse runs a segment again on the original's own tensors, and returns the outputs that are still wrong. The others
// only magnified the rounding of earlier segments, as an ArgMax does at a near tie.
func (v *verifier) excuse(ctx context.Context, stage *chain.Stage, wrong []Result) ([]Result, error) {
	inputs, outputs := maps.Clone(v.got), chain.Values{}
	maps.Copy(inputs, v.want)
	if err := stage.Run(ctx, inputs, outputs, func() {}); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(wrong, func(r Result) bool {
		excused := compare(outputs[r.Name], v.want[r.Name], r.Tolerance).fault == ""
		if excused {
			v.drifted = append(v.drifted, r.Name)
		}
		return excused
	}), nil
}

// checkFinite notes NaN and infinity, and fails if an output has nothing else to go by.
func (v *verifier) checkFinite(s *partition.Segment) error {
	for _, t := range chain.Numeric(s.Outputs) {
		got := v.got[t.Name]
		if !got.Type.IsFloat() || got.Count(tensor.NonFinite) == 0 {
			continue
		}
		if got.Count(math.IsNaN) == got.Len() {
			cause := fmt.Errorf("its output %s is all NaN on these inputs, which proves nothing; give real data with --input",
				text.Quote(t.Name))
			return &chain.SegmentError{Segment: s.Name, Err: cause}
		}
		v.nonFinite = append(v.nonFinite, t.Name)
	}
	return nil
}
