package structure_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// net builds the layers of well-known architectures, eight features wide.
type net struct{ *onnxtest.Builder }

func (n net) linear(x string, in, out int64) string {
	return n.Op("Add", n.Op("MatMul", x, n.Weight(in, out)), n.Weight(out))
}

func (n net) norm(x string, width int64) string {
	return n.Op("LayerNormalization", x, n.Weight(width))
}

func (n net) mean(x string) string { return n.Op("ReduceMean", x, onnxtest.Attr("axes", []int64{-1})) }

func (n net) attention(x, memory, mask string, width int64) string {
	q, k, v := n.linear(x, width, width), n.linear(memory, width, width), n.linear(memory, width, width)
	scores := n.Op("MatMul", q, n.Op("Transpose", k))
	if mask != "" {
		scores = n.Op("Add", scores, mask)
	}
	return n.linear(n.Op("MatMul", n.Op("Softmax", scores), v), width, width)
}

func (n net) mlp(x string, width int64) string {
	return n.linear(n.Op("Relu", n.linear(x, width, 3*width)), 3*width, width)
}

func (n net) preNorm(x, mask string, width int64) string {
	normal := n.norm(x, width)
	x = n.Op("Add", x, n.attention(normal, normal, mask, width))
	return n.Op("Add", x, n.mlp(n.norm(x, width), width))
}

func (n net) conv(x string, in, out, size, stride int64) string {
	return n.Op("Conv", x, n.Weight(out, in, size, size),
		onnxtest.Attr("strides", []int64{stride, stride}), onnxtest.Attr("pads", slices.Repeat([]int64{size / 2}, 4)))
}

func open(t *testing.T, n net) *model.Model {
	t.Helper()
	m, err := model.Open(n.Save(t), nil, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.File.Close() })
	return m
}

func analyse(t *testing.T, n net) (*timeline.Timeline, *structure.Grading) {
	t.Helper()
	m := open(t, n)
	steps := timeline.New(m, timeline.FileOrder(m))
	return steps, structure.Number(m, structure.Units(m)).Grade(steps, structure.Units(m))
}

// Each architecture returns its output, and calls block with the result of each block.
var architectures = map[string]func(n net, block func(string) string) string{
	"pre-norm, with a mask made up front": func(n net, block func(string) string) string {
		mask := n.Op("Neg", n.Op("Abs", n.Input("mask", dtype.Float32, 5, 5)))
		x := n.linear(n.Input("x", dtype.Float32, 5, 3), 3, 8)
		for range 4 {
			x = block(n.preNorm(x, mask, 8))
		}
		return n.linear(n.norm(x, 8), 8, 2)
	},
	"post-norm encoder and decoder": func(n net, block func(string) string) string {
		memory, x := n.norm(n.Input("source", dtype.Float32, 5, 8), 8), n.Input("target", dtype.Float32, 5, 8)
		for range 3 {
			memory = n.norm(n.Op("Add", memory, n.attention(memory, memory, "", 8)), 8)
			memory = block(n.norm(n.Op("Add", memory, n.mlp(memory, 8)), 8))
		}
		for x, i := n.norm(x, 8), 0; ; i++ {
			if i == 3 {
				return n.linear(x, 8, 20)
			}
			x = n.norm(n.Op("Add", x, n.attention(x, x, "", 8)), 8)
			x = n.norm(n.Op("Add", x, n.attention(x, memory, "", 8)), 8)
			x = block(n.norm(n.Op("Add", x, n.mlp(x, 8)), 8))
		}
	},
	"stages whose blocks alternate": func(n net, block func(string) string) string {
		x, width := n.Op("Sin", n.Input("x", dtype.Float32, 5, 4)), int64(4)
		for _, depth := range []int{2, 2, 4} {
			x, width = n.linear(x, width, 2*width), 2*width
			for i := range depth {
				x = block(n.preNorm(x, []string{"", n.Weight(5, 5)}[i%2], width))
			}
		}
		return n.norm(x, width)
	},
	"a first block with a folded projection": func(n net, block func(string) string) string {
		x := n.Op("Sin", n.Input("x", dtype.Float32, 5, 8))
		normal := n.norm(x, 8)
		scores := n.Op("MatMul", n.Weight(5, 8), n.Op("Transpose", n.linear(normal, 8, 8)))
		x = n.Op("Add", x, n.linear(n.Op("MatMul", n.Op("Softmax", scores), n.linear(normal, 8, 8)), 8, 8))
		x = block(n.Op("Add", x, n.mlp(n.norm(x, 8), 8)))
		for range 3 {
			x = block(n.preNorm(x, "", 8))
		}
		return n.norm(x, 8)
	},
	"ResNet stages": func(n net, block func(string) string) string {
		x, width := n.Op("Relu", n.conv(n.Input("x", dtype.Float32, 1, 3, 16, 16), 3, 4, 7, 1)), int64(4)
		for i := range 6 {
			wider, stride := width, int64(1)
			if i > 0 && i%2 == 0 {
				wider, stride = 2*width, 2
			}
			branch := n.conv(n.Op("Relu", n.conv(x, width, wider, 3, stride)), wider, wider, 3, 1)
			if stride > 1 {
				x = n.conv(x, width, wider, 1, stride)
			}
			x, width = block(n.Op("Relu", n.Op("Add", branch, x))), wider
		}
		return n.Op("GlobalAveragePool", x)
	},
	"hidden states that a head collects": func(n net, block func(string) string) string {
		x := n.linear(n.Input("x", dtype.Float32, 5, 3), 3, 8)
		var taps []any
		for i := range 6 {
			if x = block(n.preNorm(x, "", 8)); i%2 == 1 {
				taps = append(taps, x)
			}
		}
		return n.Op("Sum", taps...)
	},
}

