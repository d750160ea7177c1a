package partition

import (
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// formatChooser is a Target whose parser misreads some layouts unless it is told them.
type formatChooser interface{ NeedsFormat(t Tensor) bool }

// formatsAcross counts the tensors that cross a cut and whose layout the target must be told.
//
// Working out a layout takes a search, and most plans never look at the finer cuts. So the cuts of a level are counted
// when the first of them is asked for.
func (o *ordering) formatsAcross(cut int) int64 {
	target, chooses := o.opts.Target.(formatChooser)
	if !chooses {
		return 0
	}
	level := o.levels[cut]
	if o.formats == nil {
		o.formats = map[structure.Level][]int64{}
	}
	if o.formats[level] == nil {
		o.formats[level] = o.countFormats(target, level)
	}
	return o.formats[level][cut]
}

// countFormats is right for the cuts of one level.
func (o *ordering) countFormats(target formatChooser, level structure.Level) []int64 {
	before := make([]int, len(o.levels)+1) // by cut: how many earlier cuts have the level
	for cut, other := range o.levels {
		before[cut+1] = before[cut]
		if other == level {
			before[cut+1]++
		}
	}
	return o.countAcross(func(v ir.ValueID) bool {
		made, lastUse := o.Position[o.model.Value(v).Producer], o.LastUse[v]
		crossesOne := before[lastUse+1] > before[made+1]
		return crossesOne && target.NeedsFormat(describeLayout(o.model, v))
	})
}
