package partition

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

// anonymise removes node names and metadata, and numbers the tensors.
func anonymise(m *onnxpb.Model) *onnxpb.Model {
	numbers := map[string]string{"": ""}
	rename := func(name *string) {
		if _, ok := numbers[*name]; !ok {
			numbers[*name] = fmt.Sprint("t", len(numbers)*7919%100003)
		}
		*name = numbers[*name]
	}
	g := m.GetGraph()
	g.ValueInfo, g.MetadataProps, m.MetadataProps = nil, nil, nil
	for _, n := range g.GetNode() {
		n.Name = nil
		n.ProtoReflect().SetUnknown(nil)
		for _, list := range [][]string{n.GetInput(), n.GetOutput()} {
			for i := range list {
				rename(&list[i])
			}
		}
	}
	for _, info := range append(g.GetInput(), g.GetOutput()...) {
		rename(info.Name)
	}
	for _, weight := range g.GetInitializer() {
		rename(weight.Name)
	}
	return m
}

func TestBlocksAreFoundWithoutNames(t *testing.T) {
	for name, count := range map[string]int{
		"vjepa2_vitl": 24, "vit_l16": 24, "llama3_8b": 32, "bert_base": 12, "gru_encoders": 0, "vjepa2_long": 3,
		"vjepa2_small": 6, "vit_small": 8, "llama_small": 6, "bert_small": 6, "unet_b8": 14,
	} {
		t.Run(name, func(t *testing.T) {
			path := onnxtest.Save(t, anonymise(onnxtest.Stored(t, name)), filepath.Join(t.TempDir(), "m.onnx"))
			anonymous := Blocks(open(t, path, &onnxio.Options{Dims: onnxtest.TrueShapes(t, name).Dims}))
			require.Len(t, anonymous, count)
			for i, named := range Blocks(openStored(t, name)) {
				assert.Equal(t, named.Usage, anonymous[i].Usage)
				assert.Equal(t, fmt.Sprint("block ", i), anonymous[i].Label)
			}
		})
	}
}

func TestBlockBordersAndLabels(t *testing.T) {
	preNorm := Blocks(openStored(t, "vjepa2_small"))
	postNorm := Blocks(openStored(t, "bert_small"))
	for i := range 6 {
		layer := fmt.Sprint("/layer.", i)
		assert.Equal(t, []string{layer, layer + "/norm1/ReduceMean", layer + "/Add_1"},
			[]string{preNorm[i].Label, preNorm[i].FirstNode, preNorm[i].LastNode})
		layer = "/model/bert/encoder" + layer
		assert.Equal(t, []string{layer, layer + "/attention/self/query/MatMul", layer + "/output/LayerNorm/Add_1"},
			[]string{postNorm[i].Label, postNorm[i].FirstNode, postNorm[i].LastNode})
	}
}
