package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Verdict says in a sentence or two what dominates the measure that the model is judged by. It is safe to print.
func (f *Findings) Verdict() string {
	u, measure := f.Usage, f.judgedMeasure()
	// Training keeps activations for the backward pass, and with no question asked all of them are of interest.
	if f.Training != "" || f.Measure == "" && f.MaxMemory == 0 {
		measure = cost.Total
	}
	switch {
	case f.Unsized != nil:
		return "Not every size is known: " + text.InFlags(f.Unsized) + "."
	case cost.Total.Bytes(u) < 0:
		return "The sizes are too large to add up; check those given to --dim and --shape."
	case u.Total == 0:
		return "The model has no activations."
	case measure == cost.Weights:
		return fmt.Sprintf("Only weights count by the weights measure: %s. It leaves out %s of activations at the peak.",
			text.Bytes(u.Weights), text.Bytes(u.Peak))
	case measure == cost.Peak && u.Peak > u.Weights && f.Peak != nil:
		return fmt.Sprintf("Activations, not weights, take the memory by the peak measure: %s at the peak, against %s of weights. %s",
			text.Bytes(u.Peak), text.Bytes(u.Weights), f.largestShare(heaviest(f.Peak.Live), f.Peak.Inner, u.Peak, "peak"))
	case measure == cost.Peak:
		return fmt.Sprintf("Weights take the memory by the peak measure: %s, against %s of activations at the peak.",
			text.Bytes(u.Weights), text.Bytes(u.Peak))
	}
	return f.totalVerdict()
}

func (f *Findings) totalVerdict() string {
	u := f.Usage
	switch {
	case f.activationsDominate():
		verdict := fmt.Sprintf("Activations, not weights, take the memory by the total measure: %s in all, against %s of weights. %s",
			text.Bytes(u.Total), text.Bytes(u.Weights), f.totalSentence())
		if f.Measure == "" && f.Training == "" && u.Peak < u.Weights {
			verdict += fmt.Sprintf(" By the peak measure the weights do, since only %s are live at once.", text.Bytes(u.Peak))
		}
		return verdict
	case u.Total > u.Weights:
		return fmt.Sprintf("Weights take the memory: %s. Of the %s of activations, %s are computed from weights and constants "+
			"alone, which an exporter's constant folding would remove.", text.Bytes(u.Weights), text.Bytes(u.Total), text.Bytes(f.staticBytes()))
	}
	return fmt.Sprintf("Weights take the memory: %s, against %s of activations at the peak and %s in all.",
		text.Bytes(u.Weights), text.Bytes(u.Peak), text.Bytes(u.Total))
}

func (f *Findings) activationsDominate() bool {
	return f.Usage.Total-f.staticBytes() > f.Usage.Weights
}

// staticBytes is the size of the activations that no input affects, such as a weight that is transposed in every run.
func (f *Findings) staticBytes() (bytes int64) {
	for id, static := range f.core.Static {
		if v := ir.ValueID(id); static && !f.core.IsWeight(v) && f.core.Info(v).Gap == nil {
			bytes += f.core.Info(v).Bytes
		}
	}
	return bytes
}

func (f *Findings) totalSentence() string {
	var inner int64
	for _, body := range f.core.Shapes.Inner {
		inner += body.Total
	}
	return f.largestShare(f.Dominant, inner, f.Usage.Total, "total")
}

// largestShare words the heaviest group of a whole, unless most of that lies inside nodes.
func (f *Findings) largestShare(g *cost.Group, inner, whole int64, wholeName string) string {
	if g == nil || inner > whole/2 {
		return fmt.Sprintf("%s of them lie inside control flow or functions.", Share(inner, whole))
	}
	opening := "The largest share is"
	if Sum(*g) > whole/2 {
		opening = "Most of that is"
	}
	if f.isAttention(*g) {
		opening += " attention matrices:"
	}
	return fmt.Sprintf("%s %s x %s, %s, %s of the %s.", opening, text.Number(g.Count), Type(*g), Each(*g), Share(Sum(*g), whole), wholeName)
}

// isAttention reports whether a Softmax between the two products of attention makes a tensor of the group.
func (f *Findings) isAttention(g cost.Group) bool {
	return slices.Contains(g.Ops, "Softmax") && slices.ContainsFunc(structure.Units(f.core), func(unit structure.Unit) bool {
		return unit.Kind == structure.Attention && slices.ContainsFunc(unit.Nodes, func(id ir.NodeID) bool {
			return isSoftmaxOf(f.core, id, g.Shape)
		})
	})
}

