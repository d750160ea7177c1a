package row

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
)

// ExtractRemedy is for a cut that only a size which depends on data prevents, as in a vocoder. Taken out as a model of
// its own, the part after the node that decides the size has inputs whose shape can be fixed.
func (r *Row) ExtractRemedy(cut int) []*text.Message {
	if r.Cuts[cut].Level != structure.Uncuttable || r.Cuts[cut].why != nil {
		return nil
	}
	return r.extractAround(cut)
}

// HostExtractRemedy is the same for layers that the host has because their size depends on data.
func (r *Row) HostExtractRemedy() []*text.Message {
	isBounded := func(v ir.ValueID) bool { return r.Model.Info(v).Bounded }
	for cut, id := range r.Timeline.Steps {
		if n := r.Model.Node(id); r.Host[id] && n.Is(op.Multiplies) && slices.ContainsFunc(n.Reads, isBounded) {
			return r.extractAround(cut)
		}
	}
	return nil
}

func (r *Row) extractAround(cut int) []*text.Message {
	from, ok := r.bestPlaceToExtract(cut)
	if !ok {
		return nil
	}
	m := r.Model
	part := r.Timeline.Part(timeline.Span{From: from, To: r.Len()})
	extract := []string{"onnxcut", "extract", text.PathArgument(m.File.Path), "-o", "rest.onnx"}
	split := []string{"onnxcut", "split", "rest.onnx", "-o", "rest"}
	extract = append(extract, text.SizeFlags(m.Dims, m.GivenShapes)...)
	for _, v := range part.Inputs {
		extract = append(extract, "--inputs", m.Value(v).Name)
		if m.Info(v).Bounded {
			split = append(split, text.SizeFlags(nil, map[string][]int64{m.Value(v).Name: m.Info(v).Dims})...)
		}
	}
	for _, v := range part.Outputs {
		extract = append(extract, "--outputs", m.Value(v).Name)
	}
	return []*text.Message{text.Messagef("take out the part after the size is decided, and split it at a fixed size, "+
		"to which the host pads its inputs:\n      %s\n      %s ...", text.ShellLine(extract), text.ShellLine(split))}
}

// bestPlaceToExtract looks at the steps around a cut that no other cut parts from it. It picks the place that the fewest
// tensors cross, after the last step that decides a size and before half of the work that follows is done.
func (r *Row) bestPlaceToExtract(cut int) (int, bool) {
	end := cut
	for r.Cuts[end].Level == structure.Uncuttable {
		end++
	}
	start := end
	for start > 0 && !r.decidesSize(start-1) {
		start--
	}
	if start == 0 || start == end {
		return 0, false
	}
	workBefore := make([]int64, end-start+1)
	for p := start; p < end; p++ {
		workBefore[p-start+1] = op.Plus(workBefore[p-start], r.Model.MACs(r.Timeline.Steps[p], nil))
	}
	tensors := r.Timeline.CountAcross(func(ir.ValueID) bool { return true })
	unfit := r.Timeline.CountAcross(func(v ir.ValueID) bool {
		_, isInFile := r.Model.AsOpened().Graph.Lookup(r.Model.Value(v).Name) // extract does not see what a pass made
		return r.Model.Info(v).Container || !isInFile
	})
	best := 0
	for p := start; p < end && workBefore[p-start] <= workBefore[end-start]/2; p++ {
		// Of equal places, a later one leaves more arithmetic on indices behind.
		isAsGood := tensors[p] == tensors[best] && workBefore[p-start] == workBefore[max(best-start, 0)]
		if unfit[p] == 0 && (best == 0 || tensors[p] < tensors[best] || isAsGood && workBefore[end-start] > 0) {
			best = p
		}
	}
	return best, best > 0
}

// decidesSize reports whether the size of a step's result depends on the values that it reads.
func (r *Row) decidesSize(position int) bool {
	n := r.Timeline.Step(position)
	isBounded := func(v ir.ValueID) bool { return v != ir.None && r.Model.Info(v).Bounded }
	isGiven := func(v ir.ValueID) bool { return isBounded(v) && r.Model.GivenShapes[r.Model.Value(v).Name] != nil }
	return slices.ContainsFunc(n.Outputs, isGiven) ||
		slices.ContainsFunc(n.Outputs, isBounded) && (n.Is(op.SizeFromData) || !slices.ContainsFunc(n.Reads, isBounded))
}
