package verify

import (
	"maps"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
)

// batchBytes bounds the tensors that are held so that one loading of a segment serves several samples.
const batchBytes = 1 << 30

// Samples are values for a model's inputs.
type Samples struct {
	Count int64
	Read  func(sample int64) (chain.Values, error)
}

// trial is one sample on its way through the chain as it is, and through some variants of it.
type trial struct {
	plain chain.Values
	// changed has, for each variant that has left the plain chain, the tensors that differ. The key names the variant.
	changed map[string]chain.Values
}

// inputs are what the next segment of a variant reads.
func (t trial) inputs(variant string) chain.Values {
	inputs := maps.Clone(t.plain)
	maps.Copy(inputs, t.changed[variant])
	return inputs
}

// sweep takes all samples through a chain, a batch at a time. advance takes a batch through segment number i.
func sweep(c *chain.Chain, samples Samples, variants int, advance func(i int, batch []trial) error) error {
	size := max(1, batchBytes/(liveBytes(c)*int64(variants+1)))
	for first := int64(0); first < samples.Count; first += size {
		var batch []trial
		for sample := first; sample < min(first+size, samples.Count); sample++ {
			values, err := samples.Read(sample)
			if err != nil {
				return err
			}
			batch = append(batch, trial{plain: values, changed: map[string]chain.Values{}})
		}
		for i := range c.Segments {
			if err := advance(i, batch); err != nil {
				return err
			}
			dropSpent(c, i, batch)
		}
	}
	return nil
}

// dropSpent frees the tensors that no segment after number i reads.
func dropSpent(c *chain.Chain, i int, batch []trial) {
	spent := func(name string, _ *tensor.Tensor) bool { return !c.ReadAfter(name, i) }
	for _, t := range batch {
		maps.DeleteFunc(t.plain, spent)
		for _, changed := range t.changed {
			maps.DeleteFunc(changed, spent)
		}
	}
}

// liveBytes is the most that one sample holds between two segments.
func liveBytes(c *chain.Chain) int64 {
	live := map[string]int64{}
	for _, t := range c.Inputs {
		live[t.Name] = chain.Bytes(t)
	}
	most := int64(1)
	for i := range c.Segments {
		s := &c.Segments[i]
		for _, t := range s.Outputs {
			live[t.Name] = chain.Bytes(chain.Whole(s, t))
		}
		var total int64
		for _, size := range live {
			total += size
		}
		most = max(most, total)
		maps.DeleteFunc(live, func(name string, _ int64) bool { return !c.ReadAfter(name, i) })
	}
	return most
}
