package onnxfile_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// stored saves one weight, and returns it with a file that can make views of it.
func stored(t *testing.T, weight *onnxpb.Tensor) (*onnxfile.File, *onnxpb.Tensor) {
	t.Helper()
	b := onnxtest.New(17)
	b.Initializer(weight)
	f := open(t, b.Save(t)).Derive()
	return f, f.Model.GetGraph().GetInitializer()[0]
}

func counting(dims ...int64) []int64 {
	count, _ := dtype.Elements(dims)
	values := make([]int64, count)
	for i := range values {
		values[i] = int64(i)
	}
	return values
}

// written is the raw data of a tensor once a model that holds it is written.
func written(t *testing.T, f *onnxfile.File, weight *onnxpb.Tensor) []byte {
	t.Helper()
	arranged, err := f.Arrange(&onnxpb.Model{Graph: &onnxpb.Graph{Initializer: []*onnxpb.Tensor{weight}}}, "data", onnxfile.InlineLimit)
	require.NoError(t, err)
	var decoded onnxpb.Model
	require.NoError(t, proto.Unmarshal(contentOf(t, &arranged.Model), &decoded))
	require.Nil(t, decoded.GetGraph().GetInitializer()[0].DataLocation)
	return decoded.GetGraph().GetInitializer()[0].GetRawData()
}

// pick is the slow reference: for each element of a result, from maps its coordinates to those in the source.
func pick(source, sourceDims, dims []int64, from func(at []int64) []int64) []int64 {
	result := counting(dims...)
	at := make([]int64, len(dims))
	for i, rest := range result {
		for axis, d := range slices.Backward(dims) {
			at[axis] = rest % d
			rest /= d
		}
		var offset int64
		for axis, coordinate := range from(at) {
			offset = offset*sourceDims[axis] + coordinate
		}
		result[i] = source[offset]
	}
	return result
}

func TestViewsOfViewsHoldTheRightElements(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		dims := []int64{1 + random.Int64N(6), 2 * (1 + random.Int64N(20)), 1 + random.Int64N(300)}
		want := counting(dims...)
		source := onnxtest.IntTensor(dims, want...)
		if seed%4 == 0 {
			source.RawData, source.Int64Data = nil, want
		}
		f, view := stored(t, source)
		for range 4 {
			before, ok := view.GetDims(), false
			switch axis := random.IntN(3); random.IntN(3) {
			case 0:
				view, ok = onnxfile.Reshaped(view, []int64{before[2], before[0], before[1]})
			case 1:
				start := random.Int64N(before[axis]/2 + 1)
				view, ok = f.Sliced(view, axis, start, max(before[axis]-random.Int64N(2), start+1))
				want = pick(want, before, view.GetDims(), func(at []int64) []int64 {
					moved := slices.Clone(at)
					moved[axis] += start
					return moved
				})
			case 2:
				perm := random.Perm(3)
				view, ok = f.Transposed(view, []int64{int64(perm[0]), int64(perm[1]), int64(perm[2])})
				want = pick(want, before, view.GetDims(), func(at []int64) []int64 {
					moved := make([]int64, 3)
					for i, axis := range perm {
						moved[axis] = at[i]
					}
					return moved
				})
			}
			require.True(t, ok, "seed %d", seed)
		}
		got, err := f.Read(view)
		require.NoError(t, err)
		require.True(t, bytes.Equal(onnxtest.IntTensor(nil, want...).GetRawData(), got), "seed %d", seed)
	}
}

func TestALargeTransposeIsWrittenInChunks(t *testing.T) {
	const rows, columns = 1499, 1451 // more than one chunk, whose end falls inside a row
	f, weight := stored(t, onnxtest.IntTensor([]int64{rows, columns}, counting(rows, columns)...))
	view, ok := f.Transposed(weight, []int64{1, 0})
	require.True(t, ok)
	raw := written(t, f, view)
	for i := range uint64(rows * columns) {
		if got := binary.LittleEndian.Uint64(raw[8*i:]); got != i%rows*columns+i/rows {
			t.Fatalf("element %d is %d", i, got)
		}
	}
}

