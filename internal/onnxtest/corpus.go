package onnxtest

import (
	"compress/gzip"
	"embed"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

// The stored graphs were exported from PyTorch and have no weights. Beside each are the shapes that ONNX Runtime saw.
//
//go:embed testdata/*.gz
var corpus embed.FS

// Small names the stored graphs that most tests take through the whole product; Large names the rest.
var (
	Small = []string{"vjepa2_small", "vit_small", "llama_small", "bert_small", "gru_small", "unet_small"}
	Large = []string{
		"vjepa2_vitl", "vjepa2_long", "vit_l16", "llama3_8b", "bert_base", "gru_encoders", "unet_b8",
		"yolo_small", "upscaler", "llm_small", "resnet50",
	}
)

func unzip(t testing.TB, name string) []byte {
	t.Helper()
	file, err := corpus.Open("testdata/" + name + ".gz")
	require.NoError(t, err)
	reader, err := gzip.NewReader(file)
	require.NoError(t, err)
	content, err := io.ReadAll(reader)
	require.NoError(t, err)
	return content
}

// Stored decodes a stored graph.
func Stored(t testing.TB, name string) *onnxpb.Model {
	t.Helper()
	return decode(t, unzip(t, name+".onnx"))
}

// Weightless writes a stored graph, whose data file is absent, and returns its path.
func Weightless(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name+".onnx")
	require.NoError(t, os.WriteFile(path, unzip(t, name+".onnx"), 0o644))
	return path
}

// Runnable writes a stored float32 graph with seeded random weights inline, and returns its path.
func Runnable(t testing.TB, name string) string {
	t.Helper()
	m, random := Stored(t, name), rand.New(rand.NewPCG(3, 4))
	for _, weight := range m.GetGraph().GetInitializer() {
		if weight.GetDataLocation() != onnxpb.LocationExternal {
			continue
		}
		require.Equal(t, dtype.Float32, dtype.Type(weight.GetDataType()))
		weight.DataLocation, weight.ExternalData = nil, nil
		count, _ := dtype.Elements(weight.GetDims())
		for range count {
			x := (random.Float32() - 0.5) / 10
			if len(weight.GetDims()) == 1 { // scales and variances must be positive
				x = 0.75 + 5*x
			}
			weight.RawData = binary.LittleEndian.AppendUint32(weight.RawData, math.Float32bits(x))
		}
	}
	return Save(t, m, filepath.Join(t.TempDir(), name+".onnx"))
}

// Truth is what ONNX Runtime saw when it ran a stored graph.
type Truth struct {
	Dims    map[string]int64
	Tensors map[string]TrueTensor
}

// TrueTensor is an element type, named as in ONNX ("FLOAT"), and a shape.
type TrueTensor struct {
	DType string
	Dims  []int64
}

// UnmarshalJSON reads a [type, shape] pair.
func (t *TrueTensor) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&t.DType, &t.Dims})
}

// TrueShapes returns the shapes of a stored graph, and the symbolic dimensions that they hold for.
func TrueShapes(t testing.TB, name string) Truth {
	t.Helper()
	var truth Truth
	require.NoError(t, json.Unmarshal(unzip(t, name+".shapes.json"), &truth))
	return truth
}
