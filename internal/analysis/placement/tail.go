package placement

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// DetectorTail is the decoding that the host takes from a detector, and nil for any other model. Models of sound and of
// motion also flatten their maps or add grids to them, but they have no boxes to decode.
func DetectorTail(m *model.Model) *structure.Tail {
	tail := structure.FindTail(m)
	if tail == nil {
		return nil
	}
	const boxAndScore = 5
	channels := map[[2]int64]int64{} // of the heads, by the height and width of their maps
	for _, id := range tail.EndNodes {
		v := m.Node(id).Output(0)
		if v == ir.None || len(m.Info(v).Dims) != 4 {
			return tail // a head that gives a list, and no map
		}
		dims := m.Info(v).Dims
		channels[[2]int64(dims[2:])] += dims[1]
	}
	for size, count := range channels {
		isNoField := func(v ir.ValueID) bool { return !isField(m.Info(v).Dims, size) }
		if count >= boxAndScore && min(size[0], size[1]) > 1 && slices.ContainsFunc(m.Graph.Outputs, isNoField) {
			return tail
		}
	}
	return nil
}

// isField reports whether a tensor has one or two numbers for each cell of a map, at any scale, as optical flow has.
func isField(dims []int64, size [2]int64) bool {
	return len(dims) == 4 && dims[1] <= 2 && dims[2]*size[1] == dims[3]*size[0]
}