func isSoftmaxOf(m *model.Model, id ir.NodeID, dims []int64) bool {
	n := m.Node(id)
	return n.Op == "Softmax" && n.Output(0) != ir.None && slices.Equal(m.Info(n.Output(0)).Dims, dims)
}

// Need is what Options.MaxMemory is held against: the training estimate if there is one, else the judged measure.
func (f *Findings) Need() int64 {
	if f.Estimate != nil {
		return f.Estimate.Total
	}
	return f.Judged().Whole
}

// Answer says whether the whole model stays under Options.MaxMemory, or at what size. It is empty without a cap.
func (f *Findings) Answer() string {
	switch {
	case f.Fitted != nil:
		return f.FitSentences()[0]
	case f.MaxMemory == 0:
		return ""
	}
	under := fmt.Sprintf("%s by the %s measure", text.Bytes(f.MaxMemory), f.Judged().Measure)
	if f.Estimate != nil {
		under = text.Bytes(f.MaxMemory) + " for training"
	}
	switch need := f.Need(); {
	case need < 0:
		return "Whether the model fits in " + under + " cannot be told while a size is unknown."
	case need <= f.MaxMemory:
		return fmt.Sprintf("The whole model fits in %s: it needs %s.", under, text.Bytes(need))
	default:
		return fmt.Sprintf("The whole model does not fit in %s: it needs %s.", under, text.Cap(need))
	}
}

// Next says what to do about the verdict; the Advice's command, if there is one, follows it. It may be empty.
func (f *Findings) Next() string {
	if f.Fit != "" {
		return ""
	}
	judged := f.Judged()
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if f.MaxMemory > 0 {
		say("%s", f.Answer())
	}
	switch {
	case f.Training != "" || judged.Whole == cost.Unknown || judged.SmallestCap == cost.Unknown:
	case f.MaxMemory > 0 && f.MaxMemory >= judged.Whole:
	case f.MaxMemory > 0 && f.MaxMemory < judged.SmallestCap:
		say("No cuts reach %s, though --tile or --tile-grid may.", text.Bytes(f.MaxMemory))
	case f.Advice == nil:
		say("Cutting would save little by the %s measure, though --tile or --tile-grid may help.", judged.Measure)
	}
	if a := f.Advice; a != nil {
		needs := ""
		if a.NeedsData {
			needs = ", once its data file is beside it (plan needs none)"
		}
		say("To cut it into %s of at most %s%s:", text.Count(a.Segments, "segment"), text.Cap(a.MaxMemory), needs)
	}
	return strings.Join(sentences, " ")
}

// Type words the type and shape of a group: "float32[1,16,8192,8192]".
func Type(g cost.Group) string {
	if g.Shape == nil {
		return "sequence of " + g.DType
	}
	return g.DType + text.Shorten(text.Shape(g.Shape), 48)
}

// Each words the size of one tensor of a group: "4 GiB each".
func Each(g cost.Group) string {
	if g.Count == 1 {
		return text.Bytes(g.Bytes)
	}
	return text.Bytes(g.Bytes) + " each"
}

// Share words a part of a whole in percent. It is empty if the whole is unknown or nothing.
func Share(part, whole int64) string {
	if whole <= 0 {
		return ""
	}
	switch percent := 100 * float64(part) / float64(whole); {
	case part > 0 && percent < 1:
		return "<1%"
	case part < whole && percent > 99:
		return "99%"
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}

// Size words a size that may be unknown.
func Size(bytes int64) string {
	if bytes < 0 {
		return "unknown"
	}
	return text.Bytes(bytes)
}

// Source words where the tensors of a group come from: their operators, or else the first one's name.
func Source(g cost.Group, width int) string {
	if len(g.Ops) == 0 || slices.Equal(g.Ops, []string{"Constant"}) {
		return text.Shorten(g.Name, width)
	}
	listed := text.Shorten(g.Ops[0], width)
	for i, op := range g.Ops[1:] {
		op = text.Safe(op)
		if len(listed)+len(op)+6 > width {
			return fmt.Sprintf("%s +%d", listed, len(g.Ops)-1-i)
		}
		listed += ", " + op
	}
	return listed
}
