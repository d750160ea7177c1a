package onnxfile

import (
	"slices"
	"sync"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

// recentBytes bounds recentResults. It is twice the largest tensor that a pass computes.
const recentBytes = 32 << 20

// recentResults keeps what was computed last, so that writing every link of a chain computes each only once.
type recentResults struct {
	mutex   sync.Mutex
	results map[*recipe][]byte
	order   []*recipe // the oldest first
	bytes   int64
}

// recentResults returns the store that all the recipes of f share.
func (f *File) recentResults() *recentResults {
	for _, s := range slices.Backward(f.storages) {
		if r, ok := s.(*recipe); ok {
			return r.recent
		}
	}
	return &recentResults{results: map[*recipe][]byte{}}
}

// find is nil if the result is not kept.
func (c *recentResults) find(r *recipe) []byte {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.results[r]
}

func (c *recentResults) keep(r *recipe, result []byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.results[r] = result
	c.order = append(c.order, r)
	c.bytes += r.length
	for c.bytes > recentBytes {
		c.bytes -= c.order[0].length
		delete(c.results, c.order[0])
		c.order = c.order[1:]
	}
}

// IsCheapToView reports whether a view of t is read in linear time. A view may compute a deferred base anew, and reads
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
