// Package report words plans and models for people.
package report

import (
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// Table lines up columns of text. Its cells must be safe to print.
type Table struct {
	rows  [][]string
	right []bool
}

// NewTable starts a table. A heading that starts with ">" makes its column align right.
func NewTable(headings ...string) *Table {
	t := &Table{rows: [][]string{make([]string, len(headings))}, right: make([]bool, len(headings))}
	for i, heading := range headings {
		t.rows[0][i], t.right[i] = strings.CutPrefix(heading, ">")
	}
	return t
}

// Add appends a row with a cell for each heading.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

// widths gives the width of each column, and 0 for one that has only empty cells, which is left out.
func (t *Table) widths() []int {
	widths := make([]int, len(t.right))
	for _, row := range t.rows[1:] {
		for i, cell := range row {
			if cell != "" {
				widths[i] = max(widths[i], runewidth.StringWidth(cell), runewidth.StringWidth(t.rows[0][i]))
			}
		}
	}
	return widths
}

// width is that of the longest row.
func (t *Table) width() int {
	return lists.Sum(t.widths(), func(w int) int { return w + min(2*w, 2) }) - 2
}

func (t *Table) String() string {
	var out strings.Builder
	widths := t.widths()
	for _, row := range t.rows {
		var cells []string
		for i, cell := range row {
			switch {
			case widths[i] == 0:
			case t.right[i]:
				cells = append(cells, runewidth.FillLeft(cell, widths[i]))
			default:
				cells = append(cells, runewidth.FillRight(cell, widths[i]))
			}
		}
		if line := strings.TrimRight(strings.Join(cells, "  "), " "); line != "" {
			out.WriteString(line + "\n")
		}
	}
	return out.String()
}
