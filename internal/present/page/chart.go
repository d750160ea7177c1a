package page

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

const (
	mostColumns = 1200 // about one for each pixel of a wide screen
	mostMarks   = 200  // more blocks or cuts than this would only grey the chart
	plotHeight  = 1000 // in the units of the paths
)

// chart is memory along the graph. Its paths are in a box that is one unit wide for each column.
type chart struct {
	Weights, Live, Made, Cap string // paths; all but Live may be empty
	Cuts                     string
	CapLabel                 *mark
	Ticks                    []mark
	Blocks, Segments         []band
	Columns                  []column
	Measure                  cost.Measure
	Top                      int // the column that the cursor starts at

	ceiling int64
}

// column is what the cursor says of the step with the most live bytes among those that a column stands for.
type column struct {
	Node  string `json:"node"`
	Words string `json:"words"`
	Live  int64  `json:"live"`
}

type mark struct{ At, Label string }

// band is a labelled stretch under the chart. Minor labels give way on a narrow screen.
type band struct {
	From, Width, Middle string
	Label, Title        string
	Minor               bool
}

// chartInput is what there is to draw.
type chartInput struct {
	points   []point
	blocks   []partition.RepeatedBlock
	measure  cost.Measure
	limit    func(segment int) int64 // 0 for none
	segments bool
}

func newChart(in chartInput) *chart {
	if len(in.points) == 0 {
		return nil
	}
	c, sampled := &chart{Measure: in.measure}, downsample(in.points)
	series := func(value func(point) int64) []int64 {
		values := make([]int64, len(sampled))
		for i, p := range sampled {
			values[i] = value(p)
		}
		c.ceiling = max(c.ceiling, slices.Max(values))
		return values
	}
	weights, live := series(func(p point) int64 { return p.weights }), series(func(p point) int64 { return p.weights + p.live })
	limits := series(func(p point) int64 { return in.limit(p.segment) })
	var made []int64
	if in.measure == cost.Total {
		made = series(func(p point) int64 { return p.weights + p.made })
	}
	c.scale()
	c.Weights, c.Live, c.Made, c.Top = c.area(weights), c.area(live), c.area(made), slices.Index(live, slices.Max(live))
	if last := limits[len(limits)-1]; last > 0 {
		c.Cap, c.CapLabel = "M0"+strings.Replace(c.steps(limits), "V", " ", 1), &mark{c.depth(last), "cap " + text.Bytes(last)}
	}
	for _, p := range sampled {
		c.Columns = append(c.Columns, column{text.Shorten(p.node.Name, 80), in.words(p), p.live})
	}
	c.markBlocks(in.points, in.blocks)
	if in.segments {
		c.markSegments(in.points)
	}
	return c
}

// downsample keeps the largest figures of each column, so that no peak is lost.
func downsample(points []point) []point {
	sampled := make([]point, min(len(points), mostColumns))
	for i := range sampled {
		group := points[i*len(points)/len(sampled) : (i+1)*len(points)/len(sampled)]
		sampled[i] = group[0]
		var kept int64
		for _, p := range group {
			if kept = max(kept, p.weights+p.made); p.weights+p.live > sampled[i].weights+sampled[i].live {
				sampled[i] = p
			}
		}
		sampled[i].made = kept - sampled[i].weights
	}
	return sampled
}

func (in chartInput) words(p point) string {
	words := fmt.Sprintf("%s live at %s", text.Bytes(p.live), text.Shorten(p.node.Op, 32))
	if in.segments {
		words = fmt.Sprintf("Segment %d: %s", p.segment, words)
	}
	return words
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

// steps draws values as a stair from the left edge.
func (c *chart) steps(values []int64) string {
	var path strings.Builder
	y := func(i int) int { return plotHeight - int(math.Ceil(plotHeight*float64(values[i])/float64(c.ceiling))) }
	for i := range values {
		if i == 0 || y(i) != y(i-1) {
			fmt.Fprintf(&path, "V%d", y(i))
		}
		if i+1 == len(values) || y(i) != y(i+1) {
			fmt.Fprintf(&path, "H%d", i+1)
		}
	}
	return path.String()
}

func (c *chart) area(values []int64) string {
	if !slices.ContainsFunc(values, func(v int64) bool { return v > 0 }) {
		return ""
	}
	return fmt.Sprintf("M0 %d%sV%[1]dZ", plotHeight, c.steps(values))
}

// stretch is the points from from up to, but not including, to.
type stretch struct {
	from, to, index int
	title           string
}

func (c *chart) markBlocks(points []point, blocks []partition.RepeatedBlock) {
	steps := make(map[string]*stretch, 2*len(blocks))
	for _, b := range blocks {
		steps[b.FirstNode], steps[b.LastNode] = &stretch{}, &stretch{}
	}
	for i, p := range points {
		if s := steps[p.step]; s != nil {
			if s.to == 0 {
				s.from = i
			}
			s.to = i + 1
		}
	}
	var stretches []stretch
	reached := 0
	for i, b := range blocks {
		// An exporter may put the first node of every block at the start of the file.
		if first, last := steps[b.FirstNode], steps[b.LastNode]; first.to > 0 && last.to > max(first.from, reached) {
			stretches = append(stretches, stretch{max(first.from, reached), last.to, i, text.Shorten(b.Label, 80)})
			reached = last.to
		}
	}
	c.Blocks = bands(stretches, len(points))
}

func (c *chart) markSegments(points []point) {
	var stretches []stretch
	for i, p := range points {
		if i == 0 || p.segment != points[i-1].segment {
			stretches = append(stretches, stretch{from: i, index: p.segment, title: fmt.Sprint("segment ", p.segment)})
		}
		stretches[len(stretches)-1].to = i + 1
	}
	c.Segments = bands(stretches, len(points))
	if len(stretches) <= mostMarks {
		for _, s := range stretches[1:] {
			c.Cuts += fmt.Sprintf("M%.1f 0V%d", float64(s.from*len(c.Columns))/float64(len(points)), plotHeight)
		}
	}
}

// bands joins stretches if there are too many, and labels those that have room.
func bands(stretches []stretch, points int) (out []band) {
	if len(stretches) == 0 {
		return nil
	}
	// A label needs this share of the chart, on a wide screen and on a narrow one.
	digits := float64(len(strconv.Itoa(stretches[len(stretches)-1].index)))
	wide, narrow := 0.012*digits+0.004, 0.035*digits+0.02
	labelled, major := -1.0, -1.0
	for group := range slices.Chunk(stretches, len(stretches)/(mostMarks+1)+1) {
		first, last := group[0], group[len(group)-1]
		b := band{From: percent(first.from, points), Width: percent(last.to-first.from, points), Middle: percent(first.from+last.to, 2*points), Title: first.title}
		if len(group) > 1 {
			b.Title += " to " + last.title
		}
		if middle := float64(first.from+last.to) / float64(2*points); middle-labelled >= wide {
			b.Label, labelled = strconv.Itoa(first.index), middle
			if b.Minor = middle-major < narrow; !b.Minor {
				major = middle
			}
		}
		out = append(out, b)
	}
	return out
}
