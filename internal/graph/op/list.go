package op

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Fold makes one name of "LeakyRelu", "leaky_relu" and "ai.onnx::LeakyReLU".
func Fold(name string) string {
	name = name[strings.LastIndexAny(name, ".:")+1:]
	return strings.ToLower(strings.ReplaceAll(name, "_", ""))
}

var foldedNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, name := range All() {
		names[Fold(name.Op)] = true
	}
	return names
})

// IsKnownName reports whether a name, however it is written, is that of an operator in the table.
func IsKnownName(name string) bool { return foldedNames()[Fold(name)] }

var (
	comment     = regexp.MustCompile("(#|//|```\\w*$|^sep=).*")
	link        = regexp.MustCompile(`\]\([^)]*\)`)
	remark      = regexp.MustCompile(`([\w*\x60]\s*)\([^)]*\)`)
	explanation = regexp.MustCompile(`\s[-–—]\s.*`)
	word        = regexp.MustCompile(`[A-Za-z][A-Za-z0-9_]*(?:(?:\.|::?)[A-Za-z][A-Za-z0-9_]*)*`)
	separator   = regexp.MustCompile(`[,;/，、；]|:\s`)
	lineBreak   = regexp.MustCompile(`\r\n?|\n`)

	denial     = regexp.MustCompile(`(?i)\b(not[ _-]?(yet )?|un)(supported|implemented)\b|不支持`)
	deniedBy   = regexp.MustCompile(`(?i)^\W*(no|n|false|[✗✘❌×]|:x:)\W*$`)
	deniedName = regexp.MustCompile(`(?i)\w+["']?\s*(:\s*false\b|\((not |un)supported\))`)
	approval   = regexp.MustCompile(`(?i)\bsupported\b`)
	emptyWord  = regexp.MustCompile(`(?i)^(yes|y|true|supported|op|ops|operators?|name|status)$`)
)

// ParseList reads the operators out of a list as people paste it from a manual: one on a line or several, with
// comments, bullets, quotes or versions, or as the rows of a table. It leaves out those marked as unsupported.
// A name that stands alone is kept even if it is not known, since it may be a custom operator.
func ParseList(content string) []string {
	var names []string
	underDenial := false
	for _, line := range lineBreak.Split(content, -1) {
		if heading, rest, ok := headingOf(line); ok {
			underDenial = denial.MatchString(heading)
			line = rest
		}
		if !underDenial {
			names = append(names, namesInLine(line)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// headingOf recognises "Supported operators:", "## Unsupported" and the like. rest is what follows on the line.
func headingOf(line string) (heading, rest string, ok bool) {
	heading, rest, hasColon := strings.Cut(line, ":")
	if !denial.MatchString(heading) && !approval.MatchString(heading) {
		return "", "", false
	}
	firstWord := word.FindString(denial.ReplaceAllString(heading, ""))
	if IsKnownName(firstWord) || strings.ContainsAny(heading, "|\t,") {
		return "", "", false
	}
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		// Only a bare title counts. A longer comment, or one with a list of its own, says nothing of the lines below.
		return heading, "", strings.TrimSpace(rest) == "" && len(word.FindAllString(heading, -1)) <= 4
	}
	return heading, rest, hasColon || len(word.FindAllString(heading, -1)) <= 4
}

func namesInLine(line string) []string {
	line = comment.ReplaceAllString(link.ReplaceAllString(line, "]"), "")
	line = deniedName.ReplaceAllString(line, "")
	cells := strings.FieldsFunc(line, func(r rune) bool { return r == '|' || r == '\t' })
	for _, cell := range cells {
		for _, item := range separator.Split(cell, -1) {
			if deniedBy.MatchString(item) || isDenial(item) {
				return nil
			}
		}
	}
	var names []string
	for _, cell := range cells {
		inCell, isOnlyNames := namesInCell(cell)
		// Once a row has named its operator, a cell with other words holds notes, which may mention further ones.
		if isOnlyNames || !slices.ContainsFunc(names, IsKnownName) {
			names = append(names, inCell...)
		}
	}
	return names
}

// isDenial tells "Not supported" and "Abs unsupported" from a note such as "dilation is not supported".
func isDenial(item string) bool {
	others := word.FindAllString(denial.ReplaceAllString(item, ""), -1)
	return denial.MatchString(item) && (len(others) == 0 || len(others) == 1 && IsKnownName(others[0]))
}

func namesInCell(cell string) (names []string, isOnlyNames bool) {
	cell = remark.ReplaceAllString(cell, "$1")
	if start := word.FindStringIndex(cell); start != nil {
		cell = explanation.ReplaceAllString(cell[start[0]:], "")
	}
	isOnlyNames = true
	isUnknown := func(name string) bool { return !IsKnownName(name) }
	for _, item := range separator.Split(cell, -1) {
		words := slices.DeleteFunc(word.FindAllString(item, -1), emptyWord.MatchString)
		switch joined := strings.Join(words, ""); {
		case len(words) == 0:
		case len(words) == 1, slices.ContainsFunc(words, isUnknown) && IsKnownName(joined): // "Batch Normalization"
			names = append(names, joined)
		case 2*len(slices.DeleteFunc(slices.Clone(words), isUnknown)) > len(words):
			names = append(names, words...)
		case IsKnownName(words[0]):
			names = append(names, words[0])
			isOnlyNames = false
		default:
			isOnlyNames = false
		}
	}
	return names, isOnlyNames
}
