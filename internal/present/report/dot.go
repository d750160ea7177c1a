package report

import (
	"fmt"
	"io"
	"strings"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/encoding"
	"gonum.org/v1/gonum/graph/encoding/dot"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// Dot prints the segments and their wires as a Graphviz graph.
func Dot(w io.Writer, plan *partition.Plan) error {
	g := simple.NewDirectedGraph()
	for i := range plan.Segments {
		g.AddNode(segmentNode(plan, i))
	}
	inputs := dotNode{-1, "inputs", encoding.Attributes{{Key: "shape", Value: "oval"}}}
	outputs := dotNode{int64(len(plan.Segments)), "outputs", inputs.attributes}
	end := func(index int, outside dotNode) graph.Node {
		if index == Outside {
			return outside
		}
		return g.Node(int64(index))
	}
	for _, wire := range Wiring(plan) {
		edge := dotEdge{simple.Edge{F: end(wire.From, inputs), T: end(wire.To, outputs)}, encoding.Attributes{wireLabel(wire)}}
		if wire.Skips() {
			edge.attributes = append(edge.attributes, encoding.Attribute{Key: "style", Value: "dashed"})
		}
		g.SetEdge(edge)
	}
	encoded, err := dot.Marshal(g, "plan", "", "  ")
	if err == nil {
		_, err = w.Write(append(encoded, '\n'))
	}
	return err
}

type dotNode struct {
	id         int64
	name       string
	attributes encoding.Attributes
}

func (n dotNode) ID() int64                        { return n.id }
func (n dotNode) DOTID() string                    { return n.name }
func (n dotNode) Attributes() []encoding.Attribute { return n.attributes }

type dotEdge struct {
	simple.Edge
	attributes encoding.Attributes
}

func (e dotEdge) Attributes() []encoding.Attribute { return e.attributes }

func segmentNode(plan *partition.Plan, index int) dotNode {
	s := &plan.Segments[index]
	lines := []string{s.Name, text.Bytes(s.MemoryBytes)}
	if traits := Traits(s); traits != "" {
		lines = append(lines, traits)
	}
	return dotNode{int64(index), s.Name, encoding.Attributes{{Key: "shape", Value: "box"}, label(lines)}}
}

func wireLabel(wire Wire) encoding.Attribute {
	const mostNames = 3
	lines := lists.Map(wire.Tensors[:min(len(wire.Tensors), mostNames)], func(t partition.Tensor) string { return text.Shorten(t.Name, 48) })
	if more := len(wire.Tensors) - mostNames; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if wire.Bytes > 0 {
		lines = append(lines, text.Bytes(wire.Bytes))
	}
	return label(lines)
}

// Graphviz reads escapes and entities in a label.
var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

// label quotes its lines itself, since the encoder passes on whatever looks like an HTML label.
func label(lines []string) encoding.Attribute {
	return encoding.Attribute{Key: "label", Value: `"` + labelEscaper.Replace(strings.Join(lines, "\n")) + `"`}
}
