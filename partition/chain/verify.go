package chain

import (
	"context"
	"fmt"
	"slices"

	running "github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// VerifyOptions adjust Verify. The functions may be nil.
type VerifyOptions struct {
	// Model is the path of the original, if it is no longer where plan.json says.
	Model string
	// Passes holds those of the plan's passes that are not built in, so that they can be applied again.
	Passes []onnxio.Pass
	// Seed decides the values of the inputs that are not given.
	Seed uint64
	// ChainOnly compares nodes and weights and runs the segments, but does not run the original.
	ChainOnly bool
	// MaxMemory is what the original may take, which runs a piece at a time, or with Converted the vendor's tool.
	// 0 means what is available.
	MaxMemory int64
	// CutBits, if set, also measures what rounding each tensor at a cut to so many bits does to the outputs.
	// The inputs are then samples, none is generated, and the first sample serves for the verification itself.
	CutBits int
	// Converted runs what the vendor's tool made, in its emulator, beside the segments' own files. The original is not
	// needed. The inputs are one sample or several.
	Converted bool
	// MinCosine is what each output must keep with Converted. 0 means 0.99.
	MinCosine float64

	// Progress is told how much of the work is done. With CutBits it starts from nothing a second time.
	Progress func(done, total int64)
	// Notice is told of a long wait.
	Notice func(message string)
}

// VerifyResult is what Verify found. As JSON it is what `onnxcut verify --json` prints.
type VerifyResult struct {
	// Runtime is the version of ONNX Runtime.
	Runtime     string `json:"onnxruntime"`
	RanOriginal bool   `json:"ran_original"`
	// ComparedWeights means that all weights and nodes were found to be the original's. It is false for ChainOnly without
	// an original, and if there are OutdatedSegments.
	ComparedWeights bool `json:"compared_weights"`
	// OutdatedSegments are those that the plan's passes no longer give, as when a pass has changed since the split.
	// They are judged by their outputs, and by those of their weights that the original's file has too.
	OutdatedSegments []string `json:"outdated_segments,omitempty"`
	// Unchecked means that an error could hide in one of the Tensors, which says why, or in OutdatedSegments that
	// nothing was compared with. Nothing was found wrong.
	Unchecked bool `json:"unchecked"`
	// Tensors lists the outputs of the segments, in running order.
	Tensors []VerifiedTensor `json:"tensors"`
	// Overflows is nil unless the target computes in float16. They are no error, since a compiler may fuse them away.
	Overflows []Overflow `json:"overflows,omitzero"`
	// Converted lists each float tensor at a cut and each output, in place of Tensors. It needs VerifyOptions.Converted.
	Converted []ConvertedTensor `json:"converted,omitzero"`
	// Cuts is nil without VerifyOptions.CutBits.
	Cuts     []RoundedCut `json:"cuts,omitzero"`
	Warnings []string     `json:"warnings"`
}

// Overflow is a Tensor in a chip's Segment whose values pass 65,504, other than by a mask's filler, and reach Largest.
// Node makes the tensor or, if none in the segment does, reads it first.
type Overflow = verify.Overflow

// VerifiedTensor is one output of a segment.
type VerifiedTensor struct {
	Segment     string  `json:"segment"`
	Name        string  `json:"name"`
	DType       string  `json:"dtype"`
	Shape       []int64 `json:"shape"`
	ModelOutput bool    `json:"model_output"`
	// Random means that random numbers go into the tensor.
	Random bool `json:"random,omitempty"`
	// Unchecked, if set, says why an error could hide in the tensor.
	Unchecked string `json:"unchecked,omitempty"`
	// Comparison is nil if the tensor is random, if a pass made it, or if the original was not run.
	*Comparison
}

// Comparison is how a tensor differs from the original's. Its figures cover the finite elements.
type Comparison struct {
	Identical bool    `json:"identical"`
	MaxError  float64 `json:"max_error"`
	// RelativeError is the largest error as a share of the original's largest magnitude. Tolerance is what rounding
	// explains of that.
	RelativeError float64 `json:"relative_error"`
	Tolerance     float64 `json:"tolerance"`
	Cosine        float64 `json:"cosine_similarity"`
}

// RoundedCut is what rounding one float tensor at a cut, and no other, does to the model's outputs.
type RoundedCut struct {
	Tensor string `json:"tensor"`
	// Segment is the one that makes the tensor.
	Segment string `json:"segment"`
	// Min and Max are its range over all samples, which the levels divide evenly.
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// OutputCosine is the least cosine, over samples and outputs, between an output with and without the rounding.
	OutputCosine float64 `json:"output_cosine"`
	// Harmed means that OutputCosine is below 0.98.
	Harmed bool `json:"harmed"`
	// OutputCosine16 is OutputCosine at 16 bits. It is measured only for a tensor that fewer bits harm.
	OutputCosine16 *float64 `json:"output_cosine_16_bits,omitempty"`
}

// Verify checks that a folder computes what its original does. opts may be nil.
//
// It applies the plan's passes to the original, and compares the segments' nodes and weights with the result. Then it
// runs the original as it is, a piece at a time, and each segment on the original's own tensors, and compares them at
// every cut and output. Inputs that are not given are generated. Where an error could hide, the result is Unchecked.
//
// A mismatch is a *SegmentError that names the first segment that goes wrong. The result then holds what was found
// up to there; after any other error it may be nil.
//
// With Converted, a *SegmentError names the segment that is most to blame for an output below MinCosine. Where nothing
// on this machine can run the converted segments, the error matches partition.ErrOptions.
func Verify(ctx context.Context, folder *partition.Folder, inputs Inputs, opts *VerifyOptions) (*VerifyResult, error) {
	options := orDefaults(opts)
	if err := options.check(); err != nil {
		return nil, err.Matching(partition.ErrOptions)
	}
	c, opened, err := open(folder, inputs)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if options.Converted {
		return verifyConverted(ctx, c, opened, options)
	}
	values, samples, err := readForVerify(c, opened, options.CutBits > 0)
	if err != nil {
		return nil, err
	}
	runtime, err := openRuntime(ctx)
	if err != nil {
		return nil, err
	}
	defer runtime.Close()
	report, err := verify.Run(ctx, runtime, c, verify.Options{
		Model: options.Model, Passes: options.Passes, Inputs: values, Seed: options.Seed, ChainOnly: options.ChainOnly,
		MaxMemory: options.MaxMemory, Progress: options.Progress, Notice: options.Notice,
	})
	result := describeReport(ctx, report, runtime.Version)
	result.Warnings = append(result.Warnings, opened.Warnings...)
	if err != nil || options.CutBits == 0 {
		return result, err
	}
	if slices.ContainsFunc(result.Tensors, func(t VerifiedTensor) bool { return t.Random }) {
		result.Warnings = append(result.Warnings, "the model's own random numbers lower the cosines, as well as the rounding")
	}
	cuts, err := verify.RoundCuts(ctx, runtime, c, running.Samples{Count: samples, Read: opened.Sample}, options.CutBits, options.Progress)
	if err != nil {
		return result, err
	}
	result.Cuts = lists.Map(cuts, describeCut)
	isNonFinite := func(cut *verify.Cut) bool { return cut.NonFinite }
	nonFinite := lists.Map(lists.Filter(cuts, isNonFinite), func(cut *verify.Cut) string { return cut.Tensor })
	if len(nonFinite) > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the rounding left the infinity or NaN in %s as it is, which no chip's integers can; "+
			"--pass mask-floor replaces that of a mask", text.List(nonFinite, 3)))
	}
	return result, nil
}

