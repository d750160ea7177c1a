package cost

import (
	"fmt"
	"strings"

	"github.com/onnxcut/onnxcut/internal/analysis/training"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Optimizer says how much state training keeps for each parameter.
type Optimizer string

// The optimizers.
const (
	// SGD keeps no state. With momentum it would keep as much as the gradients.
	SGD Optimizer = "sgd"
	// Adam keeps two moments of the size of the gradients, as does AdamW.
	Adam Optimizer = "adam"
)

// ParseOptimizer finds an optimizer by name, in any case.
func ParseOptimizer(name string) (Optimizer, error) {
	switch optimizer := Optimizer(strings.ToLower(strings.TrimSpace(name))); optimizer {
	case SGD, Adam:
		return optimizer, nil
	}
	return "", fmt.Errorf("there is no optimizer %s; use sgd or adam", text.Quote(name))
}

// TrainingUsage is an estimate of the memory of one training step, in bytes.
type TrainingUsage struct {
	Weights   int64
	Gradients int64
	State     int64 // the optimizer's
	Saved     int64 // the activations that are kept for the backward pass
	Attention int64 // the part of Saved that is attention matrices, which a fused attention kernel does not keep
	Total     int64 // weights, gradients, state and saved activations
}

// Training estimates what PyTorch would hold to train every weight of m, in the types that the file has.
// It leaves out the loss, dropout, the gradients of activations, workspace, and layers that the exporter folded away.
// A term that rests on an unknown size is Unknown.
func Training(m *onnxio.Model, optimizer Optimizer) TrainingUsage {
	estimate := training.Of(model.Of(m))
	usage := TrainingUsage{Weights: measures(m).Weights, Gradients: estimate.Parameters, Saved: Unknown, Attention: Unknown}
	if optimizer == Adam {
		usage.State = sum(usage.Gradients, usage.Gradients)
	}
	if estimate.Sized {
		usage.Saved = estimate.Saved
		usage.Attention = estimate.Attention
	}
	usage.Total = sum(usage.Weights, usage.Gradients, usage.State, usage.Saved)
	return usage
}

// sum is Unknown if a term is, or if it is too large to count.
func sum(terms ...int64) (total int64) {
	for _, term := range terms {
		total += term
		if term < 0 || total < 0 {
			return Unknown
		}
	}
	return total
}
