package partition

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
)

// RepeatedBlock is one of a run of like layers.
type RepeatedBlock struct {
	// Label is what the names of its nodes have in common, such as "/blocks.3", or else "block 3".
	Label               string
	FirstNode, LastNode string
	// Usage is what the block needs as a segment of its own. Its terms are cost.Unknown if a size in it is.
	Usage cost.Usage
}

var unknownUsage = cost.Usage{
	Weights: cost.Unknown, Peak: cost.Unknown, Total: cost.Unknown, Buffers: cost.Unknown, LargestWeight: cost.Unknown,
	LargestConstant: cost.Unknown, ConvWeights: cost.Unknown, RecurrentWeights: cost.Unknown, HalfWeights: cost.Unknown,
}

// Blocks finds the repeated blocks of a model, in order. It goes by structure; names only serve as labels.
func Blocks(m *onnxio.Model) []RepeatedBlock {
	core := model.Of((*model.Handle)(m))
	units := structure.Units(core)
	var t *timeline.Timeline
	var found []structure.Block
	for _, order := range orders {
		steps := order.steps(core)
		if t != nil && slices.Equal(steps, t.Steps) {
			continue
		}
		candidate := timeline.New(core, steps)
		if blocks := structure.Analyse(candidate, units).Blocks; t == nil || covered(blocks) > covered(found)*5/4 {
			t, found = candidate, blocks
		}
	}
	blocks, measure := make([]RepeatedBlock, len(found)), meter.NewDetailed(core)
	for i, b := range found {
		part := t.Part(timeline.Span{From: b.From, To: b.To})
		blocks[i] = RepeatedBlock{
			Label: structure.Label(t, b), FirstNode: t.Step(b.From).Name, LastNode: t.Step(b.To - 1).Name,
			Usage: cost.Usage(measure.Part(part)),
		}
		if blocks[i].Label == "" {
			blocks[i].Label = fmt.Sprint("block ", i)
		}
		if !core.IsSized(part) {
			blocks[i].Usage = unknownUsage
		}
	}
	return blocks
}

func covered(blocks []structure.Block) (steps int) {
	for _, b := range blocks {
		steps += b.To - b.From
	}
	return steps
}
