package tensor_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

func TestNarrowFloatsRoundToTheirKnownCodes(t *testing.T) {
	for _, c := range []struct {
		t    dtype.Type
		x    float64
		code uint64
	}{
		{dtype.Float16, 1, 0x3c00}, {dtype.Float16, -2, 0xc000}, {dtype.Float16, 0x1p-24, 1},
		{dtype.Float16, 1 + 0x1p-11, 0x3c00}, {dtype.Float16, 1 + 3*0x1p-11, 0x3c02}, // ties go to even
		{dtype.Float16, 65519, 0x7bff}, {dtype.Float16, 65520, 0x7c00}, {dtype.Float16, math.Inf(-1), 0xfc00},
		{dtype.BFloat16, 3.140625, 0x4049}, {dtype.Float8E5M2, 57344, 0x7b},
		{dtype.Float8E4M3FN, 448, 0x7e}, {dtype.Float8E4M3FN, 500, 0x7f}, {dtype.Float8E4M3FNUZ, 240, 0x7f},
		{dtype.Float8E4M3FNUZ, -1e-9, 0}, {dtype.Float8E5M2FNUZ, 1, 0x40}, {dtype.Float8E5M2FNUZ, math.NaN(), 0x80},
		{dtype.Float8E8M0, 2, 128}, {dtype.Float4E2M1, -6, 0xf}, {dtype.Float4E2M1, 0.5, 1},
	} {
		assert.Equal(t, c.code, orttest.Tensor(c.t, nil, c.x).Bits(0), "%v as %s", c.x, c.t)
	}
}

func TestEveryNarrowFloatSurvivesARoundTrip(t *testing.T) {
	for elementType := dtype.Float32; elementType <= dtype.Int2; elementType++ {
		if !elementType.IsFloat() || elementType.Bits() > 16 {
			continue
		}
		pair := tensor.New(elementType, []int64{2})
		for code := range uint64(1) << elementType.Bits() {
			pair.SetBits(0, code)
			pair.Set(1, pair.At(0))
			if pair.Bits(1) != code && (!math.IsNaN(pair.At(0)) || !math.IsNaN(pair.At(1))) {
				t.Fatalf("%s: code %#x came back as %#x", elementType, code, pair.Bits(1))
			}
		}
	}
}

func TestConvertKeepsValuesOrRefuses(t *testing.T) {
	for _, c := range []struct {
		from, to dtype.Type
		x        float64
		fits     bool
	}{
		{dtype.Float64, dtype.Float32, 1.5, true}, {dtype.Float64, dtype.Float32, 1e300, false},
		{dtype.Float32, dtype.Float16, math.Inf(1), true}, {dtype.Float32, dtype.Float16, 1e5, false},
		{dtype.Int32, dtype.Int64, -7, true}, {dtype.Int64, dtype.Int32, 1 << 31, false},
		{dtype.Int64, dtype.Uint64, -1, false}, {dtype.Int8, dtype.Int4, -8, true}, {dtype.Int8, dtype.Int4, 8, false},
		{dtype.Int64, dtype.Bool, 1, true}, {dtype.Int64, dtype.Bool, 2, false}, {dtype.Bool, dtype.Float32, 1, true},
	} {
		to := tensor.New(c.to, []int64{3})
		err := tensor.Convert(to, orttest.Tensor(c.from, []int64{3}, c.x))
		if c.fits {
			require.NoError(t, err, "%+v", c)
			assert.Equal(t, []float64{c.x, c.x, c.x}, orttest.Values(to))
		} else {
			require.ErrorContains(t, err, "does not fit in "+c.to.String())
		}
	}
}

func TestABoxGoesOutAndBack(t *testing.T) {
	for _, elementType := range []dtype.Type{dtype.Float32, dtype.Uint4} {
		whole := orttest.Tensor(elementType, []int64{2, 2, 3}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
		part, joined := tensor.New(elementType, []int64{2, 1, 3}), tensor.New(elementType, whole.Shape)
		for index := range 2 {
			start := []int64{0, int64(index), 0}
			tensor.CopyBox(tensor.Box{Tensor: part}, tensor.Box{Tensor: whole, Start: start}, part.Shape)
			tensor.CopyBox(tensor.Box{Tensor: joined, Start: start}, tensor.Box{Tensor: part}, part.Shape)
		}
		assert.Equal(t, []float64{3, 4, 5, 9, 10, 11}, orttest.Values(part))
		assert.Equal(t, whole, joined)
	}
}

func TestTranspose(t *testing.T) {
	from := orttest.Tensor(dtype.Float32, []int64{2, 2, 1, 3}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
	to := tensor.New(dtype.Float32, []int64{2, 1, 3, 2})
	tensor.Transpose(to, from, []int{0, 2, 3, 1})
	assert.Equal(t, []float64{0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11}, orttest.Values(to))
}

func TestSizeRefusesWhatCannotBeHeld(t *testing.T) {
	_, err := tensor.Size(dtype.String, []int64{1})
	require.ErrorContains(t, err, "only real numbers and bool")
	_, err = tensor.Size(dtype.Float32, []int64{1 << 30, 1 << 30})
	require.ErrorContains(t, err, "too large")
}
