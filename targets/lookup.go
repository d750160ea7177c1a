package targets

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/text"
)

// All lists the built-in targets.
func All() []Target {
	return slices.Concat(hailoTargets(), []Target{onnxRuntime(), openVINO(), openVINONPU()}, intelNPUTargets(),
		rknnTargets(), qnnHTPTargets(), []Target{qnn(), tensorRT(), tpuMLIR()})
}

// Lookup finds a built-in target by name. Case, spaces, hyphens and underscores make no difference.
func Lookup(name string) (Target, error) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "")
	var names []string
	for _, target := range All() {
		if strings.EqualFold(plain.Replace(target.Name), plain.Replace(name)) {
			return target, nil
		}
		names = append(names, target.Name)
	}
	return Target{}, fmt.Errorf("there is no target %s; use one of %s", text.Quote(name), strings.Join(names, ", "))
}
