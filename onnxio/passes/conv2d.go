package passes

import (
	"fmt"

	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/conv2d"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Conv2D turns a 1-D Conv, and a 3-D Conv whose depth stride equals its depth, into a 2-D one. The 3-D Conv's steps
// along the depth become the batch.
func Conv2D() onnxio.Pass { return conv2DWith("batch") }

// Conv2DAlongHeight is Conv2D for tools that cannot change the batch. Of the 3-D Convs it rewrites only patch
// embeddings, whose frames it stacks along the height.
func Conv2DAlongHeight() onnxio.Pass { return conv2DWith("height") }

var framesByName = map[string]conv2d.Frames{"batch": conv2d.InBatch, "height": conv2d.AlongHeight}

func conv2DWith(frames string) onnxio.Pass {
	found := func(c conv2d.Counts) string { return both(count(c.OneD, "1-D Conv"), count(c.ThreeD, "3-D Conv")) }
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
