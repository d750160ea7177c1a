package passes_test

import (
	"fmt"
	"log"

	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

func Example() {
	model, err := onnxio.Open("../../examples/split/vit.onnx", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	plain, err := model.Apply(passes.General()...)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, pass := range plain.Passes() {
		if pass.Changed != "" {
			fmt.Println(pass.Name)
		}
	}
	// plain.Whole().WriteFile writes it, and partition.Split cuts it.

	// Output:
	// remove-identity
	// fold-constants
	// rank4
}
