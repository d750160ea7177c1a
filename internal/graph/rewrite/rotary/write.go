package rotary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// writer adds the new nodes. Every layer reads the same tables, so it builds each matrix and each row of factors once.
type writer struct {
	*emit.Writer
	built       map[string]emit.Tensor
	elementType dtype.Type // of the region at hand
}

func (w *writer) replace(r region) {
	w.At(w.Model.Value(r.exit).Producer)
	w.elementType = w.Model.Info(r.root).DType
	x := w.Tensor(r.root).Reshape(r.shape...)
	first, second := r.formula.products()
	if !r.formula.rotates() {
		w.Define(r.exit, w.shuffle(x, first))
		return
	}
	// The tables come first, so that the four nodes on x stand together.
	firstFactors, secondFactors := w.factors(first), w.factors(second)
	left := w.Op("Mul", w.Names(w.shuffle(x, first), firstFactors), x.Dims)
	right := w.Op("Mul", w.Names(w.shuffle(x, second), secondFactors), x.Dims)
	w.Define(r.exit, w.Op("Add", w.Names(left, right), x.Dims))
}

// shuffle brings each term's element to its column, with its sign.
func (w *writer) shuffle(x emit.Tensor, p product) emit.Tensor {
	switch {
	case !p.moves():
		return x
	case w.Editor.Argument("over") == "tokens" && len(x.Dims) == 4:
		return w.shuffleTokens(x, p)
	}
	return w.permute(x, p)
}

// widestToken keeps the matrix of several heads, in float32, within rewrite.MaxConstant.
const widestToken = 2048

// shuffleTokens joins the heads of x, and multiplies as many at once as fit. Simplifying then cancels the joining against
// the nodes that split the heads.
func (w *writer) shuffleTokens(x emit.Tensor, p product) emit.Tensor {
	swap := []int64{0, 2, 1, 3}
	isSameAlongAxis2 := func(t *term) bool { return t != nil && t.table != nil && t.table.shape[2] == 1 }
	if x.Dims[2] > 1 && slices.ContainsFunc(p, isSameAlongAxis2) { // angles differ among tokens, so that axis has the heads
		swap = []int64{0, 1, 2, 3}
	}
	shape := dims.Permute(x.Dims, swap)
	heads, width := shape[2], shape[3]
	tokens := w.Transpose(x, swap...).Reshape(shape[0], shape[1], heads*width)
	var parts []emit.Tensor
	for first := int64(0); first < heads; first += widestToken / width {
		some := emit.Range{Axis: 2, Start: first * width, Step: 1, Count: min(heads-first, widestToken/width) * width}
		parts = append(parts, w.permute(w.Slice(tokens, some), p))
	}
	return w.Transpose(w.Concat(2, parts...).Reshape(shape...), swap...)
}

// permute multiplies each head in the rows of x by the matrix of p.
func (w *writer) permute(x emit.Tensor, p product) emit.Tensor {
	size := dims.Last(x.Dims)
	key := fmt.Sprint(w.elementType, size, p.matrix(1))
	if _, ok := w.built[key]; !ok {
		w.built[key] = w.store("permutation", p.matrix(int(size)/len(p)), size, size)
	}
	return w.Op("MatMul", w.Names(x, w.built[key]), x.Dims)
}

func (w *writer) store(hint string, numbers []float64, shape ...int64) emit.Tensor {
	return emit.Named(w.Editor.AddWeight(hint, rewrite.FloatTensor(w.elementType, shape, numbers)), shape)
}

// factors builds the tensor that multiplies a product's columns: a table's column, or 1 where there is no table.
func (w *writer) factors(p product) emit.Tensor {
	var key strings.Builder
	for _, t := range p {
		if t != nil && t.table != nil {
			fmt.Fprint(&key, t.table.value, t.table.shape, t.column)
		}
		key.WriteByte(';')
	}
	built, ok := w.built[key.String()]
	if !ok {
		built = w.buildFactors(p)
		w.built[key.String()] = built
	}
	return built
}