func TestViewsAndComputedBytesGoToTheDataFile(t *testing.T) {
	source := onnxtest.IntTensor([]int64{2, 512}, counting(2, 512)...)
	f, weight := stored(t, source)
	view, _ := f.Sliced(weight, 0, 1, 2)
	arranged, err := f.Arrange(&onnxpb.Model{Graph: &onnxpb.Graph{Initializer: []*onnxpb.Tensor{view, source}}}, "data", 1000)
	require.NoError(t, err)
	assert.Equal(t, slices.Concat(source.GetRawData()[4096:], source.GetRawData()), contentOf(t, &arranged.Data))
	assert.Less(t, arranged.Model.Size(), int64(1000))
}

func TestPackedElementsAreSlicedOnlyBetweenBytes(t *testing.T) {
	f, weight := stored(t, &onnxpb.Tensor{DataType: new(int32(dtype.Int4)), Dims: []int64{2, 6}, RawData: []byte{1, 2, 3, 4, 5, 6}})
	view, ok := f.Sliced(weight, 1, 2, 6)
	require.True(t, ok)
	assert.Equal(t, []int64{2, 4}, view.GetDims())
	assert.Equal(t, []byte{2, 3, 5, 6}, written(t, f, view))
	_, ok = f.Sliced(weight, 1, 1, 3)
	assert.False(t, ok)
	_, ok = f.Transposed(weight, []int64{1, 0})
	assert.False(t, ok)
}

func TestACopiedTensorKeepsItsBytes(t *testing.T) {
	source := onnxtest.IntTensor([]int64{500}, counting(500)...)
	f, weight := stored(t, source)
	require.Empty(t, weight.GetRawData())
	copied := proto.CloneOf(weight)
	copied.Name = new("renamed")
	assert.Equal(t, source.GetRawData(), written(t, f, copied))
}

func TestAWeightWithoutStorageFailsTheWrite(t *testing.T) {
	for _, location := range []int32{0, -1} { // a file cannot name one of our storages
		f, _ := stored(t, &onnxpb.Tensor{DataType: new(int32(dtype.Float32)), Dims: []int64{3}, DataLocation: &location})
		_, err := f.Arrange(f.Model, "data", onnxfile.InlineLimit)
		require.ErrorContains(t, err, "has a shape but no data")
	}
}

func TestARecipeThatIsUsedTwiceIsComputedOnce(t *testing.T) {
	f, sum := stored(t, &onnxpb.Tensor{DataType: new(int32(dtype.Uint8)), Dims: []int64{1}, RawData: []byte{1}})
	computed := 0
	for range 7 {
		sum = f.Deferred(dtype.Uint8, []int64{1}, []*onnxpb.Tensor{sum, sum}, func(operands [][]byte) ([]byte, error) {
			computed++
			return []byte{operands[0][0] + operands[1][0]}, nil
		})
	}
	assert.Zero(t, computed)
	assert.Equal(t, []byte{128}, written(t, f, sum))
	assert.Equal(t, 7, computed)
}

func TestSixBitFloatsArePackedFromNumbers(t *testing.T) {
	f, weight := stored(t, &onnxpb.Tensor{DataType: new(int32(dtype.Float6E2M3)), Dims: []int64{5}, Int32Data: []int32{1, 2, 3, 63, 5}})
	raw, err := f.Read(weight)
	require.NoError(t, err)
	assert.Equal(t, []byte{0x81, 0x30, 0xfc, 0x05}, raw)
}

func TestTooManyAttributesAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	const graphField, nodeField, attributeField = 7, 1, 5
	wrap := func(number protowire.Number, body []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), body)
	}
	for _, nodes := range []int{1, 10_000} {
		node := wrap(nodeField, bytes.Repeat(wrap(attributeField, nil), onnxfile.MaxAttributes/nodes+1))
		_, err := onnxfile.Open(write(t, filepath.Join(t.TempDir(), "m.onnx"), wrap(graphField, bytes.Repeat(node, nodes))))
		require.ErrorContains(t, err, "more than 2,000,000 attributes")
	}
}
