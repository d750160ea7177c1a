// Package onnxcut cuts an ONNX model into segments that each fit a memory cap, and hands them to vendor tools.
//
// The library is in four packages:
//
//   - [github.com/onnxcut/onnxcut/onnxio] opens a model without its weights, and writes parts of it.
//   - [github.com/onnxcut/onnxcut/cost] counts its bytes.
//   - [github.com/onnxcut/onnxcut/partition] chooses the cuts and writes the segments.
//   - [github.com/onnxcut/onnxcut/targets] adds a vendor's limits and commands.
package onnxcut
