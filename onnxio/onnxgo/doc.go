// Package onnxgo hands a part of a model to a backend of github.com/owulveryck/onnx-go.
//
// It is a package of its own so that only programs that use onnx-go link it. Unlike the rest of the library, it holds
// the part's weights in memory.
package onnxgo
