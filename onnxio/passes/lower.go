package passes

import (
	"fmt"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/onnxio"
)

// LowerOpset lowers the standard opset to version, which is at least 11, or as far towards it as every node has an
// equal older form. It leaves a model that has functions, or types newer than complex128, such as bfloat16 and int4.
func LowerOpset(version int64) onnxio.Pass {
	return onnxio.Pass{
		Name:        "lower-opset",
		Description: "Lower the opset, as far as every node has an equal older form",
		Arguments:   map[string]string{"version": strconv.FormatInt(version, 10)},
		Run: builtin(func(e *rewrite.Editor) error {
			wanted, err := versionArgument(e, rewrite.OldestOpset)
			if err != nil {
				return err
			}
			before := e.Model().Opset()
			reached, obstacle := rewrite.LowerOpset(e, wanted)
			e.Describe("lowered the opset from %d to %d", before, reached)
			switch {
			case reached <= wanted:
			case obstacle != nil:
				e.Decline("the opset is still %d, since we know no older form of %s", reached, obstacle)
			case len(e.Model().IR.Functions) > 0:
				e.Decline("the opset is still %d, since the model has functions; run inline-functions first", reached)
			default:
				e.Decline("the opset is still %d, which is newer than any that we can lower", reached)
			}
			return nil
		}),
	}
}

func versionArgument(e *rewrite.Editor, oldest int64) (int64, error) {
	version, err := e.IntArgument("version")
	if err == nil && version < oldest {
		err = fmt.Errorf("it cannot go down to version %d; give %d or more", version, oldest)
	}
	return version, err
}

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
