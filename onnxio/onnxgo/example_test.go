package onnxgo_test

import (
	"fmt"
	"log"

	"github.com/owulveryck/onnx-go/backend/simple"

	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/onnxgo"
)

func ExampleLoad() {
	model, err := onnxio.Open("../../examples/split/vit.onnx", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	first := model.Nodes()[0]
	for _, node := range model.Nodes() {
		if node.Op == "Conv" {
			first = node
			break
		}
	}
	stem, err := model.Extract(onnxio.Ends{EndNodes: []string{first.Name}})
	if err != nil {
		fmt.Println(err)
		return
	}
	loaded, err := onnxgo.Load(stem, simple.NewSimpleGraph())
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(len(loaded.Input), "input,", len(loaded.Output), "output")
	// Output: 1 input, 1 output
}
