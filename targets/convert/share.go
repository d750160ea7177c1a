package convert

import (
	"regexp"
	"slices"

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
	for _, s := range c.plan.Segments {
		if s.Unsized {
			return nil
		}
		all += float64(s.MACs) * float64(max(s.Runs, 1))
	}
	for _, t := range c.tasks {
		onCPU, known := c.macsOnCPU(t)
		if !known {
			return nil
		}
		onNPU += float64(max(t.segment.MACs-onCPU, 0)) * float64(max(t.segment.Runs, 1))
	}
	noToolSpoke := len(c.tasks) == 0 && (c.Target == nil || !c.Target.NPU)
	if all <= 0 || noToolSpoke {
		return nil
	}
	return new(onNPU / all)
}

// multiplying matches the operators that may have multiply-adds, also as vendors name their fused layers: ConvRelu,
// exMatMul, exSDPAttention.
var multiplying = regexp.MustCompile(`Conv([^e]|$)|MatMul|Gemm|Einsum|Attention|GRU|LSTM|RNN|^(If|Loop|Scan)$`)

// macsOnCPU counts the multiply-adds, in one run of a segment, that the tool left to the device's CPU.
func (c *conversion) macsOnCPU(t *task) (macs int64, known bool) {
	said := t.total()
	var layers []string
	for operator, count := range said.LeftOnCPU {
		if !multiplying.MatchString(operator) {
			continue
		}
		if len(said.Findings.OnCPU[operator]) < count { // an older record has no names
			return 0, false
		}
		layers = append(layers, said.Findings.OnCPU[operator]...)
	}
	if len(layers) == 0 {
		return 0, said.LeftOnCPU != nil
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
		if id == ir.None || !multiplying.MatchString(m.Node(id).Op) || m.GapAt(id) != nil {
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

// nodeOfLayer finds the node with the longest name that a tool's layer starts with, or returns ir.None.
func nodeOfLayer(m *model.Model, layer string) ir.NodeID {
	for length := len(layer); length > 0; length-- {
		if at := slices.IndexFunc(m.Graph.Nodes, func(n ir.Node) bool { return n.Name == layer[:length] }); at >= 0 {
			return ir.NodeID(at)
		}
	}
	return ir.None
}

// warnings says what may keep the converted chain from running on a device.
func (c *conversion) warnings() (warnings []*text.Message) {
	var sum, largest int64
	var unchecked []string
	for _, t := range c.tasks {
		scratch := t.total().Findings.ScratchBytes
		sum += scratch
		largest = max(largest, scratch)
		if slices.ContainsFunc(t.commands, func(cmd command) bool { return cmd.Read != nil && t.record.find(cmd.Command).isOld() }) {
			unchecked = append(unchecked, t.segment.Name)
		}
	}
	if sum >= cost.GiB && sum > largest {
		warnings = append(warnings, text.Messagef("the segments' spill buffers add up to %s of the device's memory, since each keeps "+
			"its own while it is loaded; load one segment at a time, and the largest takes %s", text.Bytes(sum), text.Bytes(largest)))
	}
	if len(unchecked) > 0 {
		warnings = append(warnings, text.Messagef("an older release converted %s, and did not check that the result loads; "+
			"to convert and check it again, remove its .json file from %s", text.List(unchecked, 3), c.shown("logs")))
	}
	return warnings
}
