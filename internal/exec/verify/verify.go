// Package verify checks that the segments of a folder compute what the original model does.
//
// It does so in two ways. The segments' nodes and weights are compared with those of the model that was cut, which is
// the original after the plan's passes. Then the original, with no pass applied, runs a piece at a time alongside the
// segments. Each segment gets the original's own tensors and is held to the original's results, so that a fault in a
// pass shows too, and no rounding is carried from one segment to the next.
package verify

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/original"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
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
	MaxMemory int64 // what a piece of the original may take; 0 for what is available
	// Progress is told how far the segments have come, and Notice of a long wait before them. Both may be nil.
	Progress func(done, total int64)
	Notice   func(message string)
}

// Report is what a verification found, up to and including the first segment that goes wrong.
type Report struct {
	RanOriginal     bool
	ComparedWeights bool // and nodes
	// Outdated names the segments that the plan's passes no longer give, and that only their outputs can vouch for.
	Outdated []string
	Tensors  []Result
	// Overflows is nil unless the target computes in float16.
	Overflows []Overflow
	Warnings  []*text.Message
}

// Result is one output of a segment.
type Result struct {
	Segment     string
	Name        string
	DType       string
	Shape       []int64
	ModelOutput bool
	Random      bool   // random numbers go into it, so it was not compared
	Unchecked   string // why an error could hide in it, as a clause; empty if none could
	*Comparison        // nil if it was not compared
}

type verifier struct {
	Options
	chain    *chain.Chain
	runtime  *ort.Runtime
	original *original.Original // nil if the chain runs alone and there is no original to read
	report   *Report

	reference  *reference // nil if the chain runs alone
	influences map[string]influence
	simplified bool            // the runtime has changed a segment, and so its rounding
	nonFinite  []string        // the tensors to warn of
	fillers    map[string]bool // the tensors that are huge only because they mask
}

// Run verifies a chain. A segment that goes wrong gives a *chain.SegmentError. The report is never nil.
func Run(ctx context.Context, runtime *ort.Runtime, c *chain.Chain, options Options) (*Report, error) {
	v := &verifier{Options: options, chain: c, runtime: runtime, report: &Report{}}
	err := v.run(ctx)
	v.original.Close()
	v.sumUpWarnings()
	return v.report, err
}

// errNaN asks for other generated inputs.
var errNaN = errors.New("the original gives NaN")

func (v *verifier) run(ctx context.Context) error {
	if err := v.compareFiles(ctx); err != nil {
		return err
	}
	if err := v.prepareReference(); err != nil {
		return err
	}
	err := v.runChain(ctx, false)
	if errors.Is(err, errNaN) { // as a logarithm or a root of a negative input does
		return v.runChain(ctx, true)
	}
	return err
}

// runChain runs and judges every segment. With positive, the floats that it generates are.
func (v *verifier) runChain(ctx context.Context, positive bool) error {
	values, err := completeInputs(v.chain, v.Inputs, v.Seed, positive)
	if err != nil {
		return err
	}
	v.report.Tensors = nil
	v.nonFinite = nil
	if computesInFloat16(v.chain.Target) {
		v.report.Overflows = []Overflow{}
		v.fillers = map[string]bool{}
	}
	if v.reference != nil {
		v.reference.held = maps.Clone(values)
	}
	mayRetry := !positive && slices.ContainsFunc(v.chain.Inputs, v.isGeneratedFloat)
	progress := chain.Progress{Total: chain.TotalWork(v.chain.Segments), Report: v.Progress}
	if !positive { // a second start from nothing would be taken for the next phase
		progress.Add(0)
	}
	for i := range v.chain.Segments {
		s := &v.chain.Segments[i]
		want, err := v.reference.advance(ctx, i)
		if err != nil {
			return err
		}
		if mayRetry && hasNaN(want) {
			return errNaN
		}
		got, err := v.runSegment(ctx, i, values, func() { progress.Add(chain.Work(s)) })
		if err != nil {
			return err
		}
		if err := v.judgeSegment(s, got, want); err != nil {
			return err
		}
		if v.report.Overflows != nil && !s.Host {
			if err := v.findOverflows(ctx, s, values); err != nil {
				v.warn("%s could not be searched for values that float16 cannot hold: %v", s.Name, err)
			}
		}
		maps.Copy(values, got)
		maps.Copy(values, want)
		maps.DeleteFunc(values, func(name string, _ *tensor.Tensor) bool { return !v.chain.ReadAfter(name, i) })
	}
	return ctx.Err()
}

