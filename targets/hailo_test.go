package targets_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

func TestHailoGetsAFormatOnlyWhereItsDefaultWouldMisread(t *testing.T) {
	b := onnxtest.New(17)
	sound := b.Op("Conv", b.Input("x", dtype.Float32, 1, 80, 300), b.Weight(32, 80, 1))
	tokens := b.Op("Transpose", sound, onnxtest.Attr("perm", []int64{0, 2, 1}), onnxtest.Results{"tokens"}, onnxtest.Name("end"))
	b.Output(b.Op("MatMul", tokens, b.Weight(32, 32)))
	plan := split(t, b.Save(t), "hailo10p", partition.Options{CutAt: []string{"tokens"}})

	assert.Equal(t, "python3 parse_hailo.py model_00.onnx --hw-arch hailo10p --net-name model_00 --har-path model_00.har "+
		"--start-node-names x --end-node-names end --input-format=x=NCW", strings.Join(plan.Segments[0].Commands[0], " "))
	assert.Equal(t, []string{"hailo", "parser", "onnx"}, plan.Segments[1].Commands[0][:3])
	assert.Equal(t, "NWC", plan.Segments[0].Outputs[0].Layout)
}

func TestAmongEqualPlansHailoCutsWhereNoFormatIsNeeded(t *testing.T) {
	swap := onnxtest.Attr("perm", []int64{0, 2, 1})
	for _, tokensFirst := range []bool{false, true} {
		b := onnxtest.New(17)
		x := b.Input("x", dtype.Float32, 1, 8, 8)
		if tokensFirst {
			b.Output(b.Op("Conv", b.Op("Transpose", b.Op("MatMul", x, b.Weight(8, 8)), swap), b.Weight(8, 8, 1)))
		} else {
			b.Output(b.Op("MatMul", b.Op("Transpose", b.Op("Conv", x, b.Weight(8, 8, 1)), swap), b.Weight(8, 8)))
		}
		plan := split(t, b.Save(t), "hailo8", partition.Options{Segments: 2, Cuts: partition.Any, Measure: cost.Weights})
		assert.Equal(t, "NWC", plan.Segments[1].Inputs[0].Layout)
	}
}

func TestModelScripts(t *testing.T) {
	plan := split(t, chain(17, "x", "a", "b", "c").Save(t), "hailo12l", partition.Options{Segments: 3})
	for i := range plan.Segments {
		plan.Segments[i].Calibration = "calibration/set.npy"
	}
	folder, err := plan.WriteFolder(t.Context(), filepath.Join(t.TempDir(), "out"), nil)
	require.NoError(t, err)
	defer folder.Close()
	script := func(content string) string {
		path := filepath.Join(t.TempDir(), "my vit.alls")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		return path
	}
	// apply returns what each segment's optimizer would read.
	apply := func(scripts targets.ModelScripts) (contents []string) {
		require.NoError(t, scripts.Apply(folder, nil))
		saved, err := partition.ReadPlan(folder.Dir())
		require.NoError(t, err)
		for _, s := range saved.Segments {
			_, path, _ := strings.Cut(strings.Join(s.Commands[1], " "), " --model-script ")
			content, _ := os.ReadFile(filepath.Join(folder.Dir(), path))
			contents = append(contents, string(content))
		}
		return contents
	}
	assert.Equal(t, []string{"all", "own", "all"}, apply(targets.ModelScripts{"": script("\ufeffall"), "1": script("own")}))
	assert.Equal(t, []string{"new", "own", "new"}, apply(targets.ModelScripts{"": script("new")}))
	assert.Equal(t, []string{"new", "new", "new"}, apply(targets.ModelScripts{"model_01": ""}))
	assert.Equal(t, []string{"", "", ""}, apply(targets.ModelScripts{"": ""}))

	for want, scripts := range map[string]targets.ModelScripts{
		"a number from 0 to 2": {"3": script("")},
		"two model scripts":    {"1": script("a"), "model_01": script("b")},
		"an .alls file":        {"": "absent.alls"},
		"not a model script":   {"": script("\x08\x07\x00\x00\x00\x00")},
	} {
		assert.ErrorContains(t, scripts.Apply(folder, nil), want)
	}
	assert.ErrorContains(t, targets.ModelScripts{"": script("")}.Check(&partition.Plan{Target: "rknn"}), "only Hailo's")
}

func TestHailosCommandTakesTheFormatOfOneChannelsLastInput(t *testing.T) {
	b := onnxtest.New(17)
	image := b.Op("Transpose", b.Input("x", dtype.Float32, 1, 4, 5, 3), onnxtest.Attr("perm", []int64{0, 3, 1, 2}))
	b.Output(b.Op("Conv", image, b.Weight(2, 3, 1, 1)))
	command := split(t, b.Save(t), "hailo8", partition.Options{}).Segments[0].Commands[0]
	assert.Regexp(t, "^hailo parser onnx .* --input-format x=BHWC$", strings.Join(command, " "))
}

func TestAModelScriptForAnotherNetworkDrawsAWarning(t *testing.T) {
	plan := split(t, chain(17, "x", "a", "b").Save(t), "hailo8", partition.Options{Segments: 2})
	folder, err := plan.WriteFolder(t.Context(), filepath.Join(t.TempDir(), "out"), nil)
	require.NoError(t, err)
	defer folder.Close()
	for script, want := range map[string]string{
		"n1 = normalization([0.0], [255.0])":                           "has normalization",
		`nms_postprocess("configs/nms.json", engine=cpu)`:              "has nms_postprocess",
		"quantization_param([vit/conv1, vit/ew_add*], bias_mode=auto)": "layers of vit",
		"quantization_param(model_00/conv1, bias_mode=auto)":           "layers of model_00",
		"# normalization(vit/conv1)\nquantization_param({conv*})":      "",
	} {
		path := filepath.Join(t.TempDir(), "zoo.alls")
		require.NoError(t, os.WriteFile(path, []byte(script), 0o644))
		var warnings []string
		warn := func(warning string) { warnings = append(warnings, warning) }
		require.NoError(t, targets.ModelScripts{"": path}.Apply(folder, &partition.WriteOptions{Notice: warn}))
		if want == "" {
			assert.Empty(t, warnings, script)
		} else if assert.Len(t, warnings, 1, script) {
			assert.Contains(t, warnings[0], want)
		}
	}
}
