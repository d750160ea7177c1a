package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/graph/op"
)

func foldedOps(t *testing.T, content string) (folded []string) {
	t.Helper()
	names, err := parseDeviceOps(content)
	assert.NoError(t, err, content)
	for _, name := range names {
		folded = append(folded, op.Fold(name))
	}
	return folded
}

func TestAListIsReadAsPeoplePasteIt(t *testing.T) {
	for _, content := range []string{
		"Conv\nRelu\nNot",
		"# from the manual, without Pad\r\nconv, RELU\r\n\r\n  Not // no Softmax\r\n",
		"Conv\rRelu\rNot\r",
		"Conv Relu\u00a0Not",
		"Conv\tRelu\tNot",
		"Conv; Relu；Not.",
		`["Conv", "Relu", "Not"]`,
		`{"ops": ["Conv", "Relu", "Not"]}`,
		"('Conv', 'Relu',\n 'Not')",
		"“Conv”, ‘Relu’, `Not`",
		"The list of layers and their limits\n- Conv # no Pad before it\n* **Relu**\n3. Not",
		"Supported operators: Conv, Relu, Not\nUnsupported operators:\nAbs\nTopK",
		"## Not supported\nAbs\n## Supported\nConv\nRelu\nNot",
		"# Abs is not supported on this chip\nConv\nRelu\nNot",
		"onnx::Conv\nai.onnx.Relu-14\nNot 1+",
		"| Operator | Supported |\n|---|---|\n| Abs | Not Supported |\n| [Conv](https://example.com/Pad) | Yes | Max kernel is 7, dilation is not supported |\n" +
			"| Relu | ✓ | - |\n| Not | Supported | |\n| TopK | ❌ |",
		"{\n\"Conv\": true,\n\"Abs\": false,\n\"Relu\": true,\n\"Not\": true\n}",
		"```csv\nsep=,\n\"Conv\",\"yes\"\n\"Abs\",\"no\"\nRelu,yes\nNot,yes\n```",
		"op,supported\nConv,yes\nAbs,no\nRelu,true\nNot,Y",
		"Conv: supported\nAbs: unsupported\nRelu: yes\nTopK (not supported)\nNot: yes",
	} {
		assert.ElementsMatch(t, []string{"conv", "relu", "not"}, foldedOps(t, content), content)
	}
}

func TestAListKeepsCustomOperatorsAndJoinsSpacedNames(t *testing.T) {
	assert.Equal(t, []string{"batchnormalization", "maxpool", "myop"}, foldedOps(t, "Batch Normalization\nMyOp\nMax Pool"))
	assert.Empty(t, foldedOps(t, "# nothing\n\n"))
}

func TestANoWithARemarkIsNo(t *testing.T) {
	for _, row := range []string{
		"| Tanh | No (CPU fallback) |", "| Tanh | Not supported yet |", "Tanh     No", "Tanh No", "Tanh: no", "Tanh\tNO*",
		"| Tanh | No, falls back to the CPU |", "| Tanh | **No** - planned |", "Tanh;No (CPU)", "| No | Tanh |",
		"| Tanh | Unsupported (runs on the host) |", "| Tanh | :x: |", "Tanh not supported", "Tanh (no)", "Tanh = false",
	} {
		assert.Equal(t, []string{"conv"}, foldedOps(t, "| Conv | Yes (no dilation) |\n"+row), row)
	}
}

func TestAnAmbiguousRowIsRefused(t *testing.T) {
	rows := []string{
		"| Tanh | Yes | No |", "| Tanh | Yes (CPU fallback) |", "| Tanh | CPU |", "Tanh (on the host)", "| Tanh | Partial |",
		"| Tanh | Not yet |", "| Tanh | Currently not supported |", "Tanh not supported on this chip", "| Tanh | - |", "Tanh,0",
		"| Tanh | N/A |", "Tanh;Nein", "| Tanh | x |", "| Tanh | ⚠️ |", "Tanh Yes No", "| Tanh | No NPU support |", "~~Tanh~~",
		"- [ ] Tanh", "| Supported | Unsupported |", "| Operator | CPU fallback |",
		"❌ Tanh", "Relu, Tanh (unsupported), Not", `{"Relu": true, "Tanh": false}`, "Tanh (rarely)",
		"## Operators not supported by the NPU", "Operators that run on the CPU:", "Excluded:", "| Operator | Unsupported |",
	}
	for _, row := range rows {
		for _, first := range []string{"Conv\n", "| Conv | Yes |\n"} {
			_, err := parseDeviceOps(first + row)
			require.ErrorContains(t, err, "line 2", first+row)
		}
	}
	for _, row := range []string{"| Tanh | |", "Tanh", "| Tanh | From the next release |"} {
		_, err := parseDeviceOps(row + "\n| Conv | ✓ |")
		require.ErrorContains(t, err, "line 1", row)
	}
	_, err := parseDeviceOps("| Conv | Yes |\n| conv | No |")
	require.ErrorContains(t, err, "line 2")
}
