package dtype

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFloatsHaveTheirKnownCodes(t *testing.T) {
	for _, c := range []struct {
		t    Type
		x    float64
		code uint64
	}{
		{Float16, 1, 0x3c00}, {Float16, -0x1p-24, 0x8001}, {Float16, 65504, 0x7bff}, {Float16, math.Inf(-1), 0xfc00},
		{BFloat16, 3.140625, 0x4049}, {Float8E5M2, 57344, 0x7b}, {Float8E4M3FN, 448, 0x7e}, {Float8E4M3FNUZ, 240, 0x7f},
		{Float8E5M2FNUZ, 1, 0x40}, {Float8E8M0, 0x1p-127, 0}, {Float8E8M0, 2, 128}, {Float6E2M3, 7.5, 0x1f},
		{Float6E3M2, 28, 0x1f}, {Float4E2M1, -6, 0xf}, {Float32, 1, 0x3f800000},
	} {
		assert.Equal(t, c.code, c.t.FloatBits(c.x), "%v as %s", c.x, c.t)
		assert.Equal(t, c.x, c.t.FloatFromBits(c.code), "%#x of %s", c.code, c.t)
	}
}

func TestBeyondItsRangeAFloatIsInfiniteOrNaNOrTheLargest(t *testing.T) {
	assert.Equal(t, 65504.0, Float16.Round(65519))
	assert.Equal(t, math.Inf(1), Float16.Round(65520))
	assert.Equal(t, math.Inf(-1), Float32.Round(-1e39))
	assert.True(t, math.IsNaN(Float8E4M3FN.Round(500)))
	assert.True(t, math.IsNaN(Float8E5M2FNUZ.Round(math.Inf(1))))
	assert.Equal(t, 6.0, Float4E2M1.Round(1e300))
	assert.Equal(t, uint64(0x7e00), Float16.FloatBits(math.NaN()))
}

func TestEveryNarrowFloatRoundsToTheNearestWithTiesToEven(t *testing.T) {
	for elementType := range Type(len(table)) {
		if !elementType.IsFloat() || elementType.Bits() > 16 {
			continue
		}
		for code := range narrowFloats[elementType].finite - 1 {
			below, above := elementType.FloatFromBits(code), elementType.FloatFromBits(code+1)
			middle, tie := (below+above)/2, code+code%2
			if elementType == Float8E8M0 { // it has no fraction to be even, and ONNX rounds its ties up
				tie = code + 1
			}
			want := [4]uint64{code, code, tie, code + 1}
			for i, x := range [4]float64{below, math.Nextafter(middle, 0), middle, math.Nextafter(middle, above)} {
				if got := elementType.FloatBits(x); got != want[i] {
					t.Fatalf("%v as %s is %#x, not %#x", x, elementType, got, want[i])
				}
			}
		}
	}
}
