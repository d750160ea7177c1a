// Package verify checks that the segments of a folder compute what the original model does.
package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// Options say what to verify against.
type Options struct {
	Model     string       // the original; empty for the one that the plan names
	Inputs    chain.Values // those that are missing are generated
	Seed      uint64
	ChainOnly bool  // do not run the original
	Memory    int64 // what the original may take; 0 for what is available
	// Progress is told how far the segments have come, and Notice of a long wait before them. Both may be nil.
	Progress func(done, total int64)
	Notice   func(message string)
}

// Report is what a verification found, up to and including the first segment that goes wrong.
type Report struct {
	Runtime         string   `json:"onnxruntime"`
	RanOriginal     bool     `json:"ran_original"`
	ComparedWeights bool     `json:"compared_weights"`
	Tensors         []Result `json:"tensors"`
	Warnings        []string `json:"warnings"`
}

// Result is one output of a segment.
type Result struct {
	Segment     string  `json:"segment"`
	Name        string  `json:"name"`
	DType       string  `json:"dtype"`
	Shape       []int64 `json:"shape"`
	ModelOutput bool    `json:"model_output"`
	*Comparison         // nil if the original's tensor is not at hand
}

type verifier struct {
	Options
	loaded   *chain.Chain
	runtime  *ort.Runtime
	original *chain.Model // nil if the chain runs alone and there is no original to read
	weights  *weights     // the original's
	report   *Report
	meter    chain.Meter

	got, want  chain.Values // the chain's tensors and the original's, until their last readers
	inexact    map[string]bool
	simplified bool // the runtime has changed the original or a segment, and so its rounding
	// Names of tensors to warn of.
	nonFinite, drifted, uncompared []string
}

// Run verifies chain. A segment that goes wrong gives a *chain.SegmentError. The report is never nil.
func Run(ctx context.Context, runtime *ort.Runtime, loaded *chain.Chain, options Options) (*Report, error) {
	v := &verifier{
		Options: options, loaded: loaded, runtime: runtime, inexact: map[string]bool{},
		report: &Report{Runtime: runtime.Version, Tensors: []Result{}, Warnings: []string{}},
		meter:  chain.Meter{Total: chain.TotalWork(loaded.Segments), Report: options.Progress},
	}
	if v.Model == "" {
		v.Model = loaded.Path(loaded.Model)
	}
	var err error
	switch v.original, err = openOriginal(v.Model, loaded); {
	case err == nil:
		defer v.original.Close()
		v.weights, v.report.ComparedWeights = weightsOf(v.original), true
	case v.ChainOnly && options.Model == "":
		v.warn("the weights were not compared: %v", err)
	default:
		return v.report, err
	}
	if err = v.prepare(ctx); err == nil {
		v.meter.Add(0)
	}
	for i := 0; err == nil && i < len(loaded.Segments); i++ {
		err = v.checkSegment(ctx, i)
	}
	v.sumUpWarnings()
	return v.report, err
}

func (v *verifier) warn(format string, args ...any) {
	v.report.Warnings = append(v.report.Warnings, fmt.Sprintf(format, args...))
}

func (v *verifier) sumUpWarnings() {
	if v.simplified {
		v.warn("ONNX Runtime loads this model only with its basic optimisations, so they were on")
	}
	if len(v.nonFinite) > 0 {
		v.warn("there is NaN or infinity in %s, where an error could hide; try real data with --input", text.List(v.nonFinite, 3))
	}
	if len(v.drifted) > 0 {
		v.warn("rounding in earlier segments grows beyond the tolerance in %s; on the original's own tensors, "+
			"the segments that make them are within it", text.List(v.drifted, 3))
	}
	if len(v.uncompared) > 0 {
		v.warn("the original has no tensor %s to compare with", text.List(v.uncompared, 3))
	}
}

// prepare completes the inputs and runs the original on them.
func (v *verifier) prepare(ctx context.Context) error {
	indices, err := v.findLookups()
	if err != nil {
		return err
	}
	if v.ChainOnly {
		return v.fillInputs(indices, false)
	}
	if err := v.checkMemory(); err != nil {
		return err
	}
	session, release, err := v.loadOriginal(ctx)
	if err != nil {
		return err
	}
	defer release()
	v.simplified = session.Simplified
	// A logarithm or root of a negative input gives NaN, which proves nothing.
	for _, positive := range []bool{false, true} {
		if err := v.fillInputs(indices, positive); err != nil {
			return err
		}
		if err := v.runOriginal(ctx, session); err != nil {
			return err
		}
		if !slices.ContainsFunc(v.loaded.Inputs, v.isGeneratedFloat) || !hasNaN(v.want) {
			break
		}
	}
	v.report.RanOriginal = true
	return nil
}

func (v *verifier) isGeneratedFloat(t partition.Tensor) bool {
	return v.Inputs[t.Name] == nil && chain.Type(t).IsFloat()
}

func (v *verifier) findLookups() (*lookups, error) {
	indices := newLookups(v.loaded.Inputs)
	for i := 0; len(indices.holds) > 0 && i < len(v.loaded.Segments); i++ {
		m, err := chain.OpenModel(v.loaded.Path(v.loaded.Segments[i].File))
		if err != nil {
			return nil, err
		}
		indices.follow(m.Graph)
		m.Close()
	}
	return indices, nil
}

func (v *verifier) fillInputs(indices *lookups, positive bool) (err error) {
	v.got = chain.Values{}
	for _, t := range v.loaded.Inputs {
		if v.got[t.Name] = v.Inputs[t.Name]; v.got[t.Name] == nil {
			if v.got[t.Name], err = indices.generate(t, v.Seed, positive); err != nil {
				return err
			}
		}
	}
	return nil
}
