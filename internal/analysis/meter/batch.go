package meter

import "github.com/onnxcut/onnxcut/internal/graph/ir"

// plainBatch is the longest first axis that Usage.BatchEntries leaves out. The other terms were fitted to batches, and
// to numbers of attention heads, up to this.
const plainBatch = 64

// batchEntries is what an activation adds to Usage.BatchEntries. A compiler folds constants, so they add nothing.
func (m *Meter) batchEntries(v ir.ValueID) int64 {
	dims := m.model.Info(v).Dims
	if len(dims) < 3 || dims[0] <= plainBatch || m.model.Static[v] {
		return 0
	}
	if m.tiling != nil {
		dims = m.model.DimsIn(v, m.tiling)
	}
	return max(dims[0]-plainBatch, 0)
}