// runSegment returns the outputs of segment number i.
func (v *verifier) runSegment(ctx context.Context, i int, inputs chain.Values, ran func()) (chain.Values, error) {
	segment, err := v.chain.Load(ctx, v.runtime, i, ort.Options{Arena: v.chain.Segments[i].Runs > 1})
	if err != nil {
		return nil, err
	}
	defer segment.Close()
	v.simplified = v.simplified || segment.Simplified
	outputs := chain.Values{}
	return outputs, segment.Run(ctx, inputs, outputs, ran)
}

// compareFiles comes first, since it takes seconds where running may take hours.
func (v *verifier) compareFiles(ctx context.Context) error {
	var err error
	v.original, err = original.Open(ctx, v.chain.Folder, original.Options{Path: v.Model, Passes: v.Passes, PathOption: option.VerifyModel})
	if err != nil && v.ChainOnly && v.Model == "" && ctx.Err() == nil {
		v.warn("the nodes and weights were not compared: %v", err)
		return nil
	}
	if err != nil {
		return err
	}
	mismatch, err := v.original.Compare(ctx)
	if err != nil {
		return err
	}
	if mismatch != nil {
		return goesWrong(mismatch.Segment, mismatch.Difference, text.Messagef("if it or the original has changed, %s", chain.SplitAgain))
	}
	v.report.Outdated = v.original.Outdated
	v.report.ComparedWeights = len(v.report.Outdated) == 0
	return nil
}

func goesWrong(s *partition.Segment, fault string, remedy *text.Message) error {
	return &chain.SegmentError{Segment: s.Name, Err: text.Messagef("it is the first that goes wrong: %s; %s", fault, remedy)}
}

func (v *verifier) warn(format string, args ...any) {
	v.report.Warnings = append(v.report.Warnings, text.Messagef(format, args...))
}

func (v *verifier) isSimplified() bool {
	return v.simplified || v.reference != nil && v.reference.simplified
}

func (v *verifier) sumUpWarnings() {
	v.warnOfOverflows()
	if len(v.report.Outdated) > 0 {
		v.warn("the plan's passes no longer give the nodes and weights of %s, as when a pass has changed since the split; "+
			"to have those compared too, %s", text.List(v.report.Outdated, 3), chain.SplitAgain)
	}
	if v.isSimplified() {
		v.warn("ONNX Runtime loads this model only with its basic optimisations, so they were on")
	}
	if len(v.nonFinite) > 0 {
		v.warn("there is NaN or infinity in %s, where an error could hide; try real data as the inputs", text.List(v.nonFinite, 3))
	}
	var random []string
	for _, result := range v.report.Tensors {
		if result.Random {
			random = append(random, result.Name)
		}
	}
	if len(random) > 0 {
		v.warn("%s could not be compared, since random numbers go into the values; later segments ran on the original's",
			text.List(random, 3))
	}
}

// prepareReference divides the original for running, unless the chain runs alone.
func (v *verifier) prepareReference() error {
	if v.ChainOnly {
		return nil
	}
	m := model.Of(v.original.Plain)
	v.reference = newReference(m, v.runtime, v.chain, v.MaxMemory)
	v.influences = traceInfluences(v.reference, v.chain)
	if err := v.checkMemory(); err != nil {
		return err
	}
	v.report.RanOriginal = true
	return nil
}

func (v *verifier) isGeneratedFloat(t partition.Tensor) bool {
	return v.Inputs[t.Name] == nil && chain.Type(t).IsFloat()
}

// completeInputs returns the inputs that were given, and generates the others.
func completeInputs(c *chain.Chain, given chain.Values, seed uint64, positive bool) (chain.Values, error) {
	uses, err := findUses(c)
	if err != nil {
		return nil, err
	}
	values := chain.Values{}
	for _, t := range c.Inputs {
		values[t.Name] = given[t.Name]
		if values[t.Name] == nil {
			values[t.Name], err = uses.generate(t, seed, positive)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func hasNaN(values chain.Values) bool {
	for _, t := range values {
		if t.Count(math.IsNaN) > 0 {
			return true
		}
	}
	return false
}
