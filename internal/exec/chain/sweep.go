package chain

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
)

// batchBytes bounds the tensors that are held so that one loading of a segment serves several samples.
const batchBytes = 1 << 30

// Samples are values for a model's inputs.
type Samples struct {
	Count int64
	Read  func(sample int64) (Values, error)
}

// Trial is one sample on its way through the chain as it is, and through some variants of it.
type Trial struct {
	Plain Values
	// Changed has, for each variant, the tensors in which it differs from Plain.
	Changed []Values
}

// Reaches reports whether a variant differs in what a segment reads.
func (t Trial) Reaches(variant int, l *Loaded) bool {
	return slices.ContainsFunc(Names(l.segment.Inputs), func(name string) bool { return t.Changed[variant][name] != nil })
}

// Run returns the outputs of a segment in a variant.
func (t Trial) Run(ctx context.Context, variant int, l *Loaded) (Values, error) {
	inputs, outputs := maps.Clone(t.Plain), Values{}
	maps.Copy(inputs, t.Changed[variant])
	return outputs, l.Run(ctx, inputs, outputs, func() {})
}

// Note keeps those of a variant's new tensors that differ from Plain's.
func (t Trial) Note(variant int, made Values) {
	for name, value := range made {
		if !bytes.Equal(value.Data, t.Plain[name].Data) {
			t.Changed[variant][name] = value
		}
	}
}

// Sweep takes all samples through the chain, a batch at a time. advance takes a batch through segment number i.
func (c *Chain) Sweep(samples Samples, variants int, advance func(i int, batch []Trial) error) error {
	size := max(1, batchBytes/(c.liveBytes()*int64(variants+1)))
	for first := int64(0); first < samples.Count; first += size {
		var batch []Trial
		for sample := first; sample < min(first+size, samples.Count); sample++ {
			values, err := samples.Read(sample)
			if err != nil {
				return err
			}
			t := Trial{Plain: values}
			for range variants {
				t.Changed = append(t.Changed, Values{})
			}
			batch = append(batch, t)
		}
		for i := range c.Segments {
			if err := advance(i, batch); err != nil {
				return err
			}
			for _, t := range batch {
				for _, values := range append(t.Changed, t.Plain) {
					maps.DeleteFunc(values, func(name string, _ *tensor.Tensor) bool { return !c.ReadAfter(name, i) })
				}
			}
		}
	}
	return nil
}

// liveBytes is about the most that one sample holds at a time.
func (c *Chain) liveBytes() int64 {
	var live, most int64
	spentAt := make([]int64, len(c.Segments))
	for _, t := range c.Inputs {
		live += Bytes(t)
		spentAt[c.lastReader[t.Name]] += Bytes(t)
	}
	for i := range c.Segments {
		for _, t := range c.Segments[i].Outputs {
			size := Bytes(Whole(&c.Segments[i], t))
			live += size
			spentAt[max(i, c.lastReader[t.Name])] += size
		}
		most = max(most, live)
		live -= spentAt[i]
	}
	return max(most, 1)
}
