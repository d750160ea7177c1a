package structure

import (
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// attention is the nodes from the product of queries and keys, through a Softmax, to the product with the values.
// It is nil if the Softmax is not that of attention.
func (f *finder) attention(softmax ir.NodeID) []ir.NodeID {
	scores := f.pathToProduct(softmax, f.producers)
	mixing := f.pathToProduct(softmax, f.readers)
	if scores == nil || mixing == nil {
		return nil
	}
	// Learned queries are weights, but two layers of weights round a Softmax are no attention.
	if len(f.activeReads(scores[0]))+len(f.activeReads(mixing[0])) < 3 {
		return nil
	}
	return append(scores, mixing...)
}

// producers are the nodes that make the activations that id reads.
func (f *finder) producers(id ir.NodeID) []ir.NodeID {
	var producers []ir.NodeID
	for _, v := range f.activeReads(id) {
		if producer := f.Value(v).Producer; producer != ir.None {
			producers = append(producers, producer)
		}
	}
	return producers
}

// shapesScores reports whether a node may stand between the two products of attention.
func shapesScores(n *ir.Node) bool {
	if n.Is(op.Gathers) {
		return false
	}
	return n.Is(op.Elementwise|op.MovesData|op.Quantize|op.Dequantize) || n.IsOp("ReduceMax") || n.IsOp("Dropout")
}

// pathToProduct searches breadth first, and returns the nodes from the nearest product back to start, or nil.
func (f *finder) pathToProduct(start ir.NodeID, neighbours func(ir.NodeID) []ir.NodeID) []ir.NodeID {
	const mostVisited = 64
	cameFrom := map[ir.NodeID]ir.NodeID{start: ir.None}
	queue := []ir.NodeID{start}
	for len(queue) > 0 && len(cameFrom) < mostVisited {
		current := queue[0]
		queue = queue[1:]
		for _, next := range neighbours(current) {
			if _, seen := cameFrom[next]; seen {
				continue
			}
			cameFrom[next] = current
			if f.Node(next).Is(op.Product) {
				return pathFrom(next, cameFrom)
			}
			if shapesScores(f.Node(next)) {
				queue = append(queue, next)
			}
		}
	}
	return nil
}

func pathFrom(last ir.NodeID, cameFrom map[ir.NodeID]ir.NodeID) []ir.NodeID {
	var path []ir.NodeID
	for id := last; id != ir.None; id = cameFrom[id] {
		path = append(path, id)
	}
	return path
}
