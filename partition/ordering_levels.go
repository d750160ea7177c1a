package partition

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// gradeCuts gives each cut its level. unplaced is the order of the steps before the host's were moved together.
//
// Moving them makes more tensors cross, such as a mask for each layer, which would blur where blocks and sublayers
// end. So a cut that is safe takes its level from the same place in the unplaced order.
func (o *ordering) gradeCuts(unplaced []ir.NodeID) {
	o.levels = o.numbering.Layout(o.Timeline, o.units).Levels
	if slices.Equal(unplaced, o.Steps) {
		return
	}
	before := timeline.New(o.model, unplaced)
	levelsBefore := o.numbering.Layout(before, o.units).Levels
	previous := -1 // where, in the unplaced order, the last step stood that is no bookkeeping
	for cut, id := range o.Steps {
		isSafe := cut > 0 && o.levels[cut] <= structure.SafeLevel
		if o.isHostsBookkeeping(id) {
			if isSafe {
				o.levels[cut] = structure.SafeLevel
			}
			continue
		}
		position := int(before.Position[id])
		if isSafe && previous < position {
			o.levels[cut] = min(slices.Min(levelsBefore[previous+1:position+1]), structure.SafeLevel)
		}
		previous = position
	}
}

// isHostsBookkeeping reports whether a step is mask or index arithmetic on the host. It belongs to no block there.
func (o *ordering) isHostsBookkeeping(id ir.NodeID) bool {
	return o.onHost[id] && o.demands.Bookkeeping[id]
}
