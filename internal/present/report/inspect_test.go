package report

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/onnxio"
)

// inspected is the report of the model at path, as seen from its folder.
func inspected(t *testing.T, path string, dims map[string]int64, opts inspect.Options, width int) string {
	t.Helper()
	var out strings.Builder
	t.Run("inspect", func(t *testing.T) {
		t.Chdir(filepath.Dir(path))
		m, err := onnxio.Open(filepath.Base(path), &onnxio.Options{Dims: dims})
		require.NoError(t, err)
		defer m.Close()
		var fitted *cost.Fitted
		if opts.Fit != "" {
			found, err := cost.Fit(t.Context(), m, cost.FitOptions{Dim: opts.Fit, MaxMemory: opts.MaxMemory, Training: opts.Training})
			require.NoError(t, err)
			fitted = &found
		}
		opts.Top = 5
		findings, err := inspect.Run(t.Context(), m, opts, fitted)
		require.NoError(t, err)
		require.NoError(t, Inspection(&out, findings, width))
	})
	return out.String()
}

func TestInspectionFitsOneScreen(t *testing.T) {
	for golden, c := range map[string]struct {
		model string
		opts  inspect.Options
		width int
	}{
		"vjepa2_vitl":   {"vjepa2_vitl", inspect.Options{}, 100},
		"llama3_8b":     {"llama3_8b", inspect.Options{}, 100},
		"bert_base":     {"bert_base", inspect.Options{}, 100},
		"bert_fit":      {"bert_base", inspect.Options{Fit: "sequence", MaxMemory: 8 * cost.GiB}, 100},
		"bert_training": {"bert_base", inspect.Options{Fit: "batch", MaxMemory: 16 * cost.GiB, Training: cost.Adam}, 100},
		"unet_narrow":   {"unet_b8", inspect.Options{MaxMemory: cost.GiB}, 80},
		"gru_fits":      {"gru_encoders", inspect.Options{MaxMemory: 2 * cost.GiB}, 100},
	} {
		got := inspected(t, onnxtest.Weightless(t, c.model), onnxtest.TrueShapes(t, c.model).Dims, c.opts, c.width)
		assertGolden(t, "inspect_"+golden+".txt", got)
		assert.LessOrEqual(t, strings.Count(got, "\n"), 40, golden)
		for line := range strings.Lines(got) {
			if !strings.HasPrefix(line, "  onnxcut split") {
				assert.LessOrEqual(t, runewidth.StringWidth(line), c.width, line)
			}
		}
	}
}

func TestInspectionOfOddModels(t *testing.T) {
	for golden, build := range map[string]func(b *onnxtest.Builder){
		"no_nodes": func(b *onnxtest.Builder) { b.Output(b.Input("x", dtype.Float32, 2)) },
		"constant": func(b *onnxtest.Builder) {
			b.Output(b.Op("Constant", onnxtest.Attr("value", onnxtest.FloatTensor([]int64{2}, 1, 2))))
		},
		"sequence": func(b *onnxtest.Builder) {
			b.Output(b.Op("SplitToSequence", b.Input("\x1b[2Jx", dtype.Float32, 4, 8), onnxtest.Name("two\nlines")))
		},
		"unknown": func(b *onnxtest.Builder) {
			b.Output(b.Op("Unique", b.Op("MatMul", b.Input("x", dtype.Float32, 4, 8), b.Weight(8, 8))))
		},
	} {
		b := onnxtest.New(17)
		build(b)
		assertGolden(t, "inspect_"+golden+".txt", inspected(t, b.Save(t), nil, inspect.Options{}, 0))
	}
}
