// Package text words sizes, shapes and untrusted names for people.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// Bytes words a size in binary units, with one decimal unless that is zero: "255.7 GiB", "4 GiB", "12 B".
func Bytes(n int64) string {
	value, unit := float64(n), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"} {
		if value < 1023.95 {
			break
		}
		value, unit = value/1024, larger
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + unit
}

// Cap words a size that the reader may type back as a cap, and so rounds up: "8.04 GiB".
func Cap(n int64) string {
	unit, name := int64(1), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if n < 1024*unit {
			break
		}
		unit, name = 1024*unit, larger
	}
	hundredths := n/unit*100 + (n%unit*100+unit-1)/unit
	return strconv.FormatFloat(float64(hundredths)/100, 'f', -1, 64) + " " + name
}

// Number groups the digits of n in threes: "10,920".
func Number[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Magnitude words a large number to three digits: "950", "4.09 G", "116 M".
func Magnitude(n int64) string {
	value, prefix := float64(n), ""
	for _, larger := range []string{" k", " M", " G", " T", " P", " E"} {
		if value < 999.5 {
			break
		}
		value, prefix = value/1000, larger
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + prefix
}

// Count words a number of things whose plural ends in s: "1 node", "10,920 nodes".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// Shape words dimensions as "[1,3,224,224]".
func Shape(dims []int64) string {
	words := lists.Map(dims, func(d int64) string { return strconv.FormatInt(d, 10) })
	return "[" + strings.Join(words, ",") + "]"
}

// Safe escapes everything in a name that a terminal could act on or hide.
func Safe(name string) string {
	if utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return name
	}
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

// Shorten returns Safe(name), with its middle left out if it has more than width characters.
func Shorten(name string, width int) string {
	runes := []rune(Safe(name))
	if len(runes) <= width {
		return string(runes)
	}
	head := (width - 1) / 3
	return string(runes[:head]) + "…" + string(runes[len(runes)-(width-1-head):])
}

// Quote puts a name in double quotes for a message, escaped and of bounded length.
func Quote(name string) string {
	return `"` + Shorten(name, 200) + `"`
}

// List quotes the first few names and counts the rest: `"a", "b" and 3 more`.
func List(names []string, most int) string {
	list := strings.Join(lists.Map(names[:min(len(names), most)], Quote), ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %s more", Number(len(names)-most))
	}
	return list
}
