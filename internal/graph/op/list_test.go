package op

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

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
		"The list of layers and their limits\n- Conv (no Pad before it)\n* **Relu** - after Gemm, too\n3. Not",
		"Supported operators: Conv, Relu, Not\nUnsupported operators:\nAbs\nTopK",
		"## Not supported\nAbs\n## Supported\nConv\nRelu\nNot",
		"# Abs is not supported on this chip\nConv\nRelu\nNot",
		"onnx::Conv\nai.onnx.Relu-14\nNot 1+",
		"| Operator | Supported |\n|---|---|\n| Abs | Not Supported |\n| [Conv](https://example.com/Pad) | Max kernel is 7, dilation is not supported |\n" +
			"| Relu | Yes |\n| Not | |\n| TopK | ❌ |",
		`{"Conv": true, "Abs": false, "Relu": true, "Not": true}`,
		"Conv, Relu, Abs (unsupported), Not",
		"```csv\nsep=,\n\"Conv\",\"yes\"\n\"Abs\",\"no\"\nRelu\nNot\n```",
		"op,supported\nConv,yes\nAbs,no\nRelu,true\nNot,Y",
		"Conv: supported\nAbs: unsupported\nRelu\nTopK (not supported)\nNot",
	} {
		var folded []string
		for _, name := range ParseList(content) {
			folded = append(folded, Fold(name))
		}
		assert.ElementsMatch(t, []string{"conv", "relu", "not"}, folded, content)
	}
}

func TestAListKeepsCustomOperatorsAndJoinsSpacedNames(t *testing.T) {
	assert.Equal(t, []string{"BatchNormalization", "MyOp"}, ParseList("Batch Normalization\nMyOp"))
	assert.Empty(t, ParseList("# nothing\n\n"))
}
