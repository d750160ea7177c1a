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
