package page

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// mostMarks bounds the blocks and cuts that are drawn, since more would only grey the chart.
const mostMarks = 200

// band is a labelled stretch under the chart. Minor labels give way on a narrow screen.
type band struct {
	From, Width, Middle string
	Label, Title        string
	Minor               bool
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
			b.Minor = middle-major < narrow
			if !b.Minor {
				major = middle
			}
		}
		out = append(out, b)
	}
	return out
}
