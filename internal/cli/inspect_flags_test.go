package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

func TestErrorsAboutSizesCarryTheirFlags(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Add", b.Input("x", dtype.Float32, "n", 3), b.Weight(2, 3)))
	path := b.Save(t)
	for want, opts := range map[string]*onnxio.Options{
		"for each N: --dim n=N":                {},
		`--dim gives "n" a negative size`:      {Dims: map[string]int64{"n": -1}},
		"the sizes given to --dim and --shape": {Dims: map[string]int64{"n": 5}},
		`--shape gives input "x"`:              {Shapes: map[string][]int64{"x": {2, 4}}},
		`--shape names "y"`:                    {Shapes: map[string][]int64{"y": {2}}},
	} {
		_, err := onnxio.Open(path, opts)
		require.ErrorContains(t, err, "Options.")
		assert.Contains(t, text.InFlags(err), want)
	}

	m, err := onnxio.Open(path, &onnxio.Options{Dims: map[string]int64{"n": 1}})
	require.NoError(t, err)
	defer m.Close()
	_, err = cost.Fit(t.Context(), m, cost.FitOptions{Dim: "n", MaxMemory: 1})
	require.ErrorContains(t, err, "raise FitOptions.MaxMemory to")
	assert.Contains(t, text.InFlags(err), "raise --max-memory to")
}
