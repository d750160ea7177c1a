package targets

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// limits are what one release of a tool reads at most. 0 means that no limit is known.
type limits struct {
	tool      string
	ir, opset int64
	fileBytes int64
}

// largestFile is the size at which a protobuf message, and so a tool that loads a model as one, gives out.
const largestFile = 2_000_000_000

func (l limits) warnings(m *onnxio.Model, plan *partition.Plan) []string {
	var warnings []string
	if version := m.IRVersion(); l.ir > 0 && version > l.ir {
		warnings = append(warnings, fmt.Sprintf("the model has IR version %d, but %s reads %d at most; %s",
			version, l.tool, l.ir, loweringRemedy(plan, "lower-ir", "its element types or operators need that version")))
	}
	if opset := m.Opsets()[""]; l.opset > 0 && opset > l.opset {
		warnings = append(warnings, fmt.Sprintf("the model has opset %d, but %s reads %d at most; %s",
			opset, l.tool, l.opset, loweringRemedy(plan, "lower-opset", "some node has no older form")))
	}
	var large []string
	for _, s := range plan.Segments {
		if l.fileBytes > 0 && !s.Host && s.WeightBytes > l.fileBytes {
			large = append(large, s.Name)
		}
	}
	if len(large) > 0 {
		warnings = append(warnings, warningf(plan, "the weights of %s come to over %g GB, a file size that %s is likely to refuse; "+
			"lower %s", text.List(large, 3), float64(l.fileBytes)/1e9, l.tool, option.MaxMemory))
	}
	return warnings
}

// loweringRemedy advises --adapt, unless the pass that it would run has already declined, for the given cause.
func loweringRemedy(plan *partition.Plan, pass, cause string) string {
	if slices.ContainsFunc(plan.Passes, func(p partition.AppliedPass) bool { return p.Name == pass }) {
		return cause + ", so export it with an older opset, or use a newer release of the tool"
	}
	return warningf(plan, "%s lowers it where that changes nothing", option.Adapt)
}
