package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
)

const denied = `(?:not[ _-]?(?:yet )?|un)(?:supported|implemented)(?: yet)?|不支持`

// answer is a Yes or a No that no word follows. Its group is the No.
const answer = `(?:(\b(?:no|n|false)|` + denied + `|:x:|[✗✘❌×])|\b(?:yes|y|true|ok|supported)|支持|[✓✔✅√])(?: *[^\pL\d_ /]| *$)`

var (
	lineBreak    = regexp.MustCompile(`\r\n?|\n`)
	ignored      = regexp.MustCompile(`(?i)(#|//|\x60{3}\w*$|^sep=).*|\]\([^)]*\)|^\W*(ops|operators)"?:`) // comments, links, a label
	opName       = regexp.MustCompile(`\pL[\pL\d_]*(?:(?:\.|::?)\pL[\pL\d_]*)*`)
	heading      = regexp.MustCompile(`(?i)^\W*(?:(` + denied + `)|supported)(?: onnx)?(?: ops| operators| layers)?(?::|\W*$)`)
	title        = regexp.MustCompile(`(?i)\b(ops?|operators?|layers?|name)\b`)
	denial       = regexp.MustCompile(`(?i)` + denied)
	onTheHost    = regexp.MustCompile(`(?i)\b(cpu|host|falls? ?back)\b`)
	firstAnswer  = regexp.MustCompile(`(?i)` + answer)
	secondAnswer = regexp.MustCompile(`(?i)(?:^|[|\t,;:])\PL*?` + answer)
	otherMark    = regexp.MustCompile(`\pL.*[|\t,;: ][ "]*[-–—?0][ "]*([|\t,;]|$)|~~|\[ \]|\p{So}|:\s*$`)
)

// parseDeviceOps reads a list of operators, or a table that gives each a Yes or a No. It refuses what is neither.
func parseDeviceOps(content string) (runs []string, err error) {
	answers := map[string]string{}
	var underDenial, someSayYes bool
	var unanswered error
	for index, line := range lineBreak.Split(content, -1) {
		refusal := fmt.Errorf("line %d, %s, is no plain Yes or No; give each operator one, or list only the names of "+
			"those that the chip runs, each on a line", index+1, text.Quote(strings.TrimSpace(line)))
		if found := heading.FindStringSubmatch(line); found != nil {
			underDenial = found[1] != ""
			line = line[len(found[0]):]
		}
		names, says, plain := readOpsLine(line)
		if underDenial {
			says = "no"
		}
		for _, name := range names {
			earlier, repeated := answers[op.Fold(name)]
			plain = plain && (!repeated || earlier == says)
			answers[op.Fold(name)] = says
			someSayYes = someSayYes || says == "yes"
		}
		if !plain {
			return nil, refusal
		}
		if says != "no" {
			runs = append(runs, names...)
		}
		if says == "" && slices.ContainsFunc(names, op.IsKnownName) {
			unanswered = cmp.Or(unanswered, refusal)
		}
	}
	if someSayYes && unanswered != nil {
		return nil, unanswered
	}
	slices.Sort(runs)
	return slices.Compact(runs), nil
}

// readOpsLine gives the operators of a line, and what it says of them: "yes", "no" or "".
func readOpsLine(whole string) (names []string, says string, plain bool) {
	line := ignored.ReplaceAllString(whole, "")
	words := opName.FindAllString(denial.ReplaceAllString(whole, ""), -1)
	if strings.TrimSpace(line) == "" { // a comment that denies no particular operator may be the title of those below
		return nil, "", !denial.MatchString(whole) || slices.ContainsFunc(words, op.IsKnownName)
	}
	if title.MatchString(line) && !op.IsKnownName(opName.FindString(line)) { // or a table's header
		return nil, "", !denial.MatchString(line) && !onTheHost.MatchString(line)
	}
	at := firstAnswer.FindStringSubmatchIndex(line)
	if at == nil {
		names, plain = plainNames(line)
		return names, "", plain && !otherMark.MatchString(line) && !denial.MatchString(line) && !onTheHost.MatchString(line)
	}
	subject, remark := line[:at[0]], line[at[1]:]
	if !opName.MatchString(subject) { // the answer comes first
		subject = remark
	}
	names, plain = plainNames(subject)
	plain = plain && len(names) > 0 && !secondAnswer.MatchString(remark)
	if isNo := at[2] >= 0; isNo { // in "Conv, Abs (no)", it may be meant for the last name alone
		return names, "no", plain && (len(names) == 1 || strings.ContainsAny(subject, "|\t"))
	}
	return names, "yes", plain && !onTheHost.MatchString(remark)
}

// plainNames fails if other words stand beside the operators. An unknown word is taken for a custom operator if it
// stands alone, or between the commas of a list. Text that names no operator gives none.
func plainNames(list string) (names []string, plain bool) {
	names = opName.FindAllString(list, -1)
	known := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !op.IsKnownName(name) })
	switch joined := strings.Join(names, ""); {
	case len(known) == len(names), len(names) == 1:
		return names, true
	case op.IsKnownName(joined): // "Batch Normalization"
		return []string{joined}, true
	case len(known) == 0:
		return nil, true
	}
	return names, len(known) > 1 && strings.Count(list, ",") >= len(names)-1
}
