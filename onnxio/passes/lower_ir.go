package passes

import (
	"strconv"

	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/onnxio"
)

// LowerIR lowers the IR version to version, which is at least 7, or as far towards it as the model's element types and
// functions allow. An older ONNX Runtime refuses a newer IR version before it looks at anything else.
func LowerIR(version int64) onnxio.Pass {
	return onnxio.Pass{
		Name:        "lower-ir",
		Description: "Lower the IR version, as far as the model's types and functions allow",
		Arguments:   map[string]string{"version": strconv.FormatInt(version, 10)},
		Run: builtin(func(e *rewrite.Editor) error {
			wanted, err := versionArgument(e, rewrite.OldestIR)
			if err != nil {
				return err
			}
			before := e.Model().File.Model.GetIrVersion()
			reached := rewrite.LowerIR(e, wanted)
			e.Describe("lowered the IR version from %d to %d", before, reached)
			if reached > wanted {
				e.Decline("the IR version is still %d, which the model's types or functions need", reached)
			}
			return nil
		}),
	}
}
