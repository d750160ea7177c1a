package verify

import (
	"bytes"
	"context"
	"maps"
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
	// batchBytes bounds the tensors that are held so that one loading of a segment serves several samples.
	batchBytes = 1 << 30
)

// RoundCuts rounds each float tensor at a cut, one at a time, to a number of bits over its range, and follows the
// change to the outputs. samples is how many the inputs hold.
func RoundCuts(
	ctx context.Context, runtime *ort.Runtime, c *chain.Chain, inputs *chain.Inputs, samples int64, bits int, progress func(done, total int64),
) ([]*Cut, error) {
	r := &rounder{runtime: runtime, chain: c, inputs: inputs, samples: samples}
	cuts, work := r.listCuts()
	if len(cuts) == 0 {
		return nil, nil
	}
	r.progress = chain.Progress{Total: work * samples, Report: progress}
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
	inputs   *chain.Inputs
	samples  int64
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

// trial is one sample on its way through the chain.
type trial struct {
	plain chain.Values
	// rounded has, for each cut that the sample has passed, the tensors that differ because of its rounding.
	rounded map[*Cut]chain.Values
}

// sweep takes all samples through the chain. It lowers the Cosine of the given cuts or, with none, finds every range.
func (r *rounder) sweep(ctx context.Context, cuts []*Cut, bits int) error {
	batch := max(1, batchBytes/(r.liveBytes()*int64(len(cuts)+1)))
	for first := int64(0); first < r.samples; first += batch {
		var trials []trial
		for sample := first; sample < min(first+batch, r.samples); sample++ {
			values, err := r.inputs.Sample(sample)
			if err != nil {
				return err
			}
			trials = append(trials, trial{plain: values, rounded: map[*Cut]chain.Values{}})
		}
		for i := range r.chain.Segments {
			if err := r.advance(ctx, i, trials, cuts, bits); err != nil {
				return err
			}
		}
	}
	return nil
}

// liveBytes is the most that one sample holds between two segments.
func (r *rounder) liveBytes() int64 {
	live := map[string]int64{}
	for _, t := range r.chain.Inputs {
		live[t.Name] = chain.Bytes(t)
	}
	most := int64(1)
	for i := range r.chain.Segments {
		s := &r.chain.Segments[i]
		for _, t := range s.Outputs {
			live[t.Name] = chain.Bytes(chain.Whole(s, t))
		}
		maps.DeleteFunc(live, func(name string, _ int64) bool { return !r.chain.ReadAfter(name, i) })
		var total int64
		for _, size := range live {
			total += size
		}
		most = max(most, total)
	}
	return most
}

// advance takes some samples through segment number i.
func (r *rounder) advance(ctx context.Context, i int, trials []trial, cuts []*Cut, bits int) error {
	s := &r.chain.Segments[i]
	segment, err := r.chain.Load(ctx, r.runtime, i, ort.Options{Arena: true})
	if err != nil {
		return err
	}
	defer segment.Close()
	spent := func(name string, _ *tensor.Tensor) bool { return !r.chain.ReadAfter(name, i) }
	for _, t := range trials {
		if err := segment.Run(ctx, t.plain, t.plain, func() { r.progress.Add(chain.Work(s)) }); err != nil {
			return err
		}
		for cut, changed := range t.rounded {
			if err := r.runRounded(ctx, i, segment, cut, changed, t.plain); err != nil {
				return err
			}
			maps.DeleteFunc(changed, spent)
		}
		for _, cut := range cuts {
			if cut.Segment == s.Name {
				t.rounded[cut] = r.startRounding(cut, t.plain[cut.Tensor], bits)
			}
		}
		for _, output := range s.Outputs {
			if cut := r.cuts[output.Name]; cut != nil && cuts == nil {
				cut.widen(t.plain[output.Name])
			}
		}
		maps.DeleteFunc(t.plain, spent)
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

// runRounded adds a segment's outputs to changed, if the rounding of a cut has reached its inputs.
func (r *rounder) runRounded(ctx context.Context, i int, segment *chain.Loaded, cut *Cut, changed, plain chain.Values) error {
	s := &r.chain.Segments[i]
	defer r.progress.Add(chain.TotalWork(r.chain.Segments[i : i+1]))
	if !slices.ContainsFunc(chain.Names(s.Inputs), func(name string) bool { return changed[name] != nil }) {
		return nil
	}
	inputs := maps.Clone(plain)
	maps.Copy(inputs, changed)
	if err := segment.Run(ctx, inputs, changed, func() {}); err != nil {
		return err
	}
	for _, t := range s.Outputs {
		if r.chain.IsOutput(t.Name) {
			cut.Cosine = min(cut.Cosine, cosineOf(changed[t.Name], plain[t.Name]))
		}
	}
	return nil
}
