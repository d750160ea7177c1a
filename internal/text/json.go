package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON encodes v for people and programs: indented, but with each list of numbers, such as a shape, on one line.
func JSON(v any) ([]byte, error) {
	var indented bytes.Buffer
	encoder := json.NewEncoder(&indented)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	out, joining := make([]byte, 0, indented.Len()), false
	for line := range bytes.Lines(indented.Bytes()) {
		content := bytes.TrimLeft(line, " ")
		// Only the element of a list starts a line with a digit.
		isNumber := content[0] == '-' || content[0] >= '0' && content[0] <= '9'
		if isNumber || joining {
			out, line = out[:len(out)-1], content
			if out[len(out)-1] == ',' {
				out = append(out, ' ')
			}
		}
		out, joining = append(out, line...), isNumber
	}
	return escapeHidden(out), nil
}

// escapeHidden escapes the characters that the encoder lets through although a terminal acts on them or hides them,
// such as DEL, the C1 controls and the marks that reverse the direction of text. They only occur inside strings.
func escapeHidden(encoded []byte) []byte {
	isHidden := func(r rune) bool { return r > '~' && !unicode.IsPrint(r) }
	if !bytes.ContainsFunc(encoded, isHidden) {
		return encoded
	}
	var escaped []byte
	for _, r := range string(encoded) {
		if !isHidden(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
