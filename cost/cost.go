package cost

import (
	"fmt"
	"strings"

	"github.com/onnxcut/onnxcut/internal/text"
)

// Sizes in bytes.
const (
	KiB int64 = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// Unknown stands for a size that could not be inferred.
const Unknown int64 = -1

// Usage is the memory of a model or a segment, in bytes.
type Usage struct {
	Weights int64
	Peak    int64 // the most activation bytes that are live at one node
	Total   int64 // all activations together

	// The rest serve a target's estimate. Like the terms above, they never fall when a segment grows.

	// Buffers is what the activations take in a runtime that reuses a buffer only for a tensor of the same size: for
	// each size, the most tensors that are live at one node. Softmax, the simple activations and Reshape work in
	// place, Where takes two more buffers, and 16-bit floats count as float32, as a CPU computes them.
	Buffers int64
	// LargestWeight is the largest single tensor among the Weights.
	LargestWeight int64
	// LargestConstant is the largest activation that depends on no input, such as a mask. A compiler may store it.
	LargestConstant int64
	// These parts of the Weights are often copied into another layout: those that a convolution reads, those that a
	// GRU, LSTM or RNN reads, and 16-bit floats.
	ConvWeights, RecurrentWeights, HalfWeights int64
	// DepthwiseWeights is the part of ConvWeights whose filters each read one channel. An NPU may pad each to many.
	DepthwiseWeights int64
	// BatchEntries is a count, not bytes: the sum, over the activations of rank 3 or more, of how far the first axis
	// exceeds 64. Windows and patches are often put there, and a compiler may write commands for each.
	BatchEntries int64
}

// Measure says what a cap counts. The zero value means Peak, unless a target says otherwise.
type Measure string

// The measures.
const (
	// Weights counts the weights alone, as a limit on file or parameter size does.
	Weights Measure = "weights"
	// Peak adds the peak of the activations, as a runtime that frees each tensor after its last use needs.
	Peak Measure = "peak"
	// Total adds all activations, as a parser or compiler that keeps every tensor needs.
	Total Measure = "total"
)

// ParseMeasure finds a measure by name, in any case.
func ParseMeasure(name string) (Measure, error) {
	switch measure := Measure(strings.ToLower(strings.TrimSpace(name))); measure {
	case Weights, Peak, Total:
		return measure, nil
	}
	return "", fmt.Errorf("there is no measure %s; use weights, peak or total", text.Quote(name))
}

// Bytes is what the measure counts of u, or Unknown if a term that it needs is.
func (m Measure) Bytes(u Usage) int64 {
	activations := u.Peak
	switch m {
	case Weights:
		activations = 0
	case Total:
		activations = u.Total
	}
	if u.Weights == Unknown || activations == Unknown {
		return Unknown
	}
	return u.Weights + activations
}
