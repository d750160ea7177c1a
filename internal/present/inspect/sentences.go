package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// LeftOut lists what the training estimate does not count.
const LeftOut = "the loss, dropout masks, gradients of activations, kernel workspace, the allocator's slack, " +
	"mixed precision, and layers that the exporter folded away, such as BatchNorm"

// Cap words the smallest cap as one word that --max-memory takes.
func (m Measured) Cap() string {
	if m.SmallestCap == cost.Unknown {
		return Size(m.SmallestCap)
	}
	return strings.ReplaceAll(text.Cap(m.SmallestCap), " ", "")
}

// Purpose says what the measure stands for.
func (m Measured) Purpose() string {
	return map[cost.Measure]string{
		cost.Weights: "a limit on file or parameter size",
		cost.Peak:    "a runtime that frees each tensor after its last use",
		cost.Total:   "a parser or compiler that keeps every tensor",
	}[m.Measure]
}

// Summary words the size of the graph and of its inputs: "1,185 nodes, opset 14, batch=16, sequence=512".
func (f *Findings) Summary() string {
	const mostDims = 4
	facts := []string{text.Count(f.Nodes, "node")}
	if opset := f.core.Opset(); opset > 0 {
		facts = append(facts, fmt.Sprint("opset ", opset))
	}
	switch inputs := f.core.Graph.Inputs; {
	case len(f.Dims) > 0 && len(f.Dims) <= mostDims:
		for _, name := range slices.Sorted(maps.Keys(f.Dims)) {
			facts = append(facts, fmt.Sprintf("%s=%d", text.Shorten(name, 32), f.Dims[name]))
		}
	case len(inputs) == 1:
		facts = append(facts, "input "+f.describe(inputs[0]))
	default:
		facts = append(facts, text.Count(len(inputs), "input"))
	}
	return strings.Join(facts, ", ")
}

func (f *Findings) describe(v ir.ValueID) string { return text.Shorten(f.core.Describe(v), 56) }

// BlockSentence words the repeated blocks and the cost of one.
func (f *Findings) BlockSentence() string {
	b := f.LargestBlock()
	if b == nil {
		return "No repeated blocks."
	}
	span := fmt.Sprintf("%s, %s to %s.", text.Count(len(f.Blocks), "repeated block"),
		text.Shorten(f.Blocks[0].Label, 36), text.Shorten(f.Blocks[len(f.Blocks)-1].Label, 36))
	if b.Usage.Total == cost.Unknown {
		return span
	}
	return fmt.Sprintf("%s\nThe largest has %s of weights and %s of activations, %s of them at its peak.",
		span, text.Bytes(b.Usage.Weights), text.Bytes(b.Usage.Total), text.Bytes(b.Usage.Peak))
}

// TailSentence introduces the names in TailEnds. It is empty if there are none.
func (f *Findings) TailSentence() string {
	if len(f.TailEnds) == 0 {
		return ""
	}
	return fmt.Sprintf("This is a detector, whose heads end at %s. Give `--host-tail` to leave the decoding after that to the host.",
		text.Count(len(f.TailEnds), "node"))
}

// Work words the multiply-adds of one run of the model.
func (f *Findings) Work() string {
	if f.MACs < 0 {
		return "unknown"
	}
	return text.Magnitude(f.MACs)
}

// Label is the node's name, with its module if the name does not show that.
func (p *Peak) Label() string {
	if p.Module == "" {
		return p.Node
	}
	return p.Node + " in " + p.Module
}

// Growth names the Degree of a fit.
func Growth(fitted *cost.Fitted) string {
	return [...]string{"constant", "linear", "quadratic", "cubic", "higher"}[min(fitted.Degree, 4)]
}

// FitSentences word the outcome of Options.Fit, the answer first.
func (f *Findings) FitSentences() []string {
	fitted, dim, under := f.Fitted, text.Shorten(f.Fit, 64), fmt.Sprintf("by the %s measure", f.Judged().Measure)
	if f.Training != "" {
		under = "for training with " + string(f.Training)
	}
	if fitted.Value == cost.Unknown {
		return []string{fmt.Sprintf("Any %s fits in %s %s: memory stays at %s, and does not grow with it.",
			dim, text.Bytes(f.MaxMemory), under, text.Bytes(fitted.Bytes))}
	}
	answer := fmt.Sprintf("The largest %s that fits in %s %s is %d: it needs %s", dim, text.Bytes(f.MaxMemory), under, fitted.Value, text.Bytes(fitted.Bytes))
	if fitted.Next > 0 {
		answer += fmt.Sprintf(", and %d needs %s more than the cap", fitted.Next, text.Bytes(fitted.NextBytes-f.MaxMemory))
	}
	sentences := []string{answer + "."}
	if fitted.Refusal != nil {
		reason, _, _ := strings.Cut(strings.TrimPrefix(text.InFlags(fitted.Refusal), text.Safe(f.Model.Path())+": "), "; ")
		opening := fmt.Sprintf("The model does not accept %d", fitted.Value+1)
		if fitted.Next == 0 {
			opening = fmt.Sprintf("The model sets that limit, not the cap: to go further, export it for a larger %s. At %d", dim, fitted.Value+1)
		}
		sentences = append(sentences, opening+": "+reason+".")
	}
	if fitted.Degree > 0 {
		sentences = append(sentences, f.growthSentence(dim))
	}
	return sentences
}

func (f *Findings) growthSentence(dim string) string {
	if f.Fitted.Degree == 1 {
		return fmt.Sprintf("Memory grows linearly with %s.", dim)
	}
	manner := "quadratically"
	if f.Fitted.Degree > 2 {
		manner = fmt.Sprintf("faster than quadratically (to the power %d)", f.Fitted.Degree)
	}
	v, _ := f.core.Graph.Lookup(f.Fitted.Fastest)
	return fmt.Sprintf("Memory grows %s with %s, as tensors like %s take over.", manner, dim, f.describe(v))
}

// TrainingRows give a label, a size and a remark for each term of the training estimate.
func (f *Findings) TrainingRows() [][3]string {
	e, attention, state := f.Estimate, "", "two moments for each parameter"
	if e.Attention > 0 {
		attention = text.Bytes(e.Attention) + " are attention matrices, which fused kernels do not keep"
	}
	if f.Training == cost.SGD {
		state = "with momentum, as much as the gradients"
	}
	verdict := ""
	if f.MaxMemory > 0 && e.Total != cost.Unknown {
		verdict = Share(e.Total, f.MaxMemory) + " of the cap"
	}
	return [][3]string{
		{"weights", Size(e.Weights), ""}, {"gradients", Size(e.Gradients), ""}, {"optimiser state", Size(e.State), state},
		{"saved activations", Size(e.Saved), attention}, {"total", Size(e.Total), verdict},
	}
}
