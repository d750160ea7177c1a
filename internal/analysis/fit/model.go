package fit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// CheckDimension fails unless dim is a symbolic dimension of the inputs that shapes leave free.
func CheckDimension(m *ir.Model, dim string, shapes map[string][]int64) error {
	symbols := shape.Symbols(m)
	switch {
	case len(symbols) == 0:
		return fmt.Errorf("the model has no dimension %s to vary: its inputs have no named dimensions; "+
			"export it again with one, as dynamic_axes or dynamic_shapes does in PyTorch", text.Quote(dim))
	case !slices.Contains(symbols, dim):
		return fmt.Errorf("the model has no dimension %s to vary; its inputs have %s: vary one of these, "+
			"or export it again with that dimension dynamic", text.Quote(dim), text.List(symbols, 50))
	}
	for _, v := range m.Graph.Inputs {
		input := &m.Graph.Values[v]
		for _, d := range input.Declared.GetType().GetTensorType().GetShape().GetDim() {
			if _, given := shapes[input.Name]; given && d.GetDimParam() == dim {
				return text.Messagef("%s fixes dimension %s of input %s, so it cannot vary; set the other dimensions with %s instead",
					option.Shapes, text.Quote(dim), text.Quote(input.Name), option.Dims)
			}
		}
	}
	return nil
}

// With returns a copy of dims in which dim has a value.
func With(dims map[string]int64, dim string, value int64) map[string]int64 {
	with := map[string]int64{}
	maps.Copy(with, dims)
	with[dim] = value
	return with
}

// Seed finds a value of dim with which the model at path opens. If there is none it returns 1, with which opening says why.
func Seed(path, dim string, dims map[string]int64, shapes map[string][]int64) (int64, error) {
	unbound, err := model.Read(path)
	if err != nil {
		return 1, nil // opening reports it, as a public error
	}
	defer unbound.File.Close()
	if err := CheckDimension(unbound.IR, dim, shapes); err != nil {
		return 0, err
	}
	if given, ok := dims[dim]; ok {
		return given, nil
	}
	for seed := range seeds {
		_, err := unbound.Bind(With(dims, dim, seed), shapes)
		if _, othersOpen := errors.AsType[*shape.UnboundError](err); err == nil || othersOpen {
			return seed, nil
		}
	}
	return 1, nil
}

// CheckTables fails if the model looks up more positions than a table has, which shapes alone do not show.
func CheckTables(m *model.Model) error {
	for _, n := range m.Graph.All() {
		if !n.IsOp("Gather") || n.Input(0) == ir.None || n.Int("axis", 0) != 0 || !m.IsWeight(n.Input(0)) {
			continue
		}
		if table := m.Info(n.Input(0)).Dims; len(table) > 0 && rangeEnd(m, n.Input(1)) > table[0] {
			return fmt.Errorf("%s looks up positions in %s, which has only %s", n, text.Quote(m.Value(n.Input(0)).Name), text.Count(table[0], "row"))
		}
	}
	return nil
}

// rangeEnd is one more than the largest element of v if it comes from a rising Range, and else 0.
func rangeEnd(m *model.Model, v ir.ValueID) int64 {
	n := m.Graph.Producer(v)
	for n != nil && (n.Is(op.View|op.Cast) || n.IsOp("Expand") || n.IsOp("Tile")) {
		n = m.Graph.Producer(n.Input(0))
	}
	if n == nil || !n.IsOp("Range") || len(m.Info(n.Output(0)).Dims) != 1 {
		return 0
	}
	start, _ := m.Shapes.Ints(n.Input(0))
	delta, _ := m.Shapes.Ints(n.Input(2))
	if len(start) != 1 || len(delta) != 1 || delta[0] < 1 {
		return 0
	}
	return start[0] + (m.Info(n.Output(0)).Dims[0]-1)*delta[0] + 1
}

// Degree is the power of the dimension with which the fastest-growing tensor grows from one binding to another, in
// which the dimension is ratio times as large. It also names the largest such tensor.
func Degree(small, large *model.Model, ratio float64) (degree int, tensor string) {
	var largest int64
	for id := range large.Graph.Values {
		before, after := small.Info(ir.ValueID(id)), large.Info(ir.ValueID(id))
		if before.Gap != nil || after.Gap != nil || after.Bytes <= before.Bytes {
			continue
		}
		own := 0
		for axis := range min(len(before.Dims), len(after.Dims)) {
			if after.Dims[axis] > before.Dims[axis] {
				own += axisDegree(before.Dims[axis], after.Dims[axis], ratio)
			}
		}
		own = max(own, 1)
		if cmp.Or(cmp.Compare(own, degree), cmp.Compare(after.Bytes, largest)) > 0 {
			degree = own
			largest = after.Bytes
			tensor = large.Graph.Values[id].Name
		}
	}
	return degree, tensor
}

// axisDegree is above 1 for an axis that several were flattened into. Short axes are too coarse to tell by.
func axisDegree(before, after int64, ratio float64) int {
	const shortest = 64
	if before < shortest {
		return 1
	}
	return max(1, int(math.Log(float64(after)/float64(before))/math.Log(ratio)+0.25))
}
