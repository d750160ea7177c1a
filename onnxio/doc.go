// Package onnxio opens an ONNX model without reading its weights, knows the shape of every tensor in it, rewrites it
// with passes, and writes parts of it by copying byte ranges. To cut a model into segments that each fit a memory
// cap, open it here and give it to partition.Split. To take out one part:
//
//	model, err := onnxio.Open("bert.onnx", &onnxio.Options{Dims: map[string]int64{"batch": 1, "sequence": 128}})
//	if err != nil { ... }
//	defer model.Close()
//
//	part, err := model.Extract(onnxio.Ends{Outputs: []string{"/encoder/layer.3/output"}})
//	if err != nil { ... }
//	err = part.WriteFile(ctx, "first_layers.onnx", nil)
//
// [Model.Apply] runs a [Pass] and returns a new model. Package passes has the built-in ones, and an [Editor] is all that
// it takes to write another.
//
// Models and parts never change, and are safe to share between goroutines.
package onnxio
