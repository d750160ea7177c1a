package verify

import (
	"context"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/lists"
)

const (
	// HarmedBelow is the cosine under which rounding counts as harmful.
	HarmedBelow = 0.98
	// WideBits is the next width that chips offer.
	WideBits = 16
)

// RoundCuts rounds each float tensor at a cut, one at a time, to a number of bits over its range, and follows the
// change to the outputs.
func RoundCuts(ctx context.Context, runtime *ort.Runtime, c *chain.Chain, samples chain.Samples, bits int, progress func(done, total int64)) ([]*Cut, error) {
	cuts := listCuts(c)
	if len(cuts) == 0 {
		return nil, nil
	}
	r := &rounder{runtime: runtime, chain: c, samples: samples}
	afterCuts := lists.Sum(cuts, func(cut *Cut) int64 { return chain.TotalWork(c.Segments[cut.after+1:]) })
	work := 2*chain.TotalWork(c.Segments) + afterCuts // two plain runs of the chain, and the rest of it for each cut
	r.progress = chain.Progress{Total: work * samples.Count, Report: progress}
	r.progress.Add(0)
	if err := r.findRanges(ctx, cuts); err != nil {
		return nil, err
	}
	cosines, err := r.leastCosines(ctx, cuts, bits)
	if err != nil {
		return nil, err
	}
	for k, cut := range cuts {
		cut.Cosine = cosines[k]
	}
	harmed := lists.Filter(cuts, func(cut *Cut) bool { return cut.Cosine < HarmedBelow && bits < WideBits })
	if len(harmed) == 0 {
		return cuts, nil
	}
	r.progress.Report = nil
	cosines, err = r.leastCosines(ctx, harmed, WideBits)
	for k, cut := range harmed {
		cut.WideCosine = &cosines[k]
	}
	return cuts, err
}

func listCuts(c *chain.Chain) (cuts []*Cut) {
	for i, s := range c.Segments {
		for _, t := range s.Outputs {
			if chain.Type(t).IsFloat() && c.ReadAfter(t.Name, i) && chain.Bytes(t) > 0 {
				cuts = append(cuts, &Cut{Tensor: t.Name, Segment: s.Name, after: i, Min: math.Inf(1), Max: math.Inf(-1)})
			}
		}
	}
	return cuts
}

type rounder struct {
	runtime  *ort.Runtime
	chain    *chain.Chain
	samples  chain.Samples
	progress chain.Progress
}

// sweep runs each segment on each sample as it is, and then calls visit.
func (r *rounder) sweep(ctx context.Context, variants int, visit func(i int, segment *chain.Loaded, t chain.Trial) error) error {
	return r.chain.Sweep(r.samples, variants, func(i int, batch []chain.Trial) error {
		segment, err := r.chain.Load(ctx, r.runtime, i, ort.Options{Arena: true})
		if err != nil {
			return err
		}
		return runBatch(segment, batch, func(t chain.Trial) error {
			if err := segment.Run(ctx, t.Plain, t.Plain, r.progress.Counter(&r.chain.Segments[i])); err != nil {
				return err
			}
			return visit(i, segment, t)
		})
	})
}

func (r *rounder) findRanges(ctx context.Context, cuts []*Cut) error {
	err := r.sweep(ctx, 0, func(i int, _ *chain.Loaded, t chain.Trial) error {
		for _, cut := range cuts {
			if cut.after == i {
				cut.widen(t.Plain[cut.Tensor])
			}
		}
		return nil
	})
	for _, cut := range cuts {
		if cut.Min > cut.Max { // it has no finite element
			cut.Min, cut.Max = 0, 0
		}
	}
	return err
}

// leastCosines makes a variant of the chain for each cut.
func (r *rounder) leastCosines(ctx context.Context, cuts []*Cut, bits int) ([]float64, error) {
	cosines := slices.Repeat([]float64{1}, len(cuts))
	return cosines, r.sweep(ctx, len(cuts), func(i int, segment *chain.Loaded, t chain.Trial) (err error) {
		for k, cut := range cuts {
			var made chain.Values
			if cut.after == i {
				made = chain.Values{cut.Tensor: cut.round(t.Plain[cut.Tensor], bits)}
			} else if t.Reaches(k, segment) {
				made, err = t.Run(ctx, k, segment)
			}
			if err != nil {
				return err
			}
			t.Note(k, made)
			for name, value := range made {
				if r.chain.IsOutput(name) {
					cosines[k] = min(cosines[k], cosineOf(value, t.Plain[name]))
				}
			}
			if cut.after < i {
				r.progress.Add(chain.TotalWork(r.chain.Segments[i : i+1]))
			}
		}
		return nil
	})
}
