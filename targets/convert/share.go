package convert

import (
	"regexp"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// This file adds up what the tool said of each segment.

// npuShare is Summary.NPUShare.
func (c *conversion) npuShare() *float64 {
	var all, onNPU float64
	for i := range c.plan.Segments {
		all += overAllRuns(&c.plan.Segments[i], c.plan.Segments[i].MACs)
	}
	for _, t := range c.tasks {
		onCPU, known := c.macsOnCPU(t)
		if !known {
			return nil
		}
		onNPU += overAllRuns(t.segment, max(t.segment.MACs-onCPU, 0))
	}
	noToolSpoke := len(c.tasks) == 0 && (c.Target == nil || !c.Target.NPU)
	if all <= 0 || noToolSpoke {
		return nil
	}
	return new(onNPU / all)
}

func overAllRuns(segment *partition.Segment, macs int64) float64 {
	return float64(macs) * float64(max(segment.Runs, 1))
}

// multiplying matches the operators that may have multiply-adds, also as vendors name their fused layers: ConvRelu,
// exMatMul, exSDPAttention.
var multiplying = regexp.MustCompile(`Conv([^e]|$)|MatMul|Gemm|Einsum|Attention|GRU|LSTM|RNN|^(If|Loop|Scan)$`)

// macsOnCPU counts the multiply-adds, in one run of a segment, that the tool left to the device's CPU.
func (c *conversion) macsOnCPU(t *task) (macs int64, known bool) {
	leftOnCPU, findings := t.said()
	var layers []string
	for operator, count := range leftOnCPU {
		if !multiplying.MatchString(operator) {
			continue
		}
		if len(findings.OnCPU[operator]) < count { // an older record has no names
			return 0, false
		}
		layers = append(layers, findings.OnCPU[operator]...)
	}
	if len(layers) == 0 {
		return 0, leftOnCPU != nil
	}
	opened, err := c.openSegment(t.segment)
	if err != nil {
		return 0, false
	}
	defer opened.Close()
	m := model.Of(opened)
	counted := map[ir.NodeID]bool{} // a tool may make several layers of one node
	for _, layer := range layers {
		id := nodeOfLayer(m, layer)
		if id == ir.None || m.GapAt(id) != nil {
			return 0, false
		}
		if !counted[id] {
			macs += m.MACs(id, nil)
		}
		counted[id] = true
	}
	return macs, true
}

func (c *conversion) openSegment(segment *partition.Segment) (*onnxio.Model, error) {
	return onnxio.Open(c.path(segment.File), &onnxio.Options{Symbolic: true})
}

// nodeOfLayer finds the multiplying node that a tool's layer is named after, or returns ir.None.
func nodeOfLayer(m *model.Model, layer string) ir.NodeID {
	found := ir.NodeID(ir.None)
	longest := 0
	for i := range m.Graph.Nodes {
		n := m.Node(ir.NodeID(i))
		if len(n.Name) > longest && strings.HasPrefix(layer, n.Name) {
			found = ir.NodeID(i)
			longest = len(n.Name)
		}
	}
	if found == ir.None || !multiplying.MatchString(m.Node(found).Op) {
		return ir.None
	}
	return found
}

// scratchWarnings warns of a chain that takes gigabytes of the device's memory before it has read any input.
func (c *conversion) scratchWarnings() []*text.Message {
	var sum, largest int64
	for _, t := range c.tasks {
		_, findings := t.said()
		sum += findings.ScratchBytes
		largest = max(largest, findings.ScratchBytes)
	}
	if sum < cost.GiB || sum == largest {
		return nil
	}
	return []*text.Message{text.Messagef("the segments' spill buffers add up to %s of the device's memory, since each keeps its own "+
		"while it is loaded; load one segment at a time, and the largest takes %s", text.Bytes(sum), text.Bytes(largest))}
}
