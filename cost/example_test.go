package cost_test

import (
	"fmt"
	"log"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/onnxio"
)

func Example() {
	model, err := onnxio.Open("../examples/split/vit.onnx", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	usage := cost.Of(model)
	for _, measure := range []cost.Measure{cost.Weights, cost.Peak, cost.Total} {
		fmt.Println(measure, measure.Bytes(usage)/cost.KiB, "KiB")
	}
	fmt.Println(cost.MACs(model), "multiply-adds")
	// Output:
	// weights 233 KiB
	// peak 338 KiB
	// total 2543 KiB
	// 4670016 multiply-adds
}
