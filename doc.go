// Package onnxcut cuts an ONNX model into segments that each fit a memory cap, and hands them to vendor tools.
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
