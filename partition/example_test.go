package partition_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// A small vision transformer is cut so that no segment needs more than a cap. The cap of the first try is too small,
// and the error says which would do.
func Example() {
	model, err := onnxio.Open("../examples/split/vit.onnx", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	options := partition.Options{MaxMemory: cost.KiB, Measure: cost.Weights, Cuts: partition.Block}
	plan, err := partition.Split(context.Background(), model, options)
	if refusal, ok := errors.AsType[*partition.InfeasibleError](err); ok {
		fmt.Println("the smallest cap is", refusal.SmallestCap, "bytes")
		options.MaxMemory = 2 * refusal.SmallestCap
		plan, err = partition.Split(context.Background(), model, options)
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, segment := range plan.Segments {
		fmt.Println(segment.File, "holds blocks", segment.Blocks, "and needs", segment.MemoryBytes, "bytes")
	}
	// Output:
	// the smallest cap is 50952 bytes
	// vit_00.onnx holds blocks [0] and needs 84152 bytes
	// vit_01.onnx holds blocks [1 2] and needs 101904 bytes
	// vit_02.onnx holds blocks [3] and needs 52536 bytes
}
