// Package conv2d turns convolutions over one or three axes into convolutions over two.
package conv2d

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// Frames says where a 3-D Conv's steps along the depth go.
type Frames uint8

// The places for frames.
const (
	InBatch     Frames = iota
	AlongHeight        // for tools that cannot change the batch, and take other 3-D Convs: only a patch embedding is rewritten
)

// Counts says how many convolutions of each kind become 2-D.
type Counts struct{ OneD, ThreeD int }

// Count looks for what Run would rewrite.
func Count(m *model.Model, frames Frames) Counts {
	byAxes := map[int]int{}
	for id := range m.Graph.Nodes {
		if c, ok := read(m, ir.NodeID(id), frames); ok {
			byAxes[len(c.Sizes)]++
		}
	}
	return Counts{OneD: byAxes[1], ThreeD: byAxes[3]}
}

// Run rewrites every 1-D Conv, and every 3-D Conv whose filters take each frame at most once.
func Run(e *rewrite.Editor, frames Frames) Counts {
	w := emit.New(e)
	for id, n := range w.Model.Graph.All() {
		w.At(id)
		c, ok := read(w.Model, id, frames)
		switch {
		case ok && len(c.Sizes) == 1:
			define(w, c.node, c.withHeight(w))
		case ok:
			define(w, c.node, c.framesAsChannels(w, frames))
		case !w.FollowMove(id):
			followLayer(w, n)
		}
	}
	w.Flush()
	return Count(w.Model, frames)
}

func define(w *emit.Writer, n *ir.Node, result emit.Tensor) {
	w.Remember(n.Output(0), result)
	w.Define(n.Output(0), result)
}

// followLayer keeps the normalisation and activation after a new Conv in its shape, so that compilers still fuse them.
func followLayer(w *emit.Writer, n *ir.Node) {
	if !slices.ContainsFunc(n.Inputs, w.Remembers) || !emit.IsPlain(w.Model, n) {
		return
	}
	x := w.Tensor(n.Input(0))
	switch {
	case emit.IsElementwise(w.Model, n):
		if result, ok := w.OnSources(n); ok {
			define(w, n, result)
		}
	case n.IsOp("BatchNormalization") && len(n.Outputs) == 1 && n.Int("spatial", 1) == 1 && keepsChannels(x):
		define(w, n, x.Over(w.Repeat(n, w.Operands(n, x.Source()))))
	}
}

// keepsChannels reports whether axis 1 of x is axis 1 of its source.
func keepsChannels(x emit.Tensor) bool {
	source := x.Source().Dims
	if len(x.Dims) < 2 || len(source) < 2 {
		return false
	}
	if x.InOrder() {
		return slices.Equal(x.Dims[:2], source[:2])
	}
	if len(x.Dims) != 5 {
		return false
	}
	byFrame, ok := x.Transposed(swapChannelsAndFrames)
	return ok && byFrame.InOrder() && x.Dims[1] == source[1] && x.Dims[0]*x.Dims[2] == source[0]
}
