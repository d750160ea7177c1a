package targets

import (
	"github.com/onnxcut/onnxcut/internal/hailo"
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
	// hailoLimits warns of versions, and only of those that are known to be too new.
	opset.Preview, ir.Preview = nil, nil
	return append(passes.Cleanup(),
		passes.Rotary(),
		passes.Conv2DAlongHeight(),
		passes.Rank4Unusual(),
		passes.MaskFloor(hailoMask),
		passes.DivideColumns(hailo.WidestProduct/2), // it divides what is more than twice as wide
		opset,
		ir,
	)
}
