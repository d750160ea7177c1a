package verify

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// DefaultMinCosine is what an output of a converted chain must keep, unless the user says otherwise.
const DefaultMinCosine = 0.99

// Converted holds a variant of a chain, such as the one that a vendor's tool made, against the float chain.
type Converted struct {
	Chain   *chain.Chain
	Runtime *ort.Runtime
	// Load gives the variant of segment number i. It is not asked for the host's, and only one is loaded at a time.
	Load      func(ctx context.Context, i int) (*chain.Loaded, error)
	Only      string // if set, the name of the one segment whose variant is run
	Samples   chain.Samples
	MinCosine float64
	Progress  func(done, total int64) // may be nil

	// Worst is, after Judge, the distance of the worst output.
	Worst Distance

	drifts   []*Drift
	progress chain.Progress
}

// Drift is how far one output of a segment is from the float chain's, at the worst sample.
type Drift struct {
	Segment *partition.Segment
	Tensor  string
	Chained Distance // in the converted chain
	Own     Distance // of that segment alone, on the float chain's inputs
	HasNaN  bool     // in the float chain, which leaves nothing to compare with
}

// theVariant is the number of the only variant in a trial.
const theVariant = 0

// Judge returns the drift of each float tensor at a cut and of each output. If an output does not keep MinCosine, it
// also returns a *chain.SegmentError for the segment that is most to blame.
func (c *Converted) Judge(ctx context.Context) ([]*Drift, error) {
	const runsOfASegment = 2 // float and converted; the run in the converted chain is often spared
	c.drifts = nil
	c.progress = chain.Progress{Total: runsOfASegment * chain.TotalWork(c.Chain.Segments) * c.Samples.Count, Report: c.Progress}
	c.progress.Add(0)
	err := c.Chain.Sweep(c.Samples, 1, func(i int, batch []chain.Trial) error { return c.advance(ctx, i, batch) })
	// A segment that fails only in the chain has met the wrong values of an earlier one.
	metWrongValues := errors.Is(err, errOnlyInChain) && ctx.Err() == nil
	if err != nil && !metWrongValues {
		return c.drifts, err
	}
	c.Worst = same
	for _, d := range slices.Backward(c.drifts) { // so that the first to fail is told of
		if !metWrongValues && !c.Chain.IsOutput(d.Tensor) {
			continue
		}
		c.Worst = c.Worst.worse(d.Chained)
		if !d.Chained.Keeps(c.MinCosine) {
			err = c.blame(d)
		}
	}
	return c.drifts, err
}

// ErrDrift is matched by the error for a chain that runs, but does not keep the cosine.
var ErrDrift = errors.New("the cosine is not kept")

func (c *Converted) staysFloat(s *partition.Segment) bool {
	return s.Host || c.Only != "" && c.Only != s.Name
}

var errOnlyInChain = errors.New("it does run on the float chain's inputs")

// advance takes a batch through segment number i, first in float and then converted. A host's segment is loaded again
// for that, and so draws the same random numbers.
func (c *Converted) advance(ctx context.Context, i int, batch []chain.Trial) error {
	s := &c.Chain.Segments[i]
	loadFloat := func(ctx context.Context, i int) (*chain.Loaded, error) {
		return c.Chain.Load(ctx, c.Runtime, i, ort.Options{Arena: true})
	}
	load := c.Load
	if c.staysFloat(s) {
		load = loadFloat
	}
	segment, err := loadFloat(ctx, i)
	if err != nil {
		return err
	}
	err = runBatch(segment, batch, func(t chain.Trial) error { return segment.Run(ctx, t.Plain, t.Plain, c.progress.Counter(s)) })
	if err != nil {
		return err
	}
	segment, err = load(ctx, i)
	if err != nil {
		return err
	}
	return runBatch(segment, batch, func(t chain.Trial) error { return c.runVariant(ctx, s, segment, t) })
}

// runBatch closes the segment after it.
func runBatch(segment *chain.Loaded, batch []chain.Trial, run func(chain.Trial) error) error {
	defer segment.Close()
	for _, t := range batch {
		if err := run(t); err != nil {
			return err
		}
	}
	return nil
}

