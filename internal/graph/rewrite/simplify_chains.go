package rewrite

import (
	"cmp"
	"slices"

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
	if len(order) <= 1 && slices.Equal(sourceDims, resultDims) {
		return e.bypass(result, source)
	}
	if slices.ContainsFunc(chain[:len(chain)-1], e.isShared) {
		return false
	}
	at, operand := e.At(last), e.Name(source)
	if len(order) <= 1 {
		at.Define(e.Name(result), "Reshape", []string{operand, e.AddInts(resultDims...)})
		return true
	}
	dims, perm, ok := order.asTranspose(resultDims, sourceDims)
	if !ok {
		return false
	}
	if !slices.Equal(dims, sourceDims) {
		// A lone Transpose keeps its shapes, by which parsers recognise a pattern such as Swin's windows.
		if len(chain) <= 2 || e.countTransposes(chain) == 1 {
			return false
		}
		dims, perm, _ = order.asTranspose(resultDims, slices.Repeat([]int64{1}, len(resultDims)))
		operand = at.Reshape(operand, dims)
	}
	at.Define(e.Name(result), "Transpose", []string{operand}, Attr("perm", perm))
	return true
}

func (e *Editor) countTransposes(chain []ir.NodeID) (count int) {
	for _, link := range chain {
		if e.model.Node(link).IsOp("Transpose") {
			count++
		}
	}
	return count
}

// isShared reports whether the result of a link is needed outside its chain.
func (e *Editor) isShared(link ir.NodeID) bool {
	result := e.model.Value(e.model.Node(link).Output(0))
	return len(result.Readers) > 1 || result.IsOutput
}

// run is one of the nested loops that visit a chain's source in the order of its result. Its length is above 1.
type run struct{ length, stride int64 }

// elementOrder lists such loops, the outermost first. With one or none, the order is that of the source.
type elementOrder []run

// orderAfter fails if a Transpose divides the elements in a way that no nested loops describe.
func (e *Editor) orderAfter(chain []ir.NodeID) (elementOrder, bool) {
	count := int64(1)
	for _, d := range e.model.Info(e.model.Node(chain[0]).Input(0)).Dims {
		count *= d
	}
	var order elementOrder
	if count > 1 {
		order = elementOrder{{count, 1}}
	}
	for _, link := range chain {
		n := e.model.Node(link)
		if !n.IsOp("Transpose") {
			continue
		}
		dims := e.model.Info(n.Input(0)).Dims
		byAxis, ok := order.byAxis(dims)
		if !ok {
			return nil, false
		}
		order = nil
		for _, axis := range Permutation(n, len(dims)) {
			for _, r := range byAxis[axis] {
				order = order.followedBy(r)
			}
		}
	}
	return order, true
}

func (o elementOrder) followedBy(r run) elementOrder {
	if last := len(o) - 1; last >= 0 && o[last].stride == r.length*r.stride {
		o[last] = run{o[last].length * r.length, r.stride}
		return o
	}
	return append(o, r)
}

// byAxis shares the loops out among the axes of a shape, dividing them where it must.
func (o elementOrder) byAxis(dims []int64) ([]elementOrder, bool) {
	rest, axes := slices.Clone(o), make([]elementOrder, len(dims))
	for axis, length := range dims {
		for length > 1 {
			switch next := rest[0]; {
			case length%next.length == 0:
				axes[axis] = append(axes[axis], next)
				length /= next.length
				rest = rest[1:]
			case next.length%length == 0:
				rest[0].length /= length
				axes[axis] = append(axes[axis], run{length, next.stride * rest[0].length})
				length = 1
			default:
				return nil, false
			}
		}
	}
	return axes, true
}

// asTranspose finds a shape of the source, and a permutation of it, that give the result. Axes of length 1 go where
// like has them, if they can.
func (o elementOrder) asTranspose(resultDims, like []int64) (dims, perm []int64, ok bool) {
	byAxis, ok := o.byAxis(resultDims)
	var long, single []int // the result's axes
	for axis, loops := range byAxis {
		switch len(loops) {
		case 0:
			single = append(single, axis)
		case 1:
			long = append(long, axis)
		default:
			return nil, nil, false
		}
	}
	if !ok {
		return nil, nil, false
	}
	slices.SortFunc(long, func(a, b int) int { return cmp.Compare(byAxis[b][0].stride, byAxis[a][0].stride) })
	perm = make([]int64, len(resultDims))
	for place := range perm {
		from := &long
		if len(long) == 0 || len(single) > 0 && place < len(like) && like[place] == 1 {
			from = &single
		}
		axis := (*from)[0]
		*from = (*from)[1:]
		perm[axis] = int64(place)
		dims = append(dims, resultDims[axis])
	}
	return dims, perm, true
}
