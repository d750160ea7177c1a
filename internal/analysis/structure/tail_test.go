package structure_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// pyramid is two maps of 8 channels, of 8x8 and 4x4 cells.
func (n net) pyramid() (fine, coarse string) {
	fine = n.silu(n.image(16), 3, 8, 3, 2)
	return fine, n.silu(fine, 8, 8, 3, 2)
}

func (n net) channels(x string, from, to int64) string {
	return n.Op("Slice", x, n.Ints(from), n.Ints(to), n.Ints(1))
}

// Each model calls end with the result of each node at which the chip's part should end.
var heads = map[string]func(n net, end func(string) string){
	"anchors, on one map": func(n net, end func(string) string) {
		fine, _ := n.pyramid()
		x := n.Op("Sigmoid", end(n.conv(fine, 8, 6, 1, 1)))
		n.Output(n.join(1, n.Op("Add", n.channels(x, 0, 2), n.Weight(1, 2, 8, 8)), n.channels(x, 2, 6)))
	},
	"a box distribution, with the bias apart": func(n net, end func(string) string) {
		head := func(x string) string {
			x = end(n.Op("Add", n.conv(x, 8, 16, 1, 1), n.Weight(1, 16, 1, 1)))
			return n.Op("Reshape", x, n.Ints(1, 4, 4, -1))
		}
		fine, coarse := n.pyramid()
		bins := n.Op("Softmax", n.Op("Transpose", n.join(3, head(fine), head(coarse)), attr("perm", []int64{0, 2, 1, 3})), attr("axis", 1))
		n.Output(n.conv(bins, 4, 1, 1, 1))
	},
	"suppression, after a matrix that makes corners": func(n net, end func(string) string) {
		fine, _ := n.pyramid()
		boxes := n.Op("Reshape", end(n.conv(fine, 8, 4, 1, 1)), n.Ints(1, 64, 4))
		scores := n.Op("Reshape", end(n.conv(fine, 8, 1, 1, 1)), n.Ints(1, 1, 64))
		n.Output(n.Op("NonMaxSuppression", n.Op("MatMul", boxes, n.Weight(4, 4)), scores, n.Ints(10)))
	},
	"raw maps, beside prototypes of masks": func(n net, end func(string) string) {
		fine, coarse := n.pyramid()
		n.Output(end(n.silu(fine, 8, 4, 1, 1)))
		for _, x := range []string{fine, coarse} {
			n.Output(n.Op("Sigmoid", n.Op("Reshape", end(n.conv(x, 8, 6, 1, 1)), n.Ints(1, 6, -1))))
		}
	},
	"queries": func(n net, end func(string) string) {
		x := n.linear(n.Input("x", dtype.Float32, 1, 20, 8), 8, 8)
		n.Output(n.join(2, n.Op("Sigmoid", end(n.linear(x, 8, 4))), n.Op("Sigmoid", end(n.linear(x, 8, 9)))))
	},
	"no tail: a classifier with an auxiliary head": func(n net, _ func(string) string) {
		fine, coarse := n.pyramid()
		for _, x := range []string{fine, coarse} {
			n.Output(n.Op("Softmax", n.Op("Flatten", n.Op("GlobalAveragePool", n.conv(x, 8, 10, 1, 1)))))
		}
	},
	"no tail: a segmenter with side outputs": func(n net, _ func(string) string) {
		fine, coarse := n.pyramid()
		joined := n.join(1, n.conv(fine, 8, 2, 1, 1), n.upsample(n.conv(coarse, 8, 2, 1, 1)))
		n.Output(n.Op("Softmax", n.Op("Reshape", joined, n.Ints(1, 4, -1))))
	},
}

func TestTailBeginsAfterTheLastLearnedLayers(t *testing.T) {
	for name, build := range heads {
		t.Run(name, func(t *testing.T) {
			n := net{onnxtest.New(17)}
			var want, got []string
			build(n, func(result string) string {
				want = append(want, result)
				return result
			})
			m := open(t, n)
			if tail := structure.FindTail(m); tail != nil {
				for _, id := range tail.EndNodes {
					got = append(got, m.Node(id).Proto.GetOutput()[0])
				}
			}
			assert.Equal(t, want, got)
		})
	}
}

func TestOnlyTheStoredDetectorHasATail(t *testing.T) {
	for _, name := range append([]string{"resnet50", "upscaler", "llm_small"}, onnxtest.Small...) {
		assert.Nil(t, structure.FindTail(openStored(t, name)), name)
	}
	var want []string
	for level := range 3 {
		want = append(want, fmt.Sprintf("/box.%d/box.%[1]d.2/Conv", level), fmt.Sprintf("/cls.%d/cls.%[1]d.2/Conv", level))
	}
	m := openStored(t, "yolo_small")
	tail := structure.FindTail(m)
	require.NotNil(t, tail)
	assert.ElementsMatch(t, want, m.NodeNames(tail.EndNodes))
}
