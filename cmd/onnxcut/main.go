// Command onnxcut cuts an ONNX model into segments that each fit a memory cap, and gives the start and end nodes of
// each, for a vendor's parser:
//
//	onnxcut split model.onnx --max-memory 2GiB -o out --target hailo8
package main

import (
	"os"

	"github.com/onnxcut/onnxcut/internal/cli"
)

func main() { os.Exit(cli.Main()) }
