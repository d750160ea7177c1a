// Command onnxcut cuts an ONNX model into segments that each fit a memory cap.
package main

import (
	"os"

	"github.com/onnxcut/onnxcut/internal/cli"
)

func main() { os.Exit(cli.Main()) }
