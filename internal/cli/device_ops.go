package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
)

var (
	comment     = regexp.MustCompile("(#|//|```\\w*$|^sep=).*")
	link        = regexp.MustCompile(`\]\([^)]*\)`)
	remark      = regexp.MustCompile(`([\w*\x60]\s*)\([^)]*\)`)
	explanation = regexp.MustCompile(`\s[-–—]\s.*`)
	opName      = regexp.MustCompile(`[A-Za-z][A-Za-z0-9_]*(?:(?:\.|::?)[A-Za-z][A-Za-z0-9_]*)*`)
	separator   = regexp.MustCompile(`[,;/，、；]|:\s`)
	lineBreak   = regexp.MustCompile(`\r\n?|\n`)
	phraseEnd   = regexp.MustCompile(`[|\t,;:()=，、；：（）]|\s[-–—]\s\b|[\s\x{a0}]{2}`)

	denial     = regexp.MustCompile(`(?i)\b(not[ _-]?(yet )?|un)(supported|implemented)\b( yet)?|不支持|:x:`)
	deniedName = regexp.MustCompile(`(?i)\w+["']?\s*(:\s*false\b|\((not |un)supported\))`)
	approval   = regexp.MustCompile(`(?i)\bsupported\b`)
	saysNo     = regexp.MustCompile(`(?i)^\W*(no|n|false|[✗✘❌×])\W*$`)
	saysYes    = regexp.MustCompile(`(?i)^\W*(yes|y|true|ok|supported|支持|[✓✔✅√])\W*$`)
	hedge      = regexp.MustCompile(`(?i)^\W*(\w+ly |still )?(not \pL|✗)|\bno(\W*$|\b.*support)|partial|limited|planned|never|missing|disabled|~~|\[ \]`)
	otherMark  = regexp.MustCompile(`(?i)^[\s"*]*(\pL{1,4}|0|n/a|[-–—?\p{So}\pM]+)[\s"*]*$`)
	onTheHost  = regexp.MustCompile(`(?i)\b(cpu|host|falls? ?back)\b`)
	emptyWord  = regexp.MustCompile(`(?i)^(yes|y|true|ok|supported|op|ops|operators?|name|status)$`)
)

// parseDeviceOps reads a list as people paste it from a manual: one operator on a line or several, or the rows of a
// table. It leaves out those marked as unsupported, and refuses a line that could mean either.
// A name that stands alone is kept even if it is not known, since it may be a custom operator.
func parseDeviceOps(content string) ([]string, error) {
	var names []string
	var underDenial, someSayYes bool
	var firstUnmarked error
	isDenied := map[string]bool{}
	for index, whole := range lineBreak.Split(content, -1) {
		line := whole
		if heading, rest, ok := headingOf(line); ok {
			underDenial, line = denial.MatchString(heading), rest
		}
		line = comment.ReplaceAllString(link.ReplaceAllString(line, "]"), "")
		line = denial.ReplaceAllString(deniedName.ReplaceAllString(line, ""), "✗")
		inLine := namesInLine(line)
		subject := slices.IndexFunc(inLine, op.IsKnownName)
		isRow := subject >= 0
		yes, no, doubtful := marksOf(line)
		switch {
		case underDenial || no && !yes:
			if isRow {
				isDenied[op.Fold(inLine[subject])] = true
			}
			continue
		case yes && no, onTheHost.MatchString(line), isRow && !yes && doubtful:
			return nil, ambiguousLine(index, whole, "does not plainly say yes or no")
		case isRow && !yes && firstUnmarked == nil:
			firstUnmarked = ambiguousLine(index, whole, "says neither yes nor no, though other lines say yes")
		}
		someSayYes = someSayYes || isRow && yes
		names = append(names, inLine...)
	}
	if someSayYes && firstUnmarked != nil {
		return nil, firstUnmarked
	}
	if both := slices.IndexFunc(names, func(name string) bool { return isDenied[op.Fold(name)] }); both >= 0 {
		return nil, fmt.Errorf("%s is listed both with and without a No; keep one of those lines", text.Quote(names[both]))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func ambiguousLine(index int, line, why string) error {
	return fmt.Errorf("line %d, %s, %s; give each operator one Yes or No, or list only the names of those that the chip runs, "+
		"with a # before any remark", index+1, text.Quote(strings.TrimSpace(line)), why)
}

// headingOf recognises "Supported operators:", "## Unsupported" and the like. rest is what follows on the line.
func headingOf(line string) (heading, rest string, ok bool) {
	heading, rest, hasColon := strings.Cut(line, ":")
	firstWord := opName.FindString(denial.ReplaceAllString(heading, ""))
	if !denial.MatchString(heading) && !approval.MatchString(heading) || op.IsKnownName(firstWord) || strings.ContainsAny(heading, "|\t,;") {
		return "", "", false
	}
	isShort := len(opName.FindAllString(heading, -1)) <= 4
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		// Only a bare title counts. A longer comment, or one with a list of its own, says nothing of the lines below.
		return heading, "", strings.TrimSpace(rest) == "" && isShort
	}
	return heading, rest, hasColon || isShort
}

// marksOf reads what a line says beside its operators. A short mark that is neither yes nor no is doubtful.
func marksOf(line string) (yes, no, doubtful bool) {
	operators := 0
	for _, phrase := range phraseEnd.Split(line, -1) {
		rest := opName.ReplaceAllStringFunc(phrase, func(name string) string {
			if !op.IsKnownName(name) {
				return name
			}
			operators++
			return ""
		})
		yes = yes || saysYes.MatchString(rest)
		no = no || saysNo.MatchString(rest)
		doubtful = doubtful || hedge.MatchString(phrase) || hedge.MatchString(rest) || operators == 1 && rest == phrase && otherMark.MatchString(rest)
	}
	return yes, no, doubtful
}

func namesInLine(line string) (names []string) {
	for _, cell := range strings.FieldsFunc(line, func(r rune) bool { return r == '|' || r == '\t' }) {
		inCell, isOnlyNames := namesInCell(cell)
		// Once a row has named its operator, a cell with other words holds notes, which may mention further ones.
		if isOnlyNames || !slices.ContainsFunc(names, op.IsKnownName) {
			names = append(names, inCell...)
		}
	}
	return names
}

func namesInCell(cell string) (names []string, isOnlyNames bool) {
	cell = remark.ReplaceAllString(cell, "$1")
	if start := opName.FindStringIndex(cell); start != nil {
		cell = explanation.ReplaceAllString(cell[start[0]:], "")
	}
	isOnlyNames = true
	isUnknown := func(name string) bool { return !op.IsKnownName(name) }
	for _, item := range separator.Split(cell, -1) {
		words := slices.DeleteFunc(opName.FindAllString(item, -1), emptyWord.MatchString)
		switch joined := strings.Join(words, ""); {
		case len(words) == 0:
		case len(words) == 1, slices.ContainsFunc(words, isUnknown) && op.IsKnownName(joined): // "Batch Normalization"
			names = append(names, joined)
		case 2*len(slices.DeleteFunc(slices.Clone(words), isUnknown)) > len(words):
			names = append(names, words...)
		case op.IsKnownName(words[0]):
			names = append(names, words[0])
			isOnlyNames = false
		default:
			isOnlyNames = false
		}
	}
	return names, isOnlyNames
}
