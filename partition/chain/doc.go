// Package chain runs the segments that package partition wrote, in ONNX Runtime on the CPU, with one in memory at a time.
// [Run] computes the model's outputs, [Verify] holds the segments against the original, and [Calibrate] makes the
// calibration set of each segment. Data comes from arrays in memory or from NumPy's files: see [Inputs].
//
// # ONNX Runtime
//
// Its shared library is loaded when a call needs it, so a program builds without it, and without cgo.
// `pip install onnxruntime` is enough for it to be found; the variable ONNXRUNTIME_LIB names another.
//
// Some models and inputs crash the library, as an integer division by zero does. So it runs in a second process, and a
// crash or a cancelled context ends only that. The second process is the calling program itself, started again: this
// package takes it over while packages are being initialised, and its main function never runs. No other executable
// is needed, but the init functions of packages that are initialised earlier run in both processes.
//
// In a plugin or a C library, where the executable is not a Go program's own, the library runs in the same process.
// A crash then ends that process.
package chain
