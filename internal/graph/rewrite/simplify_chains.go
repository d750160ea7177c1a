package rewrite

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// maxChain is the most nodes of a chain that are looked at together.
const maxChain = 8

// shortenChains replaces runs of Reshape, Transpose and their kin by fewer nodes that put the elements in the same
// order. No rank rises.
func (e *Editor) shortenChains() {
	consumed := make([]bool, len(e.model.Graph.Nodes))
	for id := ir.NodeID(len(consumed) - 1); id >= 0; id-- {
		if consumed[id] {
			continue
		}
		chain := e.chainEndingAt(id)
		for len(chain) > 1 && !e.shorten(chain) {
			chain = chain[1:]
		}
		for _, link := range chain {
			consumed[link] = true
		}
	}
}

func (e *Editor) chainEndingAt(id ir.NodeID) (chain []ir.NodeID) {
	for id != ir.None && len(chain) < maxChain && e.onlyReorders(e.model.Node(id)) {
		chain = append(chain, id)
		id = e.model.Value(e.model.Node(id).Input(0)).Producer
	}
	slices.Reverse(chain)
	return chain
}

func (e *Editor) onlyReorders(n *ir.Node) bool {
	return (n.Is(op.View) || n.IsOp("Transpose")) && n.Domain == op.Standard && len(n.Outputs) == 1 &&
		e.model.IsProved(n.Input(0)) && e.model.IsProved(n.Output(0)) && e.model.Info(n.Output(0)).Bytes > 0 && e.model.Opset() >= 5
}

// shorten replaces a chain if that leaves fewer nodes.
func (e *Editor) shorten(chain []ir.NodeID) bool {
	last := chain[len(chain)-1]
	source, result := e.model.Node(chain[0]).Input(0), e.model.Node(last).Output(0)
	sourceDims, resultDims := e.model.Info(source).Dims, e.model.Info(result).Dims
	order, ok := e.orderAfter(chain)
	if !ok {
		return false
	}
	if len(order) == 0 && slices.Equal(sourceDims, resultDims) {
		return e.bypass(result, source)
	}
	if slices.ContainsFunc(chain[:len(chain)-1], e.isShared) {
		return false
	}
	at, operand := e.At(last), e.Name(source)
	if len(order) == 0 {
		at.Define(e.Name(result), "Reshape", []string{operand, e.AddInts(resultDims...)})
		return true
	}
	dims, perm, ok := order.AsTransposeTo(resultDims, sourceDims)
	if !ok {
		return false
	}
	if !slices.Equal(dims, sourceDims) {
		// A lone Transpose keeps its shapes, by which parsers recognise a pattern such as Swin's windows.
		isView := func(link ir.NodeID) bool { return e.model.Node(link).Is(op.View) }
		if transposes := slices.DeleteFunc(slices.Clone(chain), isView); len(chain) <= 2 || len(transposes) == 1 {
			return false
		}
		dims, perm, _ = order.AsTransposeTo(resultDims, slices.Repeat([]int64{1}, len(resultDims)))
		operand = at.Op("Reshape", []string{operand, e.AddInts(dims...)})
	}
	at.Define(e.Name(result), "Transpose", []string{operand}, Attr("perm", perm))
	return true
}

// isShared reports whether the result of a link is needed outside its chain.
func (e *Editor) isShared(link ir.NodeID) bool {
	result := e.model.Value(e.model.Node(link).Output(0))
	return len(result.Readers) > 1 || result.IsOutput
}

// orderAfter is the order in which a chain's result holds the elements of its source.
func (e *Editor) orderAfter(chain []ir.NodeID) (order strided.Order, ok bool) {
	for _, link := range chain {
		if n := e.model.Node(link); n.IsOp("Transpose") {
			dims := e.model.Info(n.Input(0)).Dims
			order, ok = order.Transposed(dims, attr.Perm(n, len(dims)))
			if !ok {
				return nil, false
			}
		}
	}
	return order, true
}
