// Package passes has the built-in rewrites of a model, as values for [onnxio.Model.Apply]. They turn a model into
// the form that a vendor's parser takes, before partition.Split cuts it.
//
//	plain, err := model.Apply(passes.General()...)
//
// Each pass keeps the model's function, leaves alone what it cannot prove, and loads no large weight. A tensor that
// keeps its name keeps its shape and, up to rounding, its value.
//
// A new built-in pass is one function here and one line in [All]. It wraps its function in builtin, which hands it the
// fuller editor of internal/graph/rewrite, and it adds a trial to property_test.go.
package passes
