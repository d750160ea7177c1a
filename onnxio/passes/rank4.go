package passes

import (
	"github.com/onnxcut/onnxcut/internal/analysis/rank"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rank4"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Rank4 rewrites the nodes on tensors of five or more axes, so that they work on at most four. A model input or output
// keeps its shape, and one Reshape. Operators that need their axes, such as a true 3-D Conv, stay.
func Rank4() onnxio.Pass {
	pass := lowering("rank4", "Join axes, so that no tensor has more than four", func(*model.Model) []bool { return nil })
	pass.MaxRank = 4
	return pass
}

// Rank4Unusual is Rank4, but leaves alone what stock vision transformers and 3-D networks do above rank 4.
func Rank4Unusual() onnxio.Pass {
	return lowering("rank4-unusual", "As rank4, but leave joint QKV, windows and 3-D networks as they are", rank.Ordinary)
}

// lowering makes a pass that leaves the nodes that keep marks.
func lowering(name, description string, keep func(*model.Model) []bool) onnxio.Pass {
	return onnxio.Pass{
		Name:        name,
		Description: description,
		Run: builtin(func(e *rewrite.Editor) error {
			return tidy(e, around("lowered ", count(rank4.Run(e, keep(e.Model())), "node"), " to rank 4"))
		}),
		Preview: preview(func(e *rewrite.Editor) string {
			return around("lower ", count(rank4.Count(e, keep(e.Model())), "node"), " to rank 4")
		}),
	}
}
