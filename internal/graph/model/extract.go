package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// Ends are the two ends of a part. An end that is left empty is the model's.
type Ends struct {
	Inputs, Outputs []ir.ValueID
	Starts          []ir.NodeID // nodes of the part that read its inputs
	// AsSegment says that both ends were given by nodes alone, as a plan gives those of a segment. The part then has
	// its inputs in a segment's order, and only those results of an end node that something else needs.
	AsSegment bool
	// FromModule and ToModule say that an end is a module or a block. The modules between them then keep the model's
	// inputs and outputs that are theirs, such as a layer's cache.
	FromModule, ToModule bool
}

// OpenCutError reports tensors that cross a hand-given cut without being named in it.
type OpenCutError struct {
	Missing []string
	*text.Message
}

// Unwrap gives the message, which the command words in flags.
func (e *OpenCutError) Unwrap() error { return e.Message }

// Extract finds the part between two ends. It also returns the model that the part belongs to, which is m as it is
// when the part's inputs are fed from outside.
func (m *Model) Extract(ends Ends) (*Model, *Part, error) {
	inputs, err := m.inputsOf(ends)
	if err != nil {
		return nil, nil, err
	}
	if ends.FromModule {
		inputs, ends.Outputs = m.withInnerEnds(inputs, ends)
	}
	fed, err := m.fedWith(inputs)
	if err != nil {
		return nil, nil, err
	}
	part, err := fed.cut(inputs, lists.Distinct(ends.Outputs))
	if err != nil {
		return nil, nil, err
	}
	for _, id := range part.Nodes {
		if err := fed.Shapes.Failures[id]; err != nil {
			return nil, nil, err
		}
	}
	if ends.AsSegment {
		slices.Sort(part.Inputs)
		part.Outputs = fed.withoutIdleResults(part)
	}
	return fed, part, fed.sketchEnds(part)
}

// withInnerEnds adds the model's inputs that first matter after the start, and the model's outputs that are made on
// the way to a module. An input that also leads to the start is not added, since it skips the cut.
func (m *Model) withInnerEnds(given []ir.ValueID, ends Ends) (inputs, outputs []ir.ValueID) {
	_, leadsToStart := m.between(nil, given)
	_, needed := m.between(given, m.outputsOrDefault(given, ends.Outputs))
	isInnerInput := func(v ir.ValueID) bool { return needed[v] && !leadsToStart[v] }
	inputs = slices.Concat(given, lists.Filter(m.Graph.Inputs, isInnerInput))
	afterStart := m.downstreamOf(inputs)
	isInnerOutput := func(v ir.ValueID) bool {
		source := m.beforeViews(v, needed)
		isEnd := slices.Contains(inputs, source) || slices.Contains(ends.Outputs, source)
		return ends.ToModule && needed[source] && afterStart[source] && !isEnd
	}
	return inputs, slices.Concat(ends.Outputs, lists.Filter(m.Graph.Outputs, isInnerOutput))
}

// beforeViews goes back from v to the first needed value, through the casts and rearrangements that exporters put
// before an output.
func (m *Model) beforeViews(v ir.ValueID, needed []bool) ir.ValueID {
	for !needed[v] {
		n := m.Graph.Producer(v)
		if n == nil || !n.Is(op.View|op.Cast) && !n.IsOp("Transpose") || len(n.Reads) != 1 {
			break
		}
		v = n.Reads[0]
	}
	return v
}

// outputsOrDefault is outputs or, if there are none, those of the model's that follow from inputs.
func (m *Model) outputsOrDefault(inputs, outputs []ir.ValueID) []ir.ValueID {
	if len(outputs) > 0 {
		return outputs
	}
	downstream := m.downstreamOf(inputs)
	return lists.Filter(m.Graph.Outputs, func(v ir.ValueID) bool { return len(inputs) == 0 || downstream[v] })
}

// fedWith returns a copy of m in which nothing is folded that rests on the elements of inputs, and in which a shape
// that was given for one of them is exact.
func (m *Model) fedWith(inputs []ir.ValueID) (*Model, error) {
	fed := new(*m)
	fed.Shapes = new(*m.Shapes)
	changesInference := func(v ir.ValueID) bool {
		_, isGiven := m.GivenShapes[m.Value(v).Name]
		return m.Static[v] || isGiven && m.Value(v).Origin == ir.Computed
	}
	if !slices.ContainsFunc(inputs, changesInference) {
		return fed, nil
	}
	var err error
	fed.Shapes, err = shape.Infer(m.IR, m.optionsFedWith(inputs))
	if err != nil {
		return nil, err
	}
	fed.assignRoles(inputs...)
	return fed, nil
}

func (m *Model) optionsFedWith(inputs []ir.ValueID) shape.Options {
	opts := shape.Applicable(m.IR, m.shapeOptions())
	opts.Fed = inputs
	return opts
}

// cut finds the part from inputs to outputs, and fails unless it is closed.
func (m *Model) cut(inputs, outputs []ir.ValueID) (*Part, error) {
	outputs = m.outputsOrDefault(inputs, outputs)
	isGiven := len(inputs) > 0
	if !isGiven {
		inputs = m.Graph.Inputs
	}
	part, needed := m.between(inputs, outputs)
	if isGiven {
		if err := m.checkCut(part, inputs, needed, m.downstreamOf(inputs)); err != nil {
			return nil, err
		}
	}
	if len(part.Nodes) == 0 && !slices.ContainsFunc(outputs, m.IsFolded) {
		return nil, errors.New("no node lies between the two ends; give an end that comes after the start")
	}
	return part, nil
}

