package text

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

// UTF8 returns the content of a text file as UTF-8 with no byte order mark. Editors and shells on Windows add such a
// mark, or save as UTF-16. Without a mark, UTF-16 is known by the zero byte in a first character that is ASCII.
func UTF8(content []byte) []byte {
	var order binary.ByteOrder
	switch {
	case len(content) < 2:
	case content[0] == 0xFF && content[1] == 0xFE, content[0] != 0 && content[1] == 0:
		order = binary.LittleEndian
	case content[0] == 0xFE && content[1] == 0xFF, content[0] == 0 && content[1] != 0:
		order = binary.BigEndian
	}
	if order != nil {
		units := make([]uint16, len(content)/2)
		for i := range units {
			units[i] = order.Uint16(content[2*i:])
		}
		content = []byte(string(utf16.Decode(units)))
	}
	return bytes.TrimPrefix(content, []byte("\uFEFF"))
}
