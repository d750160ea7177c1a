package passes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/analysis/rank"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/conv2d"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rank4"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rotary"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Rotary writes a rotary position embedding as x*C + (x@P)*S, whatever the exporter's spelling. Finite values do not
// change. It leaves other permutations, and a tensor into which the graph itself puts an infinity.
func Rotary() onnxio.Pass {
	found := func(regions int) string { return count(regions, "rotary embedding") }
	return onnxio.Pass{
		Name:        "rotary",
		Description: "Write a rotary embedding as x*C + (x@P)*S",
		Run: builtin(func(e *rewrite.Editor) error {
			return tidy(e, around("rewrote ", found(rotary.Run(e)), " with MatMul"))
		}),
		Preview: preview(func(e *rewrite.Editor) string { return around("rewrite ", found(rotary.Count(e)), " with MatMul") }),
	}
}

// Conv2D turns a 1-D Conv, and a 3-D Conv whose depth stride equals its depth, into a 2-D one. The 3-D Conv's steps
// along the depth become the batch.
func Conv2D() onnxio.Pass { return conv2DWith("batch") }

// Conv2DAlongHeight is Conv2D for tools that cannot change the batch. Of the 3-D Convs it rewrites only patch
// embeddings, whose frames it stacks along the height.
func Conv2DAlongHeight() onnxio.Pass { return conv2DWith("height") }

var framesByName = map[string]conv2d.Frames{"batch": conv2d.InBatch, "height": conv2d.AlongHeight}

func conv2DWith(frames string) onnxio.Pass {
	found := func(c conv2d.Counts) string {
		counts := []string{count(c.OneD, "1-D Conv"), count(c.ThreeD, "3-D Conv")}
		return strings.Join(slices.DeleteFunc(counts, func(words string) bool { return words == "" }), " and ")
	}
	return onnxio.Pass{
		Name:        "conv2d",
		Description: "Make a 2-D Conv of a 1-D one, and of a 3-D one whose depth stride equals its depth",
		Arguments:   map[string]string{"frames": frames},
		Run: builtin(func(e *rewrite.Editor) error {
			place, known := framesByName[e.Argument("frames")]
			if !known {
				return fmt.Errorf("it cannot put frames in %s; give batch or height", text.Quote(e.Argument("frames")))
			}
			return tidy(e, around("made ", found(conv2d.Run(e, place)), " 2-D"))
		}),
		Preview: func(m *onnxio.Model) string {
			return around("make ", found(conv2d.Count(model.Of(m), framesByName[frames])), " 2-D")
		},
	}
}

// Rank4 rewrites the nodes on tensors of five or more axes, so that they work on at most four. A model input or output
// keeps its shape, and one Reshape. Operators that need their axes, such as a true 3-D Conv, stay.
func Rank4() onnxio.Pass {
	pass := lowering("rank4", "Join axes, so that no tensor has more than four", func(*model.Model) []bool { return nil })
	lower := pass.Run
	pass.Run = func(e *onnxio.Editor) error {
		(*rewrite.Editor)(e).LimitRank(4)
		return lower(e)
	}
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
