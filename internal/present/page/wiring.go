package page

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// The measures of the diagram, in pixels. Segments stand in a row at y = 0, with skips above and the caller below.
const (
	wideScreen   = 1040
	narrowScreen = 350
	boxHalf      = 14
	leastPitch   = 42
	mostPitch    = 170
	labelPitch   = 84 // from here up, there is room for a size between two segments
	highestSkip  = 110
	stub         = 24
	mostSkips    = 2000
	mostLabels   = 10
)

// wiring is the diagram of what the segments hand to each other.
type wiring struct {
	Class              string
	Width, Height, Top int
	Boxes              []box
	Arrows             []arrow
	Skips, Omitted     int
}

type box struct {
	Index, X int
	Title    string
	Host     bool
	Runs     int
}

type arrow struct {
	Class, Path, Title string
	Label              string
	X, Y               int // of the label
}

// wirings draws the first segments of a plan for a wide screen and, if that differs, for a narrow one.
func wirings(plan *partition.Plan, shown int, wires []report.Wire) []wiring {
	pitch := func(width int) int { return min(max(width/shown, leastPitch), mostPitch) }
	wide := newWiring(plan, shown, wires, pitch(wideScreen))
	if pitch(narrowScreen) == pitch(wideScreen) {
		return []wiring{wide}
	}
	narrow := newWiring(plan, shown, wires, pitch(narrowScreen))
	wide.Class, narrow.Class = "minor", "narrow"
	return []wiring{wide, narrow}
}

func newWiring(plan *partition.Plan, shown int, wires []report.Wire, pitch int) wiring {
	w := wiring{Width: pitch * shown, Top: -boxHalf - 6}
	x := func(index int) int { return pitch*index + pitch/2 }
	for i, s := range plan.Segments[:shown] {
		w.Boxes = append(w.Boxes, box{i, x(i), text.Safe(s.Name), s.Host, s.Runs})
	}
	wires = slices.DeleteFunc(slices.Clone(wires), func(wire report.Wire) bool {
		return wire.From >= shown || wire.To >= shown || wire.From == report.Outside && wire.To == report.Outside
	})
	longest := 1
	for _, wire := range wires {
		if wire.Skips() {
			w.Skips, longest = w.Skips+1, max(longest, wire.To-wire.From)
		}
	}
	w.Omitted = max(w.Skips-mostSkips, 0)
	drawn := 0
	for _, wire := range wires {
		a, from, to := arrow{Title: wireTitle(wire)}, x(wire.From), x(wire.To)
		switch {
		case wire.From == report.Outside:
			a.Class, a.Path = "outside", fmt.Sprintf("M%d %dV%d", to-6, boxHalf+stub, boxHalf+1)
		case wire.To == report.Outside:
			a.Class, a.Path = "outside", fmt.Sprintf("M%d %dV%d", from+6, boxHalf, boxHalf+stub)
		case !wire.Skips():
			a.Class, a.Path = "next", fmt.Sprintf("M%d 0H%d", from+boxHalf, to-boxHalf-1)
			if pitch >= labelPitch {
				a.Label, a.X, a.Y = text.Bytes(wire.Bytes), (from+to)/2, 16
			}
		case drawn == mostSkips:
			continue
		default:
			drawn++
			rise := int(float64(min(highestSkip, pitch*longest/3)) * math.Pow(float64(wire.To-wire.From)/float64(longest), 0.7))
			control := -boxHalf - rise*4/3 // a cubic curve gets three quarters of the way to its control points
			a.Class, a.Path = "skip", fmt.Sprintf("M%d %dC%[1]d %[3]d %d %[3]d %[4]d %d", from+5, -boxHalf, control, to-5, -boxHalf-1)
			w.Top = min(w.Top, -boxHalf-rise-20)
			if w.Skips <= mostLabels && pitch >= labelPitch {
				a.Label, a.X, a.Y = text.Bytes(wire.Bytes), (from+to)/2, -boxHalf-rise-5
			}
		}
		w.Arrows = append(w.Arrows, a)
	}
	w.Height = boxHalf + stub + 4 - w.Top
	return w
}

func wireTitle(wire report.Wire) string {
	route := fmt.Sprintf("%d to %d", wire.From, wire.To)
	if wire.From == report.Outside {
		route = fmt.Sprint("model inputs to ", wire.To)
	} else if wire.To == report.Outside {
		route = fmt.Sprint("model outputs from ", wire.From)
	}
	if wire.Bytes > 0 {
		route += ", " + text.Bytes(wire.Bytes)
	}
	return route + ": " + text.List(lists.Map(wire.Tensors, nameOf), 3)
}
