package text

import (
	"bytes"
	"encoding/json"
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
	return out, nil
}
