package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

const (
	mostColumns = 1200 // about one for each pixel of a wide screen
	plotHeight  = 1000 // in the units of the paths
)

// chart is memory along the graph. Its paths are in a box that is one unit wide for each column, and may be empty.
type chart struct {
	Counted       string // the area of all that the cap counts
	Weights       string // the area of the weights, inside Counted
	Live          string // the line of weights and live activations, where that is not what is counted
	Cap, Cuts     string
	BesideWeights string // what Counted shows above Weights
	CapLabels     []capLabel
	Ticks         []mark

	Blocks, Segments []band
	Columns          []column
	Top              int // the column that the cursor starts at

	ceiling int64
}

// column is what the cursor says of the step with the most live bytes among those that a column stands for.
type column struct {
	Node    string `json:"node"`
	Words   string `json:"words"`
	Live    int64  `json:"live"`
	Counted int64  `json:"counted"`
}

type mark struct{ At, Label string }

// capLabel stands above the right end of a cap's line.
type capLabel struct{ At, End, Label string }

// chartInput is what there is to draw.
type chartInput struct {
	points      []point
	blocks      []partition.RepeatedBlock
	measure     cost.Measure
	estimated   bool
	hasSegments bool
}

// counted is what the cap counts at a point. An estimate is of a whole segment, so it does not vary inside one.
func (in chartInput) counted(p point) int64 {
	if in.estimated {
		return p.need
	}
	return in.measure.Bytes(cost.Usage{Weights: p.weights, Peak: p.live, Total: p.made})
}

// farAbove is how many times the memory a cap may be, and still be drawn. A higher one would flatten the chart.
const farAbove = 16

func newChart(in chartInput) *chart {
	if len(in.points) == 0 {
		return nil
	}
	c := &chart{BesideWeights: besideWeights(in.measure, in.estimated)}
	sampled := downsample(in.points)
	counted := lists.Map(sampled, in.counted)
	most := slices.Max(counted)
	limits := lists.Map(sampled, func(p point) int64 {
		if p.limit/farAbove > most {
			return 0
		}
		return p.limit
	})
	c.ceiling = max(most, slices.Max(limits))
	c.scale()

	c.Counted = c.area(counted)
	c.Weights = c.area(lists.Map(sampled, func(p point) int64 { return min(p.weights, in.counted(p)) }))
	if in.measure == cost.Total && !in.estimated {
		c.Live = c.line(lists.Map(sampled, func(p point) int64 { return p.weights + p.live }))
	}
	c.Cap = c.line(limits)
	for i, p := range sampled {
		c.Columns = append(c.Columns, column{nodeLabel(p), in.words(p), p.live, counted[i]})
		if counted[i] > counted[c.Top] || counted[i] == counted[c.Top] && p.live > sampled[c.Top].live {
			c.Top = i
		}
	}
	c.labelCaps(limits)
	c.markBlocks(in.points, in.blocks)
	if in.hasSegments {
		c.markSegments(in.points)
	}
	return c
}

// labelCaps labels the last cap, and each other one whose line has room for it.
func (c *chart) labelCaps(limits []int64) {
	const mostAcross = 12
	var labelled int64
	for end, limit := range slices.Backward(limits) {
		start := end - len(limits)/mostAcross
		hasRoom := start >= 0 && slices.Min(limits[start:end+1]) == slices.Max(limits[start:end+1])
		if limit > 0 && limit != labelled && (hasRoom || labelled == 0) {
			c.CapLabels = append(c.CapLabels, capLabel{c.depth(limit), percent(end+1, len(limits)), "cap " + text.Bytes(limit)})
			labelled = limit
		}
	}
}

// downsample keeps the largest figures of each column, so that no peak is lost.
func downsample(points []point) []point {
	sampled := make([]point, min(len(points), mostColumns))
	for i := range sampled {
		group := points[i*len(points)/len(sampled) : (i+1)*len(points)/len(sampled)]
		highest := group[0]
		var kept int64
		for _, p := range group {
			kept = max(kept, p.weights+p.made)
			if p.weights+p.live > highest.weights+highest.live {
				highest = p
			}
		}
		highest.made = kept - highest.weights
		sampled[i] = highest
	}
	return sampled
}

func nodeLabel(p point) string {
	label := text.Shorten(p.node.Name, 80)
	if module := p.node.RecordedModulePath(); module != "" {
		label += " in " + text.Shorten(module, 80)
	}
	return label
}

// words is the readout of a point: first what the cap counts, then what is live.
func (in chartInput) words(p point) string {
	live := fmt.Sprintf("%s live at %s", text.Bytes(p.live), text.Shorten(p.node.Op, 32))
	counted := text.Bytes(in.counted(p))
	if p.limit > 0 {
		counted += ", " + inspect.Share(in.counted(p), p.limit) + " of the cap"
	}
	switch {
	case in.hasSegments && in.counted(p) == p.need:
		return fmt.Sprintf("Segment %d needs %s. %s", p.segment, counted, live)
	case in.hasSegments:
		return fmt.Sprintf("Segment %d needs %s; here %s. %s", p.segment, text.Bytes(p.need), counted, live)
	case p.limit > 0:
		return counted + ". " + live
	}
	return live
}

// scale leaves some room above the highest figure, and puts ticks at round sizes.
func (c *chart) scale() {
	const mostTicks = 5
	c.ceiling = max(c.ceiling+min(c.ceiling/10, math.MaxInt64-c.ceiling), 1)
	step := int64(1)
	for c.ceiling/step > mostTicks {
		step *= 2
	}
	for i := range c.ceiling/step + 1 {
		c.Ticks = append(c.Ticks, mark{c.depth(i * step), text.Bytes(i * step)})
	}
}

func (c *chart) depth(bytes int64) string { return percent(c.ceiling-bytes, c.ceiling) }

// area fills the room under values, which are drawn as a stair from the left edge.
func (c *chart) area(values []int64) string {
	if slices.Max(values) <= 0 {
		return ""
	}
	var stair strings.Builder
	y := func(i int) int { return c.height(values[i]) }
	for i := range values {
		if i == 0 || y(i) != y(i-1) {
			fmt.Fprintf(&stair, "V%d", y(i))
		}
		if i+1 == len(values) || y(i) != y(i+1) {
			fmt.Fprintf(&stair, "H%d", i+1)
		}
	}
	return fmt.Sprintf("M0 %d%sV%[1]dZ", plotHeight, stair.String())
}

// line draws values as level strokes, with gaps where they are 0.
func (c *chart) line(values []int64) string {
	var path strings.Builder
	for i, value := range values {
		switch {
		case value == 0:
			continue
		case i == 0 || values[i-1] == 0:
			fmt.Fprintf(&path, "M%d %d", i, c.height(value))
		case c.height(value) != c.height(values[i-1]):
			fmt.Fprintf(&path, "V%d", c.height(value))
		}
		if i+1 == len(values) || values[i+1] == 0 || c.height(values[i+1]) != c.height(value) {
			fmt.Fprintf(&path, "H%d", i+1)
		}
	}
	return path.String()
}

// height is where a size lies in the paths' box, counted from its top.
func (c *chart) height(bytes int64) int {
	return plotHeight - int(math.Ceil(plotHeight*float64(bytes)/float64(c.ceiling)))
}
