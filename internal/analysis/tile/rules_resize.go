package tile

import (
	"math/big"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// exactInFloat32 bounds the products of a place and a scale that runtimes, which work in float32, get exactly.
const exactInFloat32 = 1 << 22

// resize passes the batch and the channels if it does not scale them. Windows pass any axis whose scale is a fraction
// that float32 holds exactly: with another, a runtime rounds differently in a window than in the whole tensor.
func resize(q *question) bool {
	if q.coordinates() == "tf_crop_and_resize" || len(q.dims(0)) != q.rank() {
		return false
	}
	axes, _ := q.axes(len(q.in), q.rank()) // only an attribute gives them
	unscaled := q.coordinates() != "tf_half_pixel_for_nn" && q.keep(0, q.axis)
	if !q.windows && (q.axis > 1 || !unscaled || slices.Contains(axes, q.axis)) {
		return false
	}
	index := q.indexAmong(axes)
	if index < 0 {
		return unscaled
	}
	if len(q.dims(3)) == 1 && q.dims(3)[0] > 0 {
		return q.spellSizes(axes) && (unscaled || q.resizeToSize())
	}
	scales := q.scales()
	if index >= len(scales) {
		return false
	}
	return unscaled && scales[index] == 1 || q.resizeBy(new(big.Rat).SetFloat64(scales[index]))
}

// coordinates names the way in which a place in the result is turned into one in the operand.
func (q *question) coordinates() string {
	if q.isOldResize() {
		return "asymmetric"
	}
	return q.node.Text("coordinate_transformation_mode", "half_pixel")
}

func (q *question) isOldResize() bool { return q.node.Op == "Upsample" || q.model.Opset() < 11 }
func (q *question) isNearest() bool   { return q.node.Text("mode", "nearest") == "nearest" }

// spellSizes has the sizes replaced by those of a slice.
func (q *question) spellSizes(axes []int) bool {
	if axes == nil {
		axes = dims.AxesFrom(0, q.rank())
	}
	if slices.Min(axes) < 0 || slices.Max(axes) >= q.rank() {
		return false
	}
	q.lengths = q.lengthsOf(axes)
	q.lengths.Operand = 3
	return q.node.Text("keep_aspect_ratio_policy", "stretch") == "stretch"
}

// resizeToSize passes an axis whose scale follows from its two lengths.
func (q *question) resizeToSize() bool {
	from := q.dims(0)[q.axis]
	to := q.length()
	if from < 2 || to < 2 {
		return false
	}
	if q.coordinates() == "align_corners" { // the scale is that of the gaps between the elements
		r := proportional(from-1, to-1)
		return !q.isNearest() && q.slide(0, q.interpolation(r, 0))
	}
	floors := q.isNearest() && q.coordinates() == "asymmetric" && q.node.Text("nearest_mode", "") == "floor"
	if floors && (to+1)%from == 0 && to > from && from <= exactInFloat32/to {
		// Growing to one short of a multiple, as a feature pyramid does at an odd size, picks the same elements as
		// growing to the multiple would.
		return q.slide(0, reach{in: 1, out: (to + 1) / from, edge: 2})
	}
	scale := big.NewRat(to, from)
	_, exact := scale.Float32()
	return exact && q.resizeBy(scale)
}

// resizeBy passes an axis whose result is scale times as long as its operand, rounded down.
func (q *question) resizeBy(scale *big.Rat) bool {
	if scale == nil || scale.Sign() <= 0 || scale.Num().BitLen() > 16 || scale.Denom().BitLen() > 16 {
		return false
	}
	r := reach{in: scale.Denom().Int64(), out: scale.Num().Int64()}
	length := q.dims(0)[q.axis]
	if length > exactInFloat32/max(r.in, r.out) {
		return false
	}
	var halves int64
	switch q.coordinates() {
	case "asymmetric":
	case "half_pixel", "pytorch_half_pixel":
		halves = r.in - r.out
	case "half_pixel_symmetric":
		halves = r.in - r.out
		if length%r.in != 0 { // it then shifts by an amount that depends on the length
			return false
		}
	case "tf_half_pixel_for_nn":
		halves = r.in
	default:
		return false
	}
	return q.slide(0, q.interpolation(r, halves))
}

// interpolation completes the reach of a resize whose element o lies at (o*r.in + halves/2) / r.out of the operand.
func (q *question) interpolation(r reach, halves int64) reach {
	below := dims.FloorDiv(halves, 2)
	r.edge = 2 * r.in // runtimes treat a result of length 1, or as long as the operand, specially
	if !q.isNearest() {
		radius := int64(1)
		if q.node.Text("mode", "") == "cubic" {
			radius = 2
		}
		if q.node.Int("antialias", 0) != 0 {
			radius = dims.CeilDiv(radius*max(r.in, r.out), r.out) + 1
		}
		r.first = below - (radius-1)*r.out
		r.last = below + radius*r.out
		return r
	}
	above := dims.FloorDiv(halves+2*r.out-1, 2)
	switch rounding := q.node.Text("nearest_mode", "round_prefer_floor"); {
	case q.isOldResize() && r.in > r.out: // runtimes differ on which way to round
		r.first, r.last = below, above
	case q.isOldResize() || rounding == "floor":
		r.first, r.last = below, below
	case rounding == "ceil":
		r.first, r.last = above, above
	default: // to the nearest, with a tie going either way
		r.first = dims.FloorDiv(halves+r.out-1, 2)
		r.last = dims.FloorDiv(halves+r.out, 2)
	}
	return r
}

// scales reads the scales of a Resize or Upsample, or as many of them as are known.
func (q *question) scales() []float64 {
	if operand := min(len(q.in)-1, 2); operand > 0 && q.has(operand) {
		return leadingFloats(q.model, q.node.Inputs[operand])
	}
	return lists.Map(q.node.Attribute("scales").GetFloats(), func(scale float32) float64 { return float64(scale) })
}

// leadingFloats reads a short stored float32 list, or as much of one that Concat puts together as is stored.
func leadingFloats(m *model.Model, v ir.ValueID) []float64 {
	maker := m.Graph.Producer(v)
	if maker == nil || !maker.IsOp("Concat") {
		return storedFloats(m, v)
	}
	var values []float64
	for _, piece := range maker.Inputs {
		stored := storedFloats(m, piece)
		if len(stored) == 0 {
			break
		}
		values = append(values, stored...)
	}
	return values
}

func storedFloats(m *model.Model, v ir.ValueID) []float64 {
	if v == ir.None || m.Info(v).DType != dtype.Float32 || m.Info(v).Bytes > 4*ir.MaxRank {
		return nil
	}
	values, _ := rewrite.Reader(m).Floats(v) // what cannot be read is not proved
	return values
}
