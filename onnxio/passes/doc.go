// Package passes has the built-in rewrites of a model, as values for [onnxio.Model.Apply].
//
//	plain, err := model.Apply(passes.General()...)
//
// Each pass keeps the model's function, leaves alone what it cannot prove, and loads no large weight. A tensor that
// keeps its name keeps its shape and, up to rounding, its value.
package passes