func (o *VerifyOptions) check() *text.Message {
	const mostBits = 32
	switch {
	case o.CutBits < 0 || o.CutBits > mostBits:
		return text.Messagef("%s must be between 1 and %d", option.CutBits, mostBits)
	case !(o.MinCosine >= 0 && o.MinCosine <= 1):
		return text.Messagef("%s must be above 0 and at most 1", option.MinCosine)
	case o.MinCosine > 0 && !o.Converted:
		return text.Messagef("%s needs %s", option.MinCosine, option.Converted)
	case o.ChainOnly && o.Converted:
		return text.Messagef("%s never runs the original, so leave out %s", option.Converted, option.ChainOnly)
	case o.CutBits > 0 && o.Converted:
		return text.Messagef("%s and %s are different checks; run one after the other", option.CutBits, option.Converted)
	}
	return nil
}

// readForVerify gives the values to verify on and, if the inputs are samples, their number.
func readForVerify(c *running.Chain, inputs *running.Inputs, areSamples bool) (running.Values, int64, error) {
	if !areSamples {
		values, err := inputs.Read()
		return values, 0, err
	}
	if err := inputs.Require(c.IsRead); err != nil {
		return nil, 0, text.Messagef("%s needs real samples, since the ranges depend on them: %w", option.CutBits, err)
	}
	samples, err := inputs.CountSamples()
	if err != nil {
		return nil, 0, err
	}
	values, err := inputs.Sample(0)
	return values, samples, err
}

func describeReport(ctx context.Context, report *verify.Report, version string) *VerifyResult {
	result := &VerifyResult{
		Runtime: version, RanOriginal: report.RanOriginal, ComparedWeights: report.ComparedWeights,
		Tensors: []VerifiedTensor{}, Warnings: text.Worded(ctx, report.Warnings...), OutdatedSegments: report.Outdated, Overflows: report.Overflows,
	}
	result.Unchecked = len(report.Outdated) > 0 && !report.RanOriginal
	for _, t := range report.Tensors {
		described := VerifiedTensor{Segment: t.Segment, Name: t.Name, DType: t.DType, Shape: t.Shape, ModelOutput: t.ModelOutput, Random: t.Random}
		described.Unchecked = t.Unchecked
		result.Unchecked = result.Unchecked || t.Unchecked != ""
		if t.Comparison != nil {
			described.Comparison = &Comparison{
				Identical: t.Identical, MaxError: t.MaxError, RelativeError: t.RelativeError, Tolerance: t.Tolerance, Cosine: t.Cosine,
			}
		}
		result.Tensors = append(result.Tensors, described)
	}
	return result
}

func describeCut(cut *verify.Cut) RoundedCut {
	return RoundedCut{
		Tensor: cut.Tensor, Segment: cut.Segment, Min: cut.Min, Max: cut.Max,
		OutputCosine: cut.Cosine, Harmed: cut.Cosine < verify.HarmedBelow, OutputCosine16: cut.WideCosine,
	}
}
