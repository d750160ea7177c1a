package verify

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
)

const (
	// HarmedBelow is the cosine under which rounding counts as harmful.
	HarmedBelow = 0.98
	// WideBits is the next width that chips offer.
	WideBits = 16
)

// RoundCuts rounds each float tensor at a cut, one at a time, to a number of bits over its range, and follows the
// change to the outputs.
func RoundCuts(ctx context.Context, runtime *ort.Runtime, c *chain.Chain, samples Samples, bits int, progress func(done, total int64)) ([]*Cut, error) {
	r := &rounder{runtime: runtime, chain: c, samples: samples}
	cuts, work := r.listCuts()
	if len(cuts) == 0 {
		return nil, nil
	}
	r.progress = chain.Progress{Total: work * samples.Count, Report: progress}
	r.progress.Add(0)
	if err := r.sweep(ctx, nil, 0); err != nil {
		return nil, err
	}
	for _, cut := range cuts {
		if cut.Min > cut.Max { // it has no finite element
			cut.Min, cut.Max = 0, 0
		}
	}
	if err := r.sweep(ctx, cuts, bits); err != nil {
		return nil, err
	}
	if bits >= WideBits {
		return cuts, nil
	}
	var harmed []*Cut
	for _, cut := range cuts {
		if cut.Cosine < HarmedBelow {
			wide := *cut
			wide.Cosine = 1
			cut.WideCosine = &wide.Cosine
			harmed = append(harmed, &wide)
		}
	}
	if len(harmed) == 0 {
		return cuts, nil
	}
	r.progress.Report = nil
	return cuts, r.sweep(ctx, harmed, WideBits)
}

type rounder struct {
	runtime  *ort.Runtime
	chain    *chain.Chain
	samples  Samples
	cuts     map[string]*Cut
	progress chain.Progress
}

// listCuts also returns the work of one sample: two plain runs of the chain, and the rest of it for each cut.
func (r *rounder) listCuts() (cuts []*Cut, work int64) {
	r.cuts = map[string]*Cut{}
	segments := r.chain.Segments
	work = 2 * chain.TotalWork(segments)
	for i, s := range segments {
		for _, t := range s.Outputs {
			if chain.Type(t).IsFloat() && r.chain.ReadAfter(t.Name, i) && chain.Bytes(t) > 0 {
				cut := &Cut{Tensor: t.Name, Segment: s.Name, Min: math.Inf(1), Max: math.Inf(-1), Cosine: 1}
				r.cuts[t.Name] = cut
				cuts = append(cuts, cut)
				work += chain.TotalWork(segments[i+1:])
			}
		}
	}
	return cuts, work
}

// sweep takes all samples through the chain. It lowers the Cosine of the given cuts or, with none, finds every range.
func (r *rounder) sweep(ctx context.Context, cuts []*Cut, bits int) error {
	return sweep(r.chain, r.samples, len(cuts), func(i int, batch []trial) error { return r.advance(ctx, i, batch, cuts, bits) })
}

// advance takes some samples through segment number i. Each cut is a variant, under its tensor's name.
func (r *rounder) advance(ctx context.Context, i int, trials []trial, cuts []*Cut, bits int) error {
	s := &r.chain.Segments[i]
	segment, err := r.chain.Load(ctx, r.runtime, i, ort.Options{Arena: true})
	if err != nil {
		return err
	}
	defer segment.Close()
	for _, t := range trials {
		if err := segment.Run(ctx, t.plain, t.plain, func() { r.progress.Add(chain.Work(s)) }); err != nil {
			return err
		}
		for _, cut := range cuts {
			if cut.Segment == s.Name {
				t.changed[cut.Tensor] = r.startRounding(cut, t.plain[cut.Tensor], bits)
			} else if err := r.runRounded(ctx, i, segment, cut, t); err != nil {
				return err
			}
		}
		for _, output := range s.Outputs {
			if cut := r.cuts[output.Name]; cut != nil && cuts == nil {
				cut.widen(t.plain[output.Name])
			}
		}
	}
	return nil
}

// startRounding gives the tensors that differ at first: the rounded one, unless it lies on the levels, as a mask does.
func (r *rounder) startRounding(cut *Cut, plain *tensor.Tensor, bits int) chain.Values {
	rounded := cut.round(plain, bits)
	if bytes.Equal(rounded.Data, plain.Data) {
		return chain.Values{}
	}
	if r.chain.IsOutput(cut.Tensor) {
		cut.Cosine = min(cut.Cosine, cosineOf(rounded, plain))
	}
	return chain.Values{cut.Tensor: rounded}
}

// runRounded adds a segment's outputs to a cut's variant, if the rounding has reached its inputs.
func (r *rounder) runRounded(ctx context.Context, i int, segment *chain.Loaded, cut *Cut, t trial) error {
	s := &r.chain.Segments[i]
	changed, isPast := t.changed[cut.Tensor]
	if !isPast {
		return nil
	}
	defer r.progress.Add(chain.TotalWork(r.chain.Segments[i : i+1]))
	if !slices.ContainsFunc(chain.Names(s.Inputs), func(name string) bool { return changed[name] != nil }) {
		return nil
	}
	if err := segment.Run(ctx, t.inputs(cut.Tensor), changed, func() {}); err != nil {
		return err
	}
	for _, name := range chain.Names(s.Outputs) {
		if r.chain.IsOutput(name) {
			cut.Cosine = min(cut.Cosine, cosineOf(changed[name], t.plain[name]))
		}
	}
	return nil
}
