package op

import (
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
