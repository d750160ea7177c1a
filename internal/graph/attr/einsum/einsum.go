// Package einsum reads the equation of an Einsum. It stands apart from attr so that the table of operators can use it.
package einsum

import (
	"errors"
	"strings"
)

// Equation has a term for each operand and for the result. A term has one ASCII character, its label, for each axis.
// An axis under an ellipsis is labelled with its distance from the ellipsis's end, which is below any letter.
type Equation struct {
	Operands []string
	Result   string
	Explicit bool // the equation names its result
}

const (
	letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	// mostHidden is how many axes an ellipsis may stand for.
	mostHidden = 64
)

// Parse reads an equation whose operands have the ranks that rankOf gives.
func Parse(equation string, operands int, rankOf func(operand int) int) (Equation, error) {
	left, right, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	terms := strings.Split(left, ",")
	if len(terms) != operands {
		return Equation{}, errors.New("the equation does not have one term for each operand")
	}
	widest := 0
	for i, term := range terms {
		named := strings.Replace(term, "...", "", 1)
		hidden := rankOf(i) - len(named)
		if hidden < 0 || hidden > mostHidden || hidden > 0 && named == term || strings.Trim(named, letters) != "" {
			return Equation{}, errors.New("a term does not match its operand's rank")
		}
		terms[i] = spellOut(term, hidden)
		widest = max(widest, hidden)
	}
	if !explicit {
		right = implicitResult(left)
	}
	named := strings.Replace(right, "...", "", 1)
	for _, label := range named {
		if !strings.ContainsRune(letters, label) || !strings.ContainsRune(left, label) || strings.Count(named, string(label)) > 1 {
			return Equation{}, errors.New("a label of the result is unknown or repeated")
		}
	}
	return Equation{terms, spellOut(right, widest), explicit}, nil
}

// spellOut replaces the ellipsis of a term with labels for the axes that it hides.
func spellOut(term string, hidden int) string {
	labels := make([]byte, hidden)
	for i := range labels {
		labels[i] = byte(hidden - 1 - i)
	}
	return strings.Replace(term, "...", string(labels), 1)
}

// implicitResult is the ellipsis, then the letters that occur once.
func implicitResult(terms string) string {
	result := "..."
	for _, letter := range letters {
		if strings.Count(terms, string(letter)) == 1 {
			result += string(letter)
		}
	}
	return result
}
