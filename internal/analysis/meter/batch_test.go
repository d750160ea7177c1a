package meter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestOnlyALongFirstAxisCountsAsBatchEntries(t *testing.T) {
	b := onnxtest.New(17)
	patches := b.Op("Add", b.Input("patches", dtype.Float32, 100, 2, 4), b.Op("Sin", b.Weight(100, 2, 4)))
	b.Output(b.Op("Transpose", patches))
	b.Output(b.Op("Relu", b.Input("rows", dtype.Float32, 100, 8)))
	line := fileOrder(t, b.Save(t), nil)
	usage := meter.NewDetailed(line.Model).Part(line.Part(timeline.Span{To: line.Len()}))
	assert.EqualValues(t, 2*(100-64), usage.BatchEntries, "the input and the sum")
}
