package chain

import (
	"cmp"
	"context"
	"slices"

	running "github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/emulator"
	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// ConvertedTensor is how close a tensor stays to the float chain's, at the worst sample. Channels whose range is far
// smaller than the others' are also measured apart, and the lesser cosine counts.
type ConvertedTensor struct {
	Segment string `json:"segment"`
	Tensor  string `json:"tensor"`
	// Cosine is that in the converted chain, and OwnCosine that of the segment alone, on the float chain's inputs.
	Cosine    float64 `json:"cosine"`
	OwnCosine float64 `json:"own_cosine"`
}

func verifyConverted(ctx context.Context, c *running.Chain, inputs *running.Inputs, options VerifyOptions) (*VerifyResult, error) {
	tool, err := emulator.New(c, options.MaxMemory)
	if err != nil {
		return nil, err
	}
	samples, err := verify.SamplesOf(c, inputs, options.Seed)
	if err != nil {
		return nil, err
	}
	runtime, err := openRuntime(ctx)
	if err != nil {
		return nil, err
	}
	defer runtime.Close()
	judge := verify.Converted{
		Chain: c, Runtime: runtime, Load: tool.Load, Samples: samples,
		MinCosine: cmp.Or(options.MinCosine, verify.DefaultMinCosine), Progress: options.Progress,
	}
	drifts, err := judge.Judge(ctx)
	result := describeReport(ctx, &verify.Report{}, runtime.Version)
	result.Warnings = append(result.Warnings, inputs.Warnings...)
	if inputs.Require(c.IsRead) != nil {
		generated := text.Messagef("inputs were generated, and a chip may go wrong only on real ones; give those with %s", option.InputFiles)
		result.Warnings = append(result.Warnings, text.Worded(ctx, generated)...)
	}
	result.Converted = []ConvertedTensor{}
	for _, d := range drifts {
		if d.HasNaN && c.IsOutput(d.Tensor) {
			result.Unchecked = true
			result.Warnings = append(result.Warnings, text.Quote(d.Tensor)+" has NaN in the float chain, where an error could hide")
		}
		isFloat := func(t partition.Tensor) bool { return t.Name == d.Tensor && running.Type(t).IsFloat() }
		if c.IsOutput(d.Tensor) || slices.ContainsFunc(d.Segment.Outputs, isFloat) {
			result.Converted = append(result.Converted, ConvertedTensor{d.Segment.Name, d.Tensor, d.Chained.Cosine, d.Own.Cosine})
		}
	}
	return result, err
}
