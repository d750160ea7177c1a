package targets

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/hailo"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// hailoRefuses makes Target.Refuses. What Hailo's parser takes depends on the graph around a node, so it judges the
// whole model at the first call, and remembers that for the next.
func hailoRefuses() func(*onnxio.Model, onnxio.Node) string {
	var (
		mutex   sync.Mutex
		judged  weak.Pointer[model.Model]
		reasons []string
	)
	return func(public *onnxio.Model, node onnxio.Node) string {
		m := model.Of(public)
		mutex.Lock()
		defer mutex.Unlock()
		if judged.Value() != m {
			judged, reasons = weak.Make(m), hailo.Refusals(m)
		}
		if n := makerOf(m, node.Outputs); n != nil {
			return cmp.Or(reasons[m.Value(n.Results()[0]).Producer], untriedNPUTool.refuses(public, node))
		}
		return ""
	}
}

// hailoWarnings are those that are not about a refused node.
func hailoWarnings(m *onnxio.Model, plan *partition.Plan, release int) []string {
	return slices.Concat(hailoLimits(m, plan, release), hailoLayoutWarnings(plan))
}

// hailoLimits goes by 3.33 for 5.x too, of which none are known.
func hailoLimits(m *onnxio.Model, plan *partition.Plan, release int) []string {
	known := limits{tool: "Hailo's Dataflow Compiler 3.33", ir: 10, opset: 21, fileBytes: largestFile}
	warnings := known.warnings(m, plan)
	if release == 3 && m.IRVersion() <= known.ir {
		warnings = append(warnings, limits{tool: "Hailo's Dataflow Compiler 3.28, unlike 3.33,", ir: 8}.warnings(m, plan)...)
	}
	return warnings
}

// hailoLayoutWarnings names the inputs for which Hailo's public material shows no format.
func hailoLayoutWarnings(plan *partition.Plan) []string {
	var names []string
	for i := range plan.Segments {
		segment := &plan.Segments[i]
		if segment.Host {
			continue
		}
		for k, layout := range hailo.InputLayouts(plan, segment) {
			hasOddDepth := strings.Contains(layout.Axes, "D") && !hailo.IsDefault(layout.Axes)
			name := segment.Inputs[k].Name
			if (layout.Axes == "" || hasOddDepth) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{warningf(plan, "Hailo's model zoo shows no input format for the axes of %s; %s reshapes a clip on the host; "+
		"for any other input, use %s if it is a scalar, or %s for its readers", text.List(names, 2), option.Adapt, option.SetInputs, option.HostNodes)}
}
