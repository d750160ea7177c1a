// Package verify checks that the segments of a folder compute what the original model does.
//
// It does so in two ways. The segments' nodes and weights are compared with those of the model that was cut, which is
// the original after the plan's passes. Then the original, with no pass applied, is run as the reference for the
// tensors that the segments make, so that a fault in a pass shows too.
package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/original"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// Options say what to verify against.
type Options struct {
	Model     string        // the original; empty for the one that the plan names
	Passes    []onnxio.Pass // those of the plan's passes that are not built in
	Inputs    chain.Values  // those that are missing are generated
	Seed      uint64
	ChainOnly bool  // do not run the original
	MaxMemory int64 // what the original may take; 0 for what is available
	// Progress is told how far the segments have come, and Notice of a long wait before them. Both may be nil.
	Progress func(done, total int64)
	Notice   func(message string)
}

// Report is what a verification found, up to and including the first segment that goes wrong.
type Report struct {
	RanOriginal     bool
	ComparedWeights bool // and nodes
	Tensors         []Result
	Warnings        []string
}

// Result is one output of a segment.
type Result struct {
	Segment     string
	Name        string
	DType       string
	Shape       []int64
	ModelOutput bool
	Random      bool // random numbers go into it, so it was not compared
	*Comparison      // nil if it was not compared
}

type verifier struct {
	Options
	chain    *chain.Chain
	runtime  *ort.Runtime
	original *original.Original // nil if the chain runs alone and there is no original to read
	report   *Report
	progress chain.Progress

	got  chain.Values // the chain's tensors, until their last readers
	want chain.Values // the original's
	// inexact marks the chain's tensors that are not known to be the original's, bit for bit.
	inexact map[string]bool
	// carried has what may have touched each tensor that the original lacks, which its readers inherit.
	carried    map[string]influence
	simplified bool // the runtime has changed the original or a segment, and so its rounding

	// Names of tensors to warn of.
	nonFinite, drifted, flipped, random []string
}

// Run verifies a chain. A segment that goes wrong gives a *chain.SegmentError. The report is never nil.
func Run(ctx context.Context, runtime *ort.Runtime, c *chain.Chain, options Options) (*Report, error) {
	v := &verifier{
		Options: options, chain: c, runtime: runtime, report: &Report{},
		inexact: map[string]bool{}, carried: map[string]influence{},
		progress: chain.Progress{Total: chain.TotalWork(c.Segments), Report: options.Progress},
	}
	err := v.run(ctx)
	v.original.Close()
	v.sumUpWarnings()
	return v.report, err
}

func (v *verifier) run(ctx context.Context) error {
	if err := v.compareFiles(ctx); err != nil {
		return err
	}
	if err := v.prepare(ctx); err != nil {
		return err
	}
	v.progress.Add(0)
	for i := range v.chain.Segments {
		if err := v.checkSegment(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// compareFiles comes first, since it takes seconds where running may take hours.
func (v *verifier) compareFiles(ctx context.Context) error {
	var err error
	v.original, err = original.Open(ctx, v.chain.Folder, original.Options{Path: v.Model, Passes: v.Passes, Option: "VerifyOptions"})
	if err != nil && v.ChainOnly && v.Model == "" && ctx.Err() == nil {
		v.warn("the nodes and weights were not compared: %v", err)
		return nil
	}
	if err != nil {
		return err
	}
	v.report.ComparedWeights = true
	for i := range v.chain.Segments {
		s := &v.chain.Segments[i]
		difference, err := v.original.Difference(ctx, s)
		if err != nil {
			return err
		}
		if difference != "" {
			return goesWrong(s, difference, "if it or the original has changed, "+chain.SplitAgain)
		}
	}
	return nil
}

func goesWrong(s *partition.Segment, fault, remedy string) error {
	return &chain.SegmentError{Segment: s.Name, Err: fmt.Errorf("it is the first that goes wrong: %s; %s", fault, remedy)}
}

// isRewritten reports whether the model went through passes, which may change its rounding.
func (v *verifier) isRewritten() bool {
	return len(v.chain.Passes) > 0
}

func (v *verifier) warn(format string, args ...any) {
	v.report.Warnings = append(v.report.Warnings, fmt.Sprintf(format, args...))
}

func (v *verifier) sumUpWarnings() {
	if v.simplified {
		v.warn("ONNX Runtime loads this model only with its basic optimisations, so they were on")
	}
	if len(v.nonFinite) > 0 {
		v.warn("there is NaN or infinity in %s, where an error could hide; try real data as the inputs", text.List(v.nonFinite, 3))
	}
	if len(v.drifted) > 0 {
		v.warn("rounding in earlier segments grows beyond the tolerance in %s; on the original's own tensors, "+
			"the segments that make them are within it", text.List(v.drifted, 3))
	}
	if len(v.flipped) > 0 {
		v.warn("a few elements of %s are beyond the tolerance, as when a sum in another order tips a quantiser or a comparison",
			text.List(v.flipped, 3))
	}
	if len(v.random) > 0 {
		v.warn("%s could not be compared, since random numbers go into the values; later segments ran on the original's",
			text.List(v.random, 3))
	}
}

// prepare completes the inputs and runs the original on them.
func (v *verifier) prepare(ctx context.Context) error {
	uses, err := findUses(v.chain)
	if err != nil {
		return err
	}
	if v.ChainOnly {
		return v.fillInputs(uses, false)
	}
	reference, err := v.loadReference(ctx)
	if err != nil {
		return err
	}
	defer reference.close()
	v.simplified = reference.session.Simplified
	// A logarithm or root of a negative input gives NaN, which proves nothing.
	for _, positive := range []bool{false, true} {
		if err := v.fillInputs(uses, positive); err != nil {
			return err
		}
		v.want, err = reference.run(ctx, v.got)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(v.chain.Inputs, v.isGeneratedFloat) || !hasNaN(v.want) {
			break
		}
	}
	v.report.RanOriginal = true
	return nil
}

func (v *verifier) isGeneratedFloat(t partition.Tensor) bool {
	return v.Inputs[t.Name] == nil && chain.Type(t).IsFloat()
}

func (v *verifier) fillInputs(uses *inputUses, positive bool) error {
	v.got = chain.Values{}
	for _, t := range v.chain.Inputs {
		if given := v.Inputs[t.Name]; given != nil {
			v.got[t.Name] = given
			continue
		}
		generated, err := uses.generate(t, v.Seed, positive)
		if err != nil {
			return err
		}
		v.got[t.Name] = generated
	}
	return nil
}
