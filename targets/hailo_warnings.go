package targets

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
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
	return slices.Concat(hailoLimits(m, plan, release), hailoLayoutWarnings(plan),
		hailoNetworkWarnings(plan, release), hailoAttentionWarnings(model.Of(m), plan), hailoShapeWarnings(model.Of(m), plan))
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
	for _, segment := range plan.Segments {
		for _, input := range segment.Inputs {
			hasOddDepth := strings.Contains(input.Layout, "D") && !hailo.IsDefault(input.Layout)
			if !segment.Host && (input.Layout == "" || hasOddDepth) && !slices.Contains(names, input.Name) {
				names = append(names, input.Name)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{warningf(plan, "Hailo's model zoo shows no input format for the axes of %s; %s reshapes a clip on the host; "+
		"for any other input, use %s if it is a scalar, or %s for its readers", text.List(names, 2), option.Adapt, option.SetInputs, option.HostNodes)}
}

func hailoNetworkWarnings(plan *partition.Plan, release int) []string {
	most := map[int]int{3: 32, 5: 26}[release]
	networks := len(slices.DeleteFunc(slices.Clone(plan.Segments), func(s partition.Segment) bool { return s.Host }))
	if networks <= most {
		return nil
	}
	return []string{fmt.Sprintf("the chip has %d segments, but HailoRT holds %d networks on one device; "+
		"cut into fewer, use several devices, or load one at a time", networks, most)}
}

func hailoAttentionWarnings(m *model.Model, plan *partition.Plan) (warnings []string) {
	var longest int64
	var unfed []string
	for _, a := range hailo.LongAttentions(m) {
		for segment, part := range partsForTool(plan) {
			if !slices.Contains(part.Nodes, a.Scores) {
				continue
			}
			longest = max(longest, a.Tokens)
			if slices.ContainsFunc(a.Layers, func(id ir.NodeID) bool { return !slices.Contains(part.Nodes, id) }) {
				unfed = append(unfed, segment.Name)
			}
		}
	}
	if longest > hailo.MostTokens {
		warnings = append(warnings, fmt.Sprintf("attention spans %s tokens, and Hailo's compiler is not known to have compiled over %s; "+
			"export the model with an input that is at least %g times smaller, such as fewer frames or pixels",
			text.Number(longest), text.Number(hailo.MostTokens), math.Ceil(float64(100*longest)/hailo.MostTokens)/100))
	}
	if len(unfed) > 0 {
		warnings = append(warnings, fmt.Sprintf("attention is fed straight from an input in %s, which is reported to fail from %d tokens; "+
			"allow larger segments, or cut before the layers that make its queries, keys and values",
			text.List(slices.Compact(unfed), 3), hailo.FewTokens))
	}
	return warnings
}

// hailoShapeWarnings are about rows that are too long, and about the cuts at a flatten that the plan could not avoid.
func hailoShapeWarnings(m *model.Model, plan *partition.Plan) (warnings []string) {
	var wide, flat []string
	for _, part := range partsForTool(plan) {
		isWide := func(v ir.ValueID) bool {
			shape := m.DimsIn(v, part.Tiling)
			return len(shape) == 4 && shape[1]*shape[3] > hailo.WidestRow
		}
		crossesCut := func(v ir.ValueID) bool { return slices.Contains(part.Outputs, v) && !m.Value(v).IsOutput }
		for _, id := range part.Nodes {
			n := m.Node(id)
			if n.Is(op.Convolution) && (isWide(n.Input(0)) || isWide(n.Output(0))) {
				wide = append(wide, n.Name)
			}
			if slices.ContainsFunc(hailo.FlatResults(m, n), crossesCut) {
				flat = append(flat, n.Name)
			}
		}
	}
	if len(wide) > 0 {
		warnings = append(warnings, fmt.Sprintf("at %s an image's width times its channels is over %s, which is reported not to compile; "+
			"make the input narrower", text.List(wide, 2), text.Bytes(hailo.WidestRow)))
	}
	if len(flat) > 0 {
		warnings = append(warnings, fmt.Sprintf("a segment ends at the flatten %s, but Hailo's runtime lays out an output by the layer "+
			"that makes it; cut before the flatten", text.List(flat, 2)))
	}
	return warnings
}
