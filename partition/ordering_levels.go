package partition

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// gradeCuts gives each cut its level. unplaced is the order of the steps before the host's were moved together.
//
// Moving them makes more tensors cross, such as a mask for each layer, which would blur where blocks and sublayers
// end. So a cut that is safe takes its level from the same place in the unplaced order.
func (o *ordering) gradeCuts(unplaced []ir.NodeID) {
	o.levels = o.numbering.Layout(o.Timeline, o.units).Levels
	if !slices.Equal(unplaced, o.Steps) {
		o.takeLevelsFrom(timeline.New(o.model, unplaced))
	}
	// Lookups and masks are the stem, even if the file has them among the first block's nodes.
	cut := slices.IndexFunc(o.Steps, func(id ir.NodeID) bool { return !o.isHostsPreparation(id) })
	if cut > 0 && o.levels[cut] <= structure.SafeLevel && len(o.numbering.Touched(o.Steps[cut:cut+1])) > 0 {
		o.levels[cut] = structure.BlockLevel
	}
}

func (o *ordering) takeLevelsFrom(before *timeline.Timeline) {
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

// isHostsBookkeeping reports whether a step is mask or index arithmetic on the host.
func (o *ordering) isHostsBookkeeping(id ir.NodeID) bool {
	return o.onHost[id] && o.demands.Bookkeeping[id]
}

// isHostsPreparation reports whether the host runs a step that is bookkeeping, or only looks up or moves data.
// Such a step belongs to no block.
func (o *ordering) isHostsPreparation(id ir.NodeID) bool {
	return o.isHostsBookkeeping(id) || o.onHost[id] && o.model.Node(id).Is(op.MovesData)
}
