package targets

import (
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/conv2d"
	"github.com/onnxcut/onnxcut/internal/hailo"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// hailoMask stands for a masked key, as in a working port of BERT. Its exponential is 0, yet a quantiser can span it.
const hailoMask = -100

// hailoPasses leave alone what Hailo's model zoo ships, and rewrite the rest as Hailo's own ports do.
func hailoPasses(release int) []onnxio.Pass {
	opset, ir := passes.LowerOpset(21), passes.LowerIR(10)
	if release == 3 {
		opset, ir = passes.LowerOpset(17), passes.LowerIR(8)
	}
	rotary := passes.Rotary()
	rotary.Arguments = map[string]string{"over": "tokens"}
	list := append(passes.Cleanup(),
		builtin("unsequence"),
		builtin("unfuse"),
		rotary,
		builtin("constant-indices"),
		hailoConv2D(),
		passes.Rank4Unusual(),
		passes.MaskFloor(hailoMask),
		builtin("nan-guard"), // after the floor, no row is all minus infinity
		passes.DivideColumns(hailo.WidestProduct/2), // it divides what is more than twice as wide
		withoutPreview(opset),                       // hailoLimits warns of versions
		withoutPreview(ir),
	)
	// These come last, since any other pass may write such a form. The refusals warn of them.
	for _, form := range hailo.Forms {
		if form.Pass != "" {
			list = append(list, withoutPreview(builtin(form.Pass)))
		}
	}
	return list
}

// hailoConv2D rewrites a 3-D patch embedding too, but warns only of 1-D Convs, since the model zoo ships a 3-D one.
func hailoConv2D() onnxio.Pass {
	pass := passes.Conv2DAlongHeight()
	pass.Preview = func(m *onnxio.Model) string {
		if found := conv2d.Count(model.Of(m), conv2d.AlongHeight).OneD; found > 0 {
			return "make " + text.Count(found, "1-D Conv") + " 2-D"
		}
		return ""
	}
	return pass
}
