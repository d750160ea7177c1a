package onnxio

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/analysis/names"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Ends name the two ends of a part. An end that is left empty is the model's: all the inputs that are needed, or all
// the outputs that depend on the given start.
//
// Any name may be that of a tensor, a node, a module of the exported program or a block. The last three are included
// in the part. Where a tensor and a node share a name, Inputs and Outputs mean the tensor. A range of modules or
// blocks also takes and gives the model's inputs and outputs that belong to those inside it, such as their caches.
type Ends struct {
	Inputs, Outputs []string
	// StartNodes and EndNodes of a segment, given together, give that segment.
	StartNodes, EndNodes []string
}

// Extract returns the part between two ends. It fails with a *NameError for a name that the model lacks, with an
// *OpenCutError if the part would need a tensor that is not among its inputs, and with an *UnknownSizeError if not
// even the rank of an end can be told.
//
// It needs no sizes: in a model that was opened with Options.Symbolic, what is left open stays open in the part.
// A shape in Options.Shapes for an input of the part is exact, even if the model makes that tensor's size from data.
func (m *Model) Extract(ends Ends) (*Part, error) {
	resolved, err := resolveEnds(m.core(), ends)
	if err != nil {
		return nil, publicError(err)
	}
	core, part, err := m.core().Extract(resolved)
	if err != nil {
		return nil, publicError(err)
	}
	return (*Part)(model.NewPartHandle(core, part)), nil
}

func resolveEnds(m *model.Model, ends Ends) (model.Ends, error) {
	finder := names.New(m)
	resolved := model.Ends{
		AsSegment: len(ends.StartNodes) > 0 && len(ends.EndNodes) > 0 && len(ends.Inputs)+len(ends.Outputs) == 0,
	}
	addStart := func(named names.Named) {
		if named.Tensor != ir.None {
			resolved.Inputs = append(resolved.Inputs, named.Tensor)
		}
		resolved.Starts = append(resolved.Starts, startsAmong(m, named.Nodes, finder.Operands(named))...)
		resolved.FromModule = resolved.FromModule || len(named.Nodes) > 1
	}
	addEnd := func(named names.Named) {
		resolved.Outputs = append(resolved.Outputs, finder.Results(named)...)
		resolved.ToModule = resolved.ToModule || len(named.Nodes) > 1
	}
	findEndNode := func(name string) (names.Named, error) {
		if v, ok := m.ConstantOutput(name); ok {
			return names.Named{Tensor: v}, nil
		}
		return finder.FindNodes(name)
	}
	for _, list := range []struct {
		names []string
		find  func(string) (names.Named, error)
		add   func(names.Named)
	}{
		{ends.Inputs, finder.Find, addStart},
		{ends.StartNodes, finder.FindNodes, addStart},
		{ends.Outputs, finder.Find, addEnd},
		{ends.EndNodes, findEndNode, addEnd},
	} {
		for _, name := range list.names {
			named, err := list.find(name)
			if err != nil {
				return resolved, err
			}
			before := len(resolved.Inputs) + len(resolved.Starts) + len(resolved.Outputs)
			list.add(named)
			if len(resolved.Inputs)+len(resolved.Starts)+len(resolved.Outputs) == before {
				return resolved, fmt.Errorf("%s handles only constants, or nothing that the model needs, so a part "+
					"cannot start or end there; give a name that handles an activation", text.Quote(name))
			}
		}
	}
	return resolved, nil
}

// startsAmong picks the nodes of a module that read what goes into it. A node that is named alone is always picked.
func startsAmong(m *model.Model, nodes []ir.NodeID, operands []ir.ValueID) []ir.NodeID {
	return slices.DeleteFunc(slices.Clone(nodes), func(id ir.NodeID) bool {
		readsOperand := slices.ContainsFunc(m.Node(id).Reads, func(v ir.ValueID) bool { return slices.Contains(operands, v) })
		runs := m.Roles[id] == model.Step || m.Roles[id] == model.Attached
		return !readsOperand || !runs && len(nodes) > 1
	})
}

// Dims gives the dimensions that the part's file declares for one of its inputs or outputs: each is a number, the name
// of a symbolic dimension, or "?". It is nil for any other name, and for a value that is no tensor or has no rank.
func (p *Part) Dims(name string) []string {
	m, part := p.core()
	v, found := m.Graph.Lookup(name)
	if !found || !slices.Contains(part.Inputs, v) && !slices.Contains(part.Outputs, v) {
		return nil
	}
	declared := m.Declare(v, part.Tiling).GetType().GetTensorType().GetShape()
	if declared == nil {
		return nil
	}
	return lists.Map(declared.GetDim(), func(d *onnxpb.Dimension) string {
		if d.DimValue != nil {
			return strconv.FormatInt(d.GetDimValue(), 10)
		}
		return cmp.Or(d.GetDimParam(), "?")
	})
}

// Warnings names each end of the part that lies inside a group of nodes that vendors' parsers take as one layer.
func (p *Part) Warnings() (warnings []string) {
	m, part := p.core()
	inPart := lists.Set(part.Nodes)
	// A unit is only harmed if the part holds some of it, and not all.
	kindAt := map[ir.ValueID]structure.Kind{}
	for _, unit := range structure.Units(m) {
		for _, reader := range unit.Nodes {
			for _, read := range m.Node(reader).Reads {
				for _, v := range []ir.ValueID{read, m.Carrier(read)} {
					producer := m.Value(m.Carrier(v)).Producer
					if _, inUnit := slices.BinarySearch(unit.Nodes, producer); inUnit && inPart[producer] != inPart[reader] {
						kindAt[v] = unit.Kind
					}
				}
			}
		}
	}
	for _, v := range slices.Concat(part.Inputs, part.Outputs) {
		kind, isInside := kindAt[v]
		if !isInside && m.Carrier(v) != v {
			kind = "an operator with its DequantizeLinear"
			isInside = true
		}
		if isInside && !m.Value(v).IsOutput {
			warnings = append(warnings, fmt.Sprintf("%s lies inside %s, which vendors' parsers take as one layer; "+
				"a parser may refuse the part, or run it slowly", text.Quote(m.Value(v).Name), kind))
		}
	}
	return warnings
}
