// Package verify checks that the segments of a folder compute what the original model does.
//
// It does so in two ways. The segments' nodes and weights are compared with those of the model that was cut, which is
// the original after the plan's passes. Then the original, with no pass applied, runs a piece at a time alongside the
// segments. Each segment gets the original's own tensors and is held to the original's results, so that a fault in a
// pass shows too, and no rounding is carried from one segment to the next. Where the chain's own tensors differ, it
// runs on those as well, since a later segment may bring to light an error that looked like rounding.
package verify

import (
	"cmp"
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
	"github.com/onnxcut/onnxcut/internal/lists"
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
	progress chain.Progress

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
	if !v.ChainOnly {
		v.reference = newReference(model.Of(v.original.Plain), v.runtime, v.chain, v.MaxMemory)
		v.influences = traceInfluences(v.reference, v.chain)
		if err := v.checkMemory(); err != nil {
			return err
		}
		v.report.RanOriginal = true
	}
	err := v.runChain(ctx, false)
	if errors.Is(err, errNaN) { // as a logarithm or a root of a negative input does
		return v.runChain(ctx, true)
	}
	return err
}

// runChain runs and judges every segment. With positive, the floats that it generates are.
func (v *verifier) runChain(ctx context.Context, positive bool) error {
	v.report.Tensors = nil
	v.nonFinite = nil
	if computesInFloat16(v.chain.Target) {
		v.report.Overflows = []Overflow{}
		v.fillers = map[string]bool{}
	}
	mayRetry := !positive && slices.ContainsFunc(v.chain.Inputs, v.isGeneratedFloat)
	v.progress = chain.Progress{Total: chain.TotalWork(v.chain.Segments), Report: v.Progress}
	if !positive { // a second start from nothing would be taken for the next phase
		v.progress.Add(0)
	}
	read := func(int64) (chain.Values, error) { return completeInputs(v.chain, v.Inputs, v.Seed, positive) }
	err := v.chain.Sweep(chain.Samples{Count: 1, Read: read}, 1, func(i int, batch []chain.Trial) error {
		want, err := v.reference.advance(ctx, i, batch[0].Plain)
		if err != nil {
			return err
		}
		if mayRetry && slices.ContainsFunc(slices.Collect(maps.Values(want)), hasNaN) {
			return errNaN
		}
		return v.checkSegment(ctx, i, batch[0], want)
	})
	return cmp.Or(err, ctx.Err())
}

// checkSegment judges segment number i. The trial's plain tensors are the original's, and its variant is the chain
// left to itself.
func (v *verifier) checkSegment(ctx context.Context, i int, t chain.Trial, want chain.Values) error {
	s := &v.chain.Segments[i]
	got, chained, err := v.runSegment(ctx, i, t)
	if err != nil {
		return err
	}
	if err := v.judgeSegment(s, got, chained, want); err != nil {
		return err
	}
	if v.report.Overflows != nil && !s.Host {
		if err := v.findOverflows(ctx, s, t.Plain); err != nil {
			v.warn("%s could not be searched for values that float16 cannot hold: %v", s.Name, err)
		}
	}
	maps.Copy(t.Plain, got)
	maps.Copy(t.Plain, want)
	maps.DeleteFunc(chained, func(name string, _ *tensor.Tensor) bool { return v.influences[name].random })
	t.Note(theVariant, chained)
	return nil
}

// runSegment returns the outputs of segment number i on the original's tensors, and on the chain's own.
func (v *verifier) runSegment(ctx context.Context, i int, t chain.Trial) (got, chained chain.Values, err error) {
	s := &v.chain.Segments[i]
	segment, err := v.chain.Load(ctx, v.runtime, i, ort.Options{Arena: s.Runs > 1})
	if err != nil {
		return nil, nil, err
	}
	defer segment.Close()
	v.simplified = v.simplified || segment.Simplified
	got = chain.Values{}
	err = segment.Run(ctx, t.Plain, got, v.progress.Counter(s))
	if err != nil || !t.Reaches(theVariant, segment) {
		return got, got, err
	}
	chained, err = t.Run(ctx, theVariant, segment)
	return got, chained, err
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
	isRandom := func(r Result) bool { return r.Random }
	random := lists.Map(lists.Filter(v.report.Tensors, isRandom), func(r Result) string { return r.Name })
	if len(random) > 0 {
		v.warn("%s could not be compared, since random numbers go into the values; later segments ran on the original's",
			text.List(random, 3))
	}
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

func hasNaN(t *tensor.Tensor) bool { return t.Count(math.IsNaN) > 0 }
