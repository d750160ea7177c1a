package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/internal/text"
)

const (
	screenWidth = 100
	mostLive    = 3 // kinds of tensor listed at the peak
)

// Inspection prints the findings in lines of at most width columns, as far as it can. 0 means a screen's width.
func Inspection(w io.Writer, f *inspect.Findings, width int) error {
	if width == 0 || width > screenWidth {
		width = screenWidth
	}
	sections := []string{
		wrap(text.Safe(filepath.Base(f.Model.Path()))+": "+f.Summary(), width),
		wrap(f.Verdict(), width),
		termsText(f, width),
		groupsText("Largest tensors", f.Largest, f.Usage.Total, "of the total", width) +
			groupsText("Largest weights", f.LargestWeights, f.Usage.Weights, "of weights", width),
	}
	if f.Estimate != nil { // cutting is no help in training, and the screen has no room for both
		sections = append(sections, trainingText(f, width))
	} else {
		sections = append(sections, wrap(f.BlockSentence(), width), tailText(f, width), measuresText(f, width))
	}
	sections = append(sections, nextText(f, width))
	_, err := io.WriteString(w, strings.Join(slices.DeleteFunc(sections, func(s string) bool { return s == "" }), "\n"))
	return err
}

func termsText(f *inspect.Findings, width int) string {
	table, where := NewTable("", ">", ""), ""
	if f.Peak != nil {
		op := text.Shorten(f.Peak.Op, 24)
		where = fmt.Sprintf("at %s %s, where these are live:", op, text.Shorten(f.Peak.Label(), max(width-56-len(op), 20)))
	}
	table.Add("Multiply-adds", f.Work(), "")
	table.Add("Weights", inspect.Size(f.Usage.Weights), "")
	table.Add("All activations", inspect.Size(f.Usage.Total), "")
	if f.Peak == nil || f.Usage.Peak == 0 {
		table.Add("Peak activations", inspect.Size(f.Usage.Peak), "")
		return table.String()
	}
	table.Add("Peak activations", inspect.Size(f.Usage.Peak), where)
	shown := min(len(f.Peak.Live), mostLive, f.Top)
	live := groupRows(f.Peak.Live[:shown], f.Usage.Peak, "of the peak", width)
	if rest := f.Peak.Live[shown:]; len(rest) > 0 {
		count := lists.Sum(rest, func(g cost.Group) int { return g.Count })
		live += fmt.Sprintf("  and %s more, of %s in all\n", text.Number(count), text.Bytes(inspect.Sum(rest...)))
	}
	if f.Peak.Inner > 0 {
		live += fmt.Sprintf("  and %s inside the node\n", text.Bytes(f.Peak.Inner))
	}
	return table.String() + live
}

func groupsText(heading string, groups []cost.Group, whole int64, ofWhat string, width int) string {
	if len(groups) == 0 {
		return ""
	}
	if whole == cost.Unknown {
		heading += " of known size"
	}
	return heading + "\n" + groupRows(groups, whole, ofWhat, width)
}

// groupRows gives what room is left in each row to the source of its tensors.
func groupRows(groups []cost.Group, whole int64, ofWhat string, width int) string {
	table := NewTable(">", ">", ">", "")
	var countWidth, typeWidth int
	for _, g := range groups {
		countWidth, typeWidth = max(countWidth, len(text.Number(g.Count))), max(typeWidth, len(inspect.Type(g)))
	}
	for _, g := range groups {
		size, share := inspect.Each(g), inspect.Share(inspect.Sum(g), whole)
		if g.Count == 1 && slices.ContainsFunc(groups, func(g cost.Group) bool { return g.Count > 1 }) {
			size += "     "
		}
		if share != "" {
			share += " " + ofWhat
		}
		table.Add(fmt.Sprintf("  %*s x %-*s", countWidth, text.Number(g.Count), typeWidth, inspect.Type(g)), size, share, "")
	}
	room := width - table.width() - 2
	if room >= 12 {
		for i, g := range groups {
			table.rows[i+1][3] = inspect.Source(g, room)
		}
	}
	return table.String()
}

// tailText gives the end nodes whole, one on a line, so that they can be copied.
func tailText(f *inspect.Findings, width int) string {
	out := wrap(f.TailSentence(), width)
	for _, name := range f.TailEnds {
		out += "  " + text.Safe(name) + "\n"
	}
	return out
}

func measuresText(f *inspect.Findings, width int) string {
	if !slices.ContainsFunc(f.Measures, func(m inspect.Measured) bool { return m.SmallestCap != cost.Unknown }) {
		return ""
	}
	table := NewTable("MEASURE", ">WHOLE MODEL", ">SMALLEST CAP BY CUTTING", "STANDS FOR")
	for _, m := range f.Measures {
		purpose := ""
		if width >= screenWidth {
			purpose = m.Purpose()
		}
		table.Add(string(m.Measure), inspect.Size(m.Whole), m.Cap(), purpose)
	}
	return table.String()
}

func trainingText(f *inspect.Findings, width int) string {
	table := NewTable("", ">", "")
	for _, row := range f.TrainingRows() {
		table.Add("  "+row[0], row[1], row[2])
	}
	return fmt.Sprintf("Training with %s, an estimate\n%s%s", f.Training, table, wrap("It leaves out "+inspect.LeftOut+".", width))
}

func nextText(f *inspect.Findings, width int) string {
	if f.Fitted != nil {
		return wrap(strings.Join(f.FitSentences(), "\n"), width)
	}
	out := wrap(f.Next(), width)
	if f.Advice != nil {
		// The command stays on one line, so that it can be copied or cut out by a script.
		out += "  " + text.Safe(text.ShellLine(f.Advice.Command)) + "\n"
	}
	return out
}

// wrap breaks each line of s at spaces. What stands in backquotes is a command, and stays whole.
func wrap(s string, width int) string {
	var out strings.Builder
	for line := range strings.Lines(s) {
		column, quoted := 0, false
		words := strings.FieldsFunc(line, func(r rune) bool {
			quoted = quoted != (r == '`')
			return r == '\n' || r == ' ' && !quoted
		})
		for _, word := range joinUnits(words) {
			length := runewidth.StringWidth(word)
			if column > 0 && column+1+length > width {
				out.WriteString("\n")
				column = 0
			} else if column > 0 {
				out.WriteString(" ")
				column++
			}
			out.WriteString(word)
			column += length
		}
		out.WriteString("\n")
	}
	return out.String()
}

// joinUnits keeps a size on one line with its unit, and a flag with its value.
func joinUnits(words []string) (joined []string) {
	for i, word := range words {
		if bare := strings.TrimRight(word, ".,:"); i > 0 && (bare == "B" || len(bare) == 3 && strings.HasSuffix(bare, "iB") || words[i-1] == "--shape") {
			joined[len(joined)-1] += " " + word
		} else {
			joined = append(joined, word)
		}
	}
	return joined
}