// buildFactors joins the tables and enough ones side by side, and then reorders the columns if that is needed.
func (w *writer) buildFactors(p product) emit.Tensor {
	var (
		tables  []*table // nil for a column of ones
		starts  []int64
		total   int64
		columns []int64 // for each of the product's columns: its place among all
	)
	for _, t := range p {
		var from *table
		var column int64
		if t != nil && t.table != nil {
			from, column = t.table, int64(t.column)
		}
		place := slices.IndexFunc(tables, from.equals)
		if place < 0 {
			place = len(tables)
			tables = append(tables, from)
			starts = append(starts, total)
			total += from.width()
		}
		columns = append(columns, starts[place]+column)
	}
	leading := commonLeading(tables)
	if parts, ok := wholeParts(tables, starts, columns); ok {
		return w.join(parts, leading)
	}
	parts := lists.Map(tables, func(t *table) part { return part{t, t.width()} })
	isConstant := !slices.ContainsFunc(tables, func(t *table) bool { return t != nil && !w.Model.Static[t.value] })
	return w.pickColumns(w.join(parts, leading), columns, isConstant)
}

// part is a whole table, or so many ones if table is nil.
type part struct {
	table *table
	width int64
}

// wholeParts spells the columns as whole tables and stretches of ones. It fails if a table is taken apart.
func wholeParts(tables []*table, starts, columns []int64) ([]part, bool) {
	var parts []part
	for len(columns) > 0 {
		place := slices.Index(starts, columns[0])
		if place < 0 {
			return nil, false
		}
		t := tables[place]
		if int64(len(columns)) < t.width() || !slices.Equal(columns[:t.width()], lists.Range(columns[0], columns[0]+t.width())) {
			return nil, false
		}
		columns = columns[t.width():]
		if last := len(parts) - 1; t == nil && last >= 0 && parts[last].table == nil {
			parts[last].width++
		} else {
			parts = append(parts, part{t, t.width()})
		}
	}
	return parts, true
}

func commonLeading(tables []*table) []int64 {
	var leading []int64
	for _, t := range tables {
		if t == nil {
			continue
		}
		leading = dims.Padded(leading, len(t.shape)-1)
		for axis := range leading {
			leading[axis] = max(leading[axis], t.shape[axis])
		}
	}
	return leading
}

func (w *writer) join(parts []part, leading []int64) emit.Tensor {
	if only := parts[0].table; len(parts) == 1 && slices.Equal(dims.Padded(w.Dims(only.value), len(only.shape)), only.shape) {
		return w.Tensor(only.value)
	}
	var tensors []emit.Tensor
	for _, p := range parts {
		var x emit.Tensor
		if p.table == nil {
			x = w.store("one", []float64{1}, 1)
		} else {
			x = w.Tensor(p.table.value).Reshape(p.table.shape...)
		}
		tensors = append(tensors, w.Expand(x, append(slices.Clone(leading), p.width)))
	}
	return w.Concat(len(leading), tensors...)
}

// pickColumns uses Gather on a constant, which is then folded. On an activation it uses MatMul, which every chip has.
func (w *writer) pickColumns(x emit.Tensor, columns []int64, isConstant bool) emit.Tensor {
	last := len(x.Dims) - 1
	width := int64(len(columns))
	if isConstant {
		inputs := []string{w.Name(x), w.Editor.AddInts(columns...)}
		return w.Op("Gather", inputs, dims.With(x.Dims, last, width), rewrite.Attr("axis", last))
	}
	matrix := make([]float64, x.Dims[last]*width)
	for to, from := range columns {
		matrix[from*width+int64(to)] = 1
	}
	return w.Op("MatMul", w.Names(x, w.store("columns", matrix, x.Dims[last], width)), dims.With(x.Dims, last, width))
}
