package page

import (
	"path/filepath"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/internal/text"
)

// mostLive bounds the kinds of tensor that are listed at the peak.
const mostLive = 8

type inspection struct {
	*inspect.Findings
	Command  string
	EndNodes string
	Tables   []groupTable
	LeftOut  string
}

type groupTable struct {
	Heading, Node string
	Class         string // the colour of its bars
	Rows          []groupRow
}

type groupRow struct {
	Count                          int
	Bytes                          int64
	Type, Each, Share, Bar, Source string
}

// Inspection draws the findings of a whole model.
func Inspection(f *inspect.Findings) ([]byte, error) {
	view := &inspection{Findings: f, LeftOut: inspect.LeftOut}
	if f.Advice != nil {
		view.Command = text.Safe(text.ShellLine(f.Advice.Command))
	}
	view.EndNodes = text.Safe(text.ShellLine(f.TailEnds))
	view.addTable(groupTable{Heading: "Largest tensors", Class: "counted"}, f.Largest, f.Usage.Total)
	if f.Peak != nil {
		view.addTable(groupTable{Heading: "Live at the peak", Node: text.Shorten(f.Peak.Label(), 400), Class: "counted"},
			f.Peak.Live[:min(len(f.Peak.Live), max(f.Top, mostLive))], f.Usage.Peak)
	}
	view.addTable(groupTable{Heading: "Largest weights", Class: "weights"}, f.LargestWeights, f.Usage.Weights)
	return document{
		Title: text.Safe(filepath.Base(f.Model.Path())), Answer: f.Answer(), Lead: f.Verdict(), Warnings: f.Model.Warnings(),
		Figures: []figure{
			{"weight_bytes", "weights", f.Usage.Weights},
			{"peak_activation_bytes", "activations at the peak", f.Usage.Peak},
			{"total_activation_bytes", "activations in all", f.Usage.Total},
		},
		Chart: inspectionChart(f), Inspection: view,
	}.render()
}

func (v *inspection) addTable(table groupTable, groups []cost.Group, whole int64) {
	for _, g := range groups {
		row := groupRow{Count: g.Count, Bytes: g.Bytes, Type: inspect.Type(g), Each: inspect.Each(g), Source: inspect.Source(g, 36)}
		if whole > 0 {
			row.Share, row.Bar = inspect.Share(inspect.Sum(g), whole), percent(inspect.Sum(g), whole)
		}
		table.Rows = append(table.Rows, row)
	}
	if len(table.Rows) > 0 {
		v.Tables = append(v.Tables, table)
	}
}

// inspectionChart shows the activations alone, unless there is a cap to hold the weights against too.
func inspectionChart(f *inspect.Findings) *chart {
	if f.Unsized != nil || cost.Total.Bytes(f.Usage) < 0 {
		return nil
	}
	core := model.Of(f.Model)
	in := chartInput{blocks: f.Blocks, measure: cost.Peak}
	var first point
	if f.MaxMemory > 0 && f.Training == "" {
		in.measure = f.Judged().Measure
		first = point{weights: f.Usage.Weights, limit: f.MaxMemory}
	}
	in.points = trace(core, timeline.OneSegment(core), first)
	return newChart(in)
}
