package structure_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

var attr = onnxtest.Attr

func (n net) image(size int) string { return n.Input("image", dtype.Float32, 1, 3, size, size) }

func (n net) silu(x string, in, out, size, stride int64) string {
	x = n.conv(x, in, out, size, stride)
	return n.Op("Mul", x, n.Op("Sigmoid", x))
}

func (n net) join(axis int, parts ...any) string {
	return n.Op("Concat", append(parts, attr("axis", axis))...)
}

// crossStage is the C2f module of YOLOv8.
func (n net) crossStage(x string, in, out int64, depth int, shortcut bool) string {
	x = n.silu(x, in, out, 1, 1)
	halves := n.Node("Split", x, attr("axis", 1), onnxtest.Results{x + "_a", x + "_b"}).GetOutput()
	parts, last := []any{halves[0], halves[1]}, halves[1]
	for range depth {
		branch := n.silu(n.silu(last, out/2, out/2, 3, 1), out/2, out/2, 3, 1)
		if shortcut {
			branch = n.Op("Add", last, branch)
		}
		parts, last = append(parts, branch), branch
	}
	return n.silu(n.join(1, parts...), int64(len(parts))*out/2, out, 1, 1)
}

func (n net) upsample(x string) string {
	return n.Op("Resize", x, "", n.Initializer(onnxtest.FloatTensor([]int64{4}, 1, 1, 2, 2)))
}

var cnns = map[string]func(n net, block func(string) string) string{
	"cross-stage modules of other widths and depths, with a neck and heads": func(n net, block func(string) string) string {
		x, width := n.silu(n.image(64), 3, 4, 3, 2), int64(4)
		var maps []string
		for _, depth := range []int{1, 3, 2} {
			x = n.silu(x, width, 2*width, 3, 2)
			width *= 2
			x = block(n.crossStage(x, width, width, depth, true))
			maps = append(maps, x)
		}
		middle := block(n.crossStage(n.join(1, n.upsample(x), maps[1]), 48, 16, 1, false))
		fine := block(n.crossStage(n.join(1, n.upsample(middle), maps[0]), 24, 8, 1, false))
		head := func(x string, width int64) string {
			branch := func() string { return n.conv(n.silu(n.silu(x, width, 8, 3, 1), 8, 8, 3, 1), 8, 4, 1, 1) }
			return n.Op("Reshape", n.join(1, branch(), branch()), n.Ints(1, 8, -1))
		}
		return n.join(2, head(fine, 8), head(middle, 16))
	},
	"modules whose two branches begin alike": func(n net, block func(string) string) string {
		x, width := n.image(32), int64(3)
		for i, depth := range []int{1, 3, 2} {
			half := int64(2 << i)
			x = n.silu(x, width, 2*half, 3, 2)
			deep := n.silu(x, 2*half, half, 1, 1)
			for range depth {
				deep = n.Op("Add", deep, n.silu(n.silu(deep, half, half, 1, 1), half, half, 3, 1))
			}
			width = 2 * half
			x = block(n.silu(n.join(1, deep, n.silu(x, width, half, 1, 1)), width, width, 1, 1))
		}
		return n.Op("GlobalAveragePool", x)
	},
	"fire modules": func(n net, block func(string) string) string {
		x, width := n.Op("Relu", n.conv(n.image(16), 3, 6, 3, 1)), int64(6)
		for _, narrow := range []int64{2, 2, 4, 4} {
			squeezed := n.Op("Relu", n.conv(x, width, narrow, 1, 1))
			x = block(n.join(1, n.conv(squeezed, narrow, 4*narrow, 1, 1), n.conv(squeezed, narrow, 4*narrow, 3, 1)))
			width = 8 * narrow
		}
		return n.Op("GlobalAveragePool", x)
	},
	"separable convolutions that widen at each step": func(n net, block func(string) string) string {
		x := n.Op("Relu", n.conv(n.image(16), 3, 2, 3, 1))
		for width := int64(2); width < 32; width *= 2 {
			x = n.Op("Relu", n.Op("Conv", x, n.Weight(width, 1, 3, 3), attr("group", width)))
			x = block(n.Op("Relu", n.conv(x, width, 2*width, 1, 1)))
		}
		return n.Op("GlobalAveragePool", x)
	},
}

func TestModulesRepeatAtOtherWidthsAndDepths(t *testing.T) {
	for name, build := range cnns {
		t.Run(name, func(t *testing.T) { checkBlockEnds(t, build) })
	}
}

func openStored(t *testing.T, name string) *model.Model {
	t.Helper()
	m, err := model.Open(onnxtest.Weightless(t, name), onnxtest.TrueShapes(t, name).Dims, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.File.Close() })
	return m
}

func TestBlocksAreLabelledByRecordedModules(t *testing.T) {
	m := openStored(t, "resnet50")
	numbering := structure.Number(m, structure.Units(m))
	require.Len(t, numbering.Blocks, 16)
	assert.Equal(t, "layer1.0", numbering.Label(0))
	assert.Equal(t, "layer3.5", numbering.Label(12))
	assert.Equal(t, []int{2, 3}, numbering.Touched(append(numbering.Steps(3)[:2:2], numbering.Steps(2)...)))
}

func TestBlocksKeepTheirEndsInAnotherOrder(t *testing.T) {
	m := openStored(t, "llm_small")
	numbering := structure.Number(m, structure.Units(m))
	byBranch := timeline.New(m, timeline.BranchOrder(m))
	grading := numbering.Grade(byBranch, structure.Units(m))
	require.Len(t, grading.Blocks, 8)
	for i, b := range grading.Blocks {
		assert.Equal(t, numbering.Timeline.Step(numbering.Blocks[i].To-1), byBranch.Step(b.To-1))
		assert.Equal(t, structure.BlockLevel, grading.Levels[b.To])
	}
}

func TestTheEmbeddingIsInNoBlock(t *testing.T) {
	m := openStored(t, "llm_small")
	numbering := structure.Number(m, structure.Units(m))
	assert.Contains(t, m.Node(numbering.Steps(0)[0]).Name, "layers.0/input_layernorm")
}
