package passes

import (
	"fmt"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/mask"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// MaskFloor replaces the huge negative number of an attention mask, such as -3.4e38, by floor, which a quantiser can
// hold. -100 is usual. It changes only numbers that end in a Softmax and nowhere else.
//
// Unlike the other passes it has limits on its inputs: each row must have a key that is not masked, and no masked score
// may lie more than about -floor - 17 above the best of those.
func MaskFloor(floor float64) onnxio.Pass {
	return onnxio.Pass{
		Name:        "mask-floor",
		Description: "Raise an attention mask's -3.4e38 to a number that can be quantised and still masks",
		Arguments:   map[string]string{"floor": strconv.FormatFloat(floor, 'g', -1, 64)},
		Run: builtin(func(e *rewrite.Editor) error {
			floor, err := strconv.ParseFloat(e.Argument("floor"), 64)
			if err != nil || !(floor < 0 && floor >= mask.Huge) {
				return fmt.Errorf("its floor is %s; give a negative number down to %g, such as -100", text.Quote(e.Argument("floor")), mask.Huge)
			}
			e.Describe("raised %s to %g; a row whose keys are all masked now acts as unmasked", text.Count(mask.Run(e, floor), "mask value"), floor)
			return nil
		}),
		Preview: preview(func(e *rewrite.Editor) string {
			return around("raise ", count(mask.Count(e, floor), "huge mask value"), fmt.Sprintf(" to %g", floor))
		}),
	}
}
