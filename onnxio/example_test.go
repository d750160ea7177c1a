package onnxio_test

import (
	"fmt"
	"log"

	"github.com/onnxcut/onnxcut/onnxio"
)

func ExampleOpen() {
	model, err := onnxio.Open("../examples/split/vit.onnx", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	input, output := model.Inputs()[0], model.Outputs()[0]
	fmt.Println(input.DType, input.Shape, "->", output.Shape)
	// Output: float32 [1 3 64 64] -> [1 10]
}

// A pass of one's own stores the weight of each Gemm the other way round, without loading it.
func ExamplePass() {
	untranspose := onnxio.Pass{Name: "untranspose-gemm", Run: func(e *onnxio.Editor) error {
		for _, node := range e.Model().Nodes() {
			attributes := e.Model().Attributes(node)
			if node.Op != "Gemm" || attributes["transB"] != int64(1) {
				continue
			}
			if weight, stored := e.Weight(node.Inputs[1]); stored {
				node.Inputs[1] = e.AddWeight(node.Inputs[1], weight.Transpose(1, 0))
				delete(attributes, "transB")
				e.Replace(node, "Gemm", node.Inputs, attributes)
				e.Describe("transposed weights")
			}
		}
		return nil
	}}

	model, err := onnxio.Open("../examples/split/vit.onnx", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	rewritten, err := model.Apply(untranspose)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(rewritten.Passes()[0].Changed)
	// Output: transposed weights
}
