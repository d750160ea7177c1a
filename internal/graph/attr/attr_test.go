package attr

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

// fake is a node. An operand that is nil is given, but not constant.
type fake struct {
	lists    map[string][]int64
	autoPad  string
	operands map[int][]int64
}

func (f fake) Attribute(name string) *onnxpb.Attribute {
	if name == "auto_pad" {
		return &onnxpb.Attribute{S: []byte(f.autoPad)}
	}
	if list, found := f.lists[name]; found {
		return &onnxpb.Attribute{Ints: list, I: &list[0]}
	}
	return nil
}

func (f fake) Operand(position int) (values []int64, given, known bool) {
	values, given = f.operands[position]
	return values, given, values != nil
}

func with(name string, list ...int64) fake { return fake{lists: map[string][]int64{name: list}} }

func TestPerm(t *testing.T) {
	assert.Equal(t, []int64{2, 1, 0}, Perm(fake{}, 3))
	assert.Equal(t, []int64{0, 2, 1}, Perm(with("perm", 0, -1, 1), 3))
	for _, wrong := range [][]int64{{0, 1}, {0, 2, -1}, {0, 1, 3}, {0, 1, -4}} {
		assert.Nil(t, Perm(with("perm", wrong...), 3), wrong)
	}
}

func TestSliceMeansTheSameInEveryOpset(t *testing.T) {
	for _, n := range []fake{
		{lists: map[string][]int64{"starts": {-3}, "ends": {99}, "axes": {-1}}},
		{operands: map[int][]int64{1: {0, 2}, 2: {4, math.MaxInt64}}},
	} {
		ranges, err := Slice(n, []int64{4, 5})
		require.NoError(t, err)
		assert.Equal(t, []Range{{0, 1, 4}, {2, 1, 3}}, ranges)
	}
	ranges, err := Slice(fake{operands: map[int][]int64{1: {-1}, 2: {math.MinInt64}, 4: {-2}}}, []int64{5})
	require.NoError(t, err)
	assert.Equal(t, []Range{{4, -2, 3}}, ranges)

	_, err = Slice(fake{operands: map[int][]int64{1: {0}, 2: nil}}, []int64{5})
	assert.ErrorIs(t, err, errNotConstant)
}

func TestPadsAreSpreadOverAllAxes(t *testing.T) {
	before, after, err := Pads(fake{operands: map[int][]int64{1: {1, -2}, 3: {-1}}}, 2)
	require.NoError(t, err)
	assert.Equal(t, [][]int64{{0, 1}, {0, -2}}, [][]int64{before, after})
}

func TestAxesFollowTheDefaultsOfTheirOpset(t *testing.T) {
	must := func(axes []int, err error) []int {
		require.NoError(t, err)
		return axes
	}
	assert.Equal(t, []int{0, 1, 2}, must(ReducedAxes(fake{}, 3)))
	assert.Equal(t, []int{2}, must(ReducedAxes(with("axes", -1), 3)))
	assert.Empty(t, must(ReducedAxes(with("noop_with_empty_axes", 1), 3)))
	assert.Equal(t, []int{1, 2}, must(SoftmaxAxes(fake{}, 11, 3)))
	assert.Equal(t, []int{2}, must(SoftmaxAxes(fake{}, 13, 3)))
	assert.Equal(t, []int{1}, must(SoftmaxAxes(with("axis", -2), 13, 3)))
}

func TestPaddingAppliesAutoPad(t *testing.T) {
	for mode, want := range map[string][2]int64{"": {5, 6}, "VALID": {0, 0}, "SAME_UPPER": {1, 2}, "SAME_LOWER": {2, 1}} {
		lists := map[string][]int64{"dilations": {2}, "strides": {2}, "pads": {5, 6}}
		k, err := ReadKernel(fake{lists: lists, autoPad: mode}, []int64{3})
		require.NoError(t, err)
		before, after := k.Padding(0, 8)
		assert.Equal(t, want, [2]int64{before, after}, mode)
	}
	for _, wrong := range []fake{with("strides", 0), with("strides", 1, 1), with("pads", 1), with("dilations", math.MaxInt64)} {
		_, err := ReadKernel(wrong, []int64{3})
		assert.Error(t, err, wrong)
	}
}
