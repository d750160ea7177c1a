package verify

import (
	"fmt"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/host/machine"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// slowModel is the size of all activations from which the original is likely to take more than a moment.
const slowModel = 4 * cost.GiB

// checkMemory fails if the original would not fit: its weights, its peak, and the tensors that it keeps for the cuts.
func (v *verifier) checkMemory(m *onnxio.Model, kept []partition.Tensor) error {
	usage := cost.Of(m)
	need := cost.Peak.Bytes(usage)
	if need == cost.Unknown {
		v.warn("the memory that the original needs is unknown, so it was run unchecked")
		return nil
	}
	var keptBytes int64
	for _, t := range kept {
		keptBytes += chain.Bytes(t)
	}
	// At the end, when the activations are freed, the kept tensors are copied out of the runtime's process.
	need = max(need, usage.Weights+keptBytes) + keptBytes
	need += need / 8 // the runtime holds on to buffers for reuse, which was measured to add 9%
	limit, known, source := v.MaxMemory, true, "VerifyOptions.MaxMemory allows"
	if limit == 0 {
		limit, known = machine.AvailableMemory()
		source = "the memory available is"
	}
	if known && need > limit {
		return fmt.Errorf("the original does not fit: it needs about %s to run, and %s %s; %s, which still compares nodes and weights",
			text.Bytes(need), source, text.Bytes(limit), chainAlone)
	}
	if v.Notice != nil && usage.Weights+usage.Total > slowModel {
		v.Notice(fmt.Sprintf("running the original first, in about %s of memory", text.Bytes(need)))
	}
	return nil
}