func TestBlocksEndWhereTheArchitectureSays(t *testing.T) {
	for name, build := range architectures {
		t.Run(name, func(t *testing.T) { checkBlockEnds(t, build) })
	}
}

func checkBlockEnds(t *testing.T, build func(n net, block func(string) string) string) {
	t.Helper()
	n := net{onnxtest.New(17)}
	var want, got []string
	n.Output(build(n, func(result string) string {
		want = append(want, result)
		return result
	}))
	steps, grading := analyse(t, n)
	for _, b := range grading.Blocks {
		got = append(got, steps.Step(b.To - 1).Proto.GetOutput()[0])
	}
	assert.Equal(t, want, got)
}

func TestSublayerCutsIgnoreTheMask(t *testing.T) {
	n := net{onnxtest.New(17)}
	n.Output(architectures["pre-norm, with a mask made up front"](n, func(x string) string { return x }))
	steps, grading := analyse(t, n)
	for _, b := range grading.Blocks {
		var after []string
		for cut := b.From + 1; cut < b.To; cut++ {
			if grading.Levels[cut] == structure.SublayerLevel {
				after = append(after, steps.Step(cut-1).Op+" "+steps.Step(cut).Op)
			}
		}
		assert.Equal(t, []string{"Add LayerNormalization"}, after)
	}
}

var units = map[string]func(n net, x string) string{
	"LayerNorm": func(n net, x string) string {
		centred := n.Op("Sub", x, n.mean(x))
		deviation := n.Op("Sqrt", n.Op("Add", n.mean(n.Op("Pow", centred, n.Float(2))), n.Float(1e-5)))
		return n.Op("Add", n.Op("Mul", n.Op("Div", centred, deviation), n.Weight(8)), n.Weight(8))
	},
	"LayerNorm from TensorFlow": func(n net, x string) string {
		mean := n.mean(x)
		centred := n.Op("Sub", x, mean)
		root := n.Op("Sqrt", n.Op("Add", n.mean(n.Op("Mul", centred, centred)), n.Float(1e-5)))
		scale := n.Op("Mul", n.Op("Reciprocal", root), n.Weight(8))
		return n.Op("Add", n.Op("Mul", x, scale), n.Op("Sub", n.Weight(8), n.Op("Mul", mean, scale)))
	},
	"RMSNorm in a wider type": func(n net, x string) string {
		wide := n.Op("Cast", x, onnxtest.Attr("to", dtype.Float64))
		scaled := n.Op("Mul", wide, n.Op("Reciprocal", n.Op("Sqrt", n.mean(n.Op("Mul", wide, wide)))))
		return n.Op("Mul", n.Weight(8), n.Op("Cast", scaled, onnxtest.Attr("to", dtype.Float32)))
	},
	"GELU": func(n net, x string) string {
		return n.Op("Mul", n.Op("Mul", x, n.Op("Add", n.Op("Erf", n.Op("Div", x, n.Float(1.41))), n.Float(1))), n.Float(0.5))
	},
	"GELU by tanh": func(n net, x string) string {
		half, inner := n.Op("Mul", x, n.Float(0.5)), n.Op("Add", x, n.Op("Mul", n.Op("Pow", x, n.Float(3)), n.Float(0.04)))
		return n.Op("Mul", half, n.Op("Add", n.Op("Tanh", n.Op("Mul", inner, n.Float(0.8))), n.Float(1)))
	},
	"SiLU": func(n net, x string) string { return n.Op("Mul", x, n.Op("Sigmoid", x)) },
	"attention": func(n net, x string) string {
		return n.Op("MatMul", n.Op("Identity", n.Op("Softmax", n.Op("Div", n.Op("MatMul", x, x), n.Float(2)))), x)
	},
	"MatMul and bias": func(n net, x string) string { return n.linear(x, 8, 8) },
	"Conv, BatchNorm and SiLU": func(n net, x string) string {
		x = n.Op("BatchNormalization", n.conv(x, 2, 2, 3, 1), n.Weight(2), n.Weight(2), n.Weight(2), n.Weight(2))
		return n.Op("Mul", x, n.Op("Sigmoid", x))
	},
	"Reshape and Transpose": func(n net, x string) string { return n.Op("Transpose", n.Op("Reshape", x, n.Ints(16, 8))) },
	"an operator and its Q": func(n net, x string) string { return n.Op("QuantizeLinear", n.Op("Exp", x), n.Float(1)) },
}

func TestNoSafeCutFallsInsideAUnit(t *testing.T) {
	for name, build := range units {
		t.Run(name, func(t *testing.T) {
			n := net{onnxtest.New(17)}
			n.Output(n.Op("Abs", build(n, n.Op("Abs", n.Input("x", dtype.Float32, 1, 2, 8, 8)))))
			steps, grading := analyse(t, n)
			for cut := 1; cut < steps.Len(); cut++ {
				assert.Equal(t, cut > 1 && cut < steps.Len()-1, grading.Levels[cut] == structure.AnyLevel, "after %s", steps.Step(cut-1))
			}
		})
	}
}
