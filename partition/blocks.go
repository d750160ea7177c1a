package partition

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
)

// RepeatedBlock is one of a run of like layers.
type RepeatedBlock struct {
	// Label is what its nodes have in common: the start of their names ("/blocks.3"), their module ("layer2.1"),
	// or else "block 3".
	Label               string
	FirstNode, LastNode string
	// Usage is what the block needs as a segment of its own. Its terms are cost.Unknown if a size in it is.
	Usage cost.Usage
}

var unknownUsage = cost.Usage{
	Weights: cost.Unknown, Peak: cost.Unknown, Total: cost.Unknown, Buffers: cost.Unknown, LargestWeight: cost.Unknown,
	LargestConstant: cost.Unknown, ConvWeights: cost.Unknown, RecurrentWeights: cost.Unknown, HalfWeights: cost.Unknown,
	DepthwiseWeights: cost.Unknown, BatchEntries: cost.Unknown,
}

// Blocks finds the repeated blocks of a model, in order. It goes by structure; names only serve as labels.
func Blocks(m *onnxio.Model) []RepeatedBlock {
	core := model.Of(m)
	numbering := structure.Number(core, structure.Units(core))
	steps, measure := numbering.Timeline, meter.NewDetailed(core)
	isAllSized := core.CheckSized() == nil
	blocks := make([]RepeatedBlock, len(numbering.Blocks))
	for i, b := range numbering.Blocks {
		span := timeline.Span{From: b.From, To: b.To}
		blocks[i] = RepeatedBlock{
			Label: numbering.Label(i), FirstNode: steps.Step(b.From).Name, LastNode: steps.Step(b.To - 1).Name,
			Usage: cost.Usage(steps.Measure(span, measure)),
		}
		if !isAllSized && !core.IsSized(steps.Part(span)) {
			blocks[i].Usage = unknownUsage
		}
	}
	return blocks
}

// TailEndNodes names the nodes at which a detector's heads end and its decoding begins, which is where
// Options.HostTail cuts. It is empty for a model that has no such tail, as a classifier or a segmenter has none.
func TailEndNodes(m *onnxio.Model) []string {
	core := model.Of(m)
	tail := placement.DetectorTail(core)
	if tail == nil {
		return []string{}
	}
	return core.NodeNames(tail.EndNodes)
}
