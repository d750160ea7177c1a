// Package onnxcut cuts an ONNX model into segments that each fit a memory cap, and gives the start and end nodes of
// each, for a vendor's parser. It cuts without loading the weights.
//
//	onnxcut split model.onnx --max-memory 2GiB -o out --target hailo8
//
// writes the segments, and prints a table with their START and END nodes, and the "hailo parser" line with its
// --start-node-names. In a clone, "go run ./examples/split" and "go run ./examples/vitl" show that from Go. Without
// the errors, it is:
//
//	model, _ := onnxio.Open("model.onnx", nil)
//	hailo, _ := targets.Lookup("hailo8")
//	plan, _ := partition.Split(ctx, model, hailo.Options(partition.Options{MaxMemory: 2 * cost.GiB}))
//	for _, segment := range plan.Segments {
//		fmt.Println(segment.StartNodes, segment.EndNodes)
//	}
//	plan.Write(ctx, "out", nil)
//
// The library's packages, in the order in which a pipeline uses them:
//
//   - [github.com/onnxcut/onnxcut/onnxio] opens a model without its weights, applies passes, and writes parts.
//   - [github.com/onnxcut/onnxcut/onnxio/passes] has the passes that rewrite a model for a compiler.
//   - [github.com/onnxcut/onnxcut/cost] counts its bytes and multiply-adds.
//   - [github.com/onnxcut/onnxcut/partition] chooses the cuts and writes the segments.
//   - [github.com/onnxcut/onnxcut/targets] adds a vendor's limits and commands.
//   - [github.com/onnxcut/onnxcut/partition/chain] runs, verifies and calibrates the segments.
//   - [github.com/onnxcut/onnxcut/targets/convert] runs the vendor's tool on them.
package onnxcut