func (c *Converted) runVariant(ctx context.Context, s *partition.Segment, segment *chain.Loaded, t chain.Trial) (err error) {
	alone := t.Plain
	if c.staysFloat(s) {
		c.progress.Add(chain.Work(s) * int64(chain.Runs(s)))
	} else {
		alone = chain.Values{}
		if err := segment.Run(ctx, t.Plain, alone, c.progress.Counter(s)); err != nil {
			return err
		}
	}
	chained := alone
	if s.Host || t.Reaches(theVariant, segment) {
		chained, err = t.Run(ctx, theVariant, segment)
		if err != nil {
			return fmt.Errorf("%w (%w)", err, errOnlyInChain)
		}
	}
	t.Note(theVariant, chained)
	for _, name := range chain.Names(s.Outputs) {
		want := t.Plain[name]
		if c.Chain.IsOutput(name) && want.Len() > 0 && want.Count(math.IsNaN) == want.Len() {
			return allNaN(s, name)
		}
		d := c.driftOf(s, name)
		d.HasNaN = d.HasNaN || hasNaN(want)
		d.Own = d.Own.worse(Measure(alone[name], want))
		d.Chained = d.Chained.worse(Measure(chained[name], want))
	}
	return nil
}

func (c *Converted) driftOf(s *partition.Segment, name string) *Drift {
	at := slices.IndexFunc(c.drifts, func(d *Drift) bool { return d.Tensor == name })
	if at < 0 {
		at = len(c.drifts)
		c.drifts = append(c.drifts, &Drift{Segment: s, Tensor: name, Chained: same, Own: same})
	}
	return c.drifts[at]
}

// blame finds, among the tensors that lead to one that failed, the first with the largest error of its own.
func (c *Converted) blame(failed *Drift) error {
	culprit := failed
	leadsThere := map[string]bool{failed.Tensor: true}
	for _, d := range slices.Backward(c.drifts) {
		if !leadsThere[d.Tensor] {
			continue
		}
		for _, input := range d.Segment.Inputs {
			leadsThere[input.Name] = true
		}
		if d.Own.Error >= culprit.Own.Error {
			culprit = d
		}
	}
	fault := fmt.Sprintf("has a cosine of %.4g, where %g is asked for", failed.Chained.Cosine, c.MinCosine)
	if failed.Chained.Cosine >= c.MinCosine {
		fault = fmt.Sprintf("is too long or too short by %.2g of its length", failed.Chained.Stretch)
	}
	cause := text.Messagef("it is most to blame that %s %s. On the float chain's inputs, its own %s has a cosine of %.4g; %s",
		text.Quote(failed.Tensor), fault, text.Quote(culprit.Tensor), culprit.Own.Cosine, c.remedy(failed, culprit))
	return &chain.SegmentError{Segment: culprit.Segment.Name, Err: cause.Matching(ErrDrift)}
}

func (c *Converted) remedy(failed, culprit *Drift) *text.Message {
	switch {
	case failed.Chained.WholeCosine >= c.MinCosine && failed.Chained.Cosine < c.MinCosine && !c.Chain.Options.HostTail:
		return text.Messagef("channels of a small range are lost beside large ones, as a detector's scores are beside its boxes, "+
			"so split again with %s", option.HostTail)
	case dtype.InIntegers(culprit.Segment.Precision):
		return text.Messagef("it is built in %s, so give it more bits, or convert with %s auto", text.Safe(culprit.Segment.Precision), option.Precision)
	case culprit.Own.Keeps(c.MinCosine):
		return text.Messagef("small errors add up, so give it more bits, or keep some of its nodes on the host with %s", option.HostNodes)
	case computesInFloat16(c.Chain.Target):
		return text.Messagef("a plain verify on the same input names any values that float16 cannot hold; %s", float16Remedy(c.Chain))
	}
	return text.Messagef("if converting it again does not help, the tool is at fault: shorter segments show where, and %s keeps those nodes from it",
		option.HostNodes)
}

// SamplesOf reads inputs as one sample or a stack of them, and fills in the inputs that they lack, as Run does.
func SamplesOf(c *chain.Chain, inputs *chain.Inputs, seed uint64) (samples chain.Samples, err error) {
	samples = chain.Samples{Count: 1, Read: func(sample int64) (chain.Values, error) {
		given, err := inputs.Sample(sample)
		if err != nil {
			return nil, err
		}
		return completeInputs(c, given, seed, false)
	}}
	if len(inputs.Arrays) > 0 {
		samples.Count, err = inputs.CountSamples()
	}
	return samples, err
}
