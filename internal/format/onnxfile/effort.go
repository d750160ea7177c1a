package onnxfile

import "github.com/onnxcut/onnxcut/internal/format/onnxpb"

// LeastStep is what it costs to set up one computation, in bytes computed.
const LeastStep = 4 << 10

// RecipeWork is about how many bytes each reading of t computes. It is 0 unless t comes from Deferred.
func (f *File) RecipeWork(t *onnxpb.Tensor) (bytes int64) {
	if r, ok := f.storageOf(t).(*recipe); ok {
		steps, _ := r.ingredients()
		for _, step := range steps {
			bytes += max(step.length, LeastStep)
		}
	}
	return bytes
}

// IsCheapToView reports whether a view of t is read in linear time. A view computes a deferred base anew, and reads
// several times the bytes that it needs from a base that is a view itself.
func (f *File) IsCheapToView(t *onnxpb.Tensor) bool {
	const mostNested = 3
	var base any = f.storageOf(t)
	for range mostNested {
		v, isView := base.(*view)
		if !isView {
			_, isRecipe := base.(*recipe)
			return !isRecipe
		}
		base = v.base
	}
	return false
}
