package text

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// PathArgument keeps a path from being taken for a flag.
func PathArgument(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

// SizeFlags are the words of a command that give a model these dimensions and shapes.
func SizeFlags(dims map[string]int64, shapes map[string][]int64) (flags []string) {
	for _, name := range slices.Sorted(maps.Keys(dims)) {
		flags = append(flags, "--dim", fmt.Sprint(name, "=", dims[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		shape := Shape(shapes[name])
		if shape != "[]" {
			shape = strings.ReplaceAll(strings.Trim(shape, "[]"), ",", "x")
		}
		flags = append(flags, "--shape", name+"="+shape)
	}
	return flags
}