// downstreamOf marks values, and all that is computed from their elements.
func (m *Model) downstreamOf(values []ir.ValueID) []bool {
	downstream := make([]bool, len(m.Graph.Values))
	for _, v := range values {
		downstream[v] = true
	}
	for id, n := range m.Graph.All() {
		if m.Roles[id] != Folded && slices.ContainsFunc(n.Reads, func(v ir.ValueID) bool { return downstream[v] }) {
			for _, v := range n.Results() {
				downstream[v] = !m.Static[v]
			}
		}
	}
	return downstream
}

// between walks back from outputs as far as inputs, and also returns every value that it met.
func (m *Model) between(inputs, outputs []ir.ValueID) (part *Part, needed []bool) {
	isInput := lists.Set(inputs)
	part = &Part{Outputs: outputs}
	needed = make([]bool, len(m.Graph.Values))
	for _, v := range outputs {
		needed[v] = true
	}
	for id, n := range slices.Backward(m.Graph.Nodes) {
		if m.Roles[id] != Folded &&
			slices.ContainsFunc(n.Outputs, func(v ir.ValueID) bool { return v != ir.None && needed[v] && !isInput[v] }) {
			part.Nodes = append(part.Nodes, ir.NodeID(id))
			for _, v := range n.Reads {
				needed[v] = true
			}
		}
	}
	slices.Reverse(part.Nodes)
	part.Inputs = lists.Filter(inputs, func(v ir.ValueID) bool { return needed[v] })
	return part, needed
}

// checkCut fails if the part needs a model input that was not given, or has no use for one that was.
func (m *Model) checkCut(part *Part, inputs []ir.ValueID, needed, downstream []bool) error {
	isInput := lists.Set(inputs)
	loose := lists.Filter(m.Graph.Inputs, func(v ir.ValueID) bool { return needed[v] && !isInput[v] })
	if len(part.Inputs) == 0 || len(loose) == 0 && len(part.Inputs) < len(inputs) {
		unused := slices.DeleteFunc(slices.Clone(inputs), func(v ir.ValueID) bool { return needed[v] })
		return fmt.Errorf("the outputs do not depend on %s; leave it out, or give an end that comes after it",
			text.List(m.Graph.Names(unused), 5))
	}
	if len(loose) == 0 {
		return nil
	}
	names := m.Graph.Names(m.entering(part, m.downstreamOf(loose), downstream))
	message := text.Messagef("the cut misses %s crossing it: %s; add each to %s, or start at a point that nothing skips",
		text.Count(len(names), "tensor"), text.List(names, 8), option.EndsInputs)
	if m.Shapes.Unbound != nil {
		message = text.Messagef("%w; those that only carry sizes stop crossing once %s or %s fixes the model's inputs",
			message, option.Dims, option.Shapes)
	}
	return &OpenCutError{names, message}
}

// entering lists the tensors that come from elsewhere at the places where they join what follows from the part's
// inputs. That helps more than naming the model's inputs far behind them.
func (m *Model) entering(part *Part, fromElsewhere, fromInputs []bool) []ir.ValueID {
	var joining []ir.ValueID
	for _, id := range part.Nodes {
		if reads := m.Node(id).Reads; slices.ContainsFunc(reads, func(v ir.ValueID) bool { return fromInputs[v] }) {
			joining = append(joining, reads...)
		}
	}
	joining = append(joining, part.Outputs...)
	return slices.DeleteFunc(lists.Distinct(joining), func(v ir.ValueID) bool { return !fromElsewhere[v] || fromInputs[v] })
}

// sketchEnds works out what can be declared of the ends whose size is not fixed. A file must give each a type and a
// rank, though we ask no more of the model's own ends than its file says.
func (m *Model) sketchEnds(part *Part) error {
	open := slices.DeleteFunc(slices.Concat(part.Inputs, part.Outputs), m.IsFixed)
	if len(open) == 0 {
		return nil
	}
	m.Shapes.Sketches = shape.Sketches(m.IR, m.optionsFedWith(part.Inputs), open)
	for _, v := range open {
		value, info := m.Value(v), m.Info(v)
		declared := m.Declare(v, nil).GetType().GetTensorType()
		isComplete := m.hasType(v) && (declared == nil || declared.GetShape() != nil)
		if isComplete || m.hasType(v) && (value.Origin == ir.Input || value.IsOutput) {
			continue
		}
		cause := "its element type is unknown"
		if info.Gap != nil {
			cause = info.Gap.Detail
		}
		err := &UnknownSizeError{Tensor: value.Name, message: text.Messagef(
			"a part cannot start or end at %s, whose type or rank is unknown (%s); give its shape with %s, or choose another tensor",
			text.Quote(value.Name), cause, shapeOption(value.Name, ""))}
		if producer := m.Graph.Producer(v); producer != nil {
			err.Node = producer.Name
		}
		return err
	}
	return nil
}
