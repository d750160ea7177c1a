package op

import (
	"strings"
	"sync"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// Fold makes one name of "LeakyRelu", "leaky_relu" and "ai.onnx::LeakyReLU".
func Fold(name string) string {
	name = name[strings.LastIndexAny(name, ".:")+1:]
	return strings.ToLower(strings.ReplaceAll(name, "_", ""))
}

var foldedNames = sync.OnceValue(func() map[string]bool {
	return lists.Set(lists.Map(All(), func(name Name) string { return Fold(name.Op) }))
})

// IsKnownName reports whether a name, however it is written, is that of an operator in the table.
func IsKnownName(name string) bool { return foldedNames()[Fold(name)] }
