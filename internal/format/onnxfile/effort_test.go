package onnxfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

func TestWritingEveryLinkOfAChainComputesEachOnce(t *testing.T) {
	f, link := stored(t, &onnxpb.Tensor{DataType: new(int32(dtype.Uint8)), Dims: []int64{1}, RawData: []byte{0}})
	computed := 0
	for i := range byte(50) {
		link = f.Deferred(dtype.Uint8, []int64{1}, []*onnxpb.Tensor{link}, func(operands [][]byte) ([]byte, error) {
			computed++
			return []byte{operands[0][0] + 1}, nil
		})
		assert.Equal(t, []byte{i + 1}, written(t, f, link))
	}
	assert.Equal(t, 50, computed)
}
