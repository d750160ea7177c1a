package inspect_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/onnxio"
)

// constantChain is a chain of constants and a chain of as many steps. Each step reads the last constant or, if
// alongside, the one that is as far along its chain as the step is.
func constantChain(length int, alongside, withLayers bool) *onnxtest.Builder {
	b := onnxtest.New(17)
	constants := []string{b.Weight(1, 8)}
	for range length {
		constants = append(constants, b.Op("Sin", constants[len(constants)-1]))
	}
	x := b.Input("x", dtype.Float32, 1, 8)
	for step := range length {
		read := constants[length]
		if alongside {
			read = constants[step+1]
		}
		if withLayers {
			x = b.Op("Relu", b.Op("MatMul", x, b.Weight(8, 8)))
		}
		x = b.Op("Add", x, read)
	}
	b.Output(x)
	return b
}

// Any segment of such a model holds a copy of the chain, so measuring each on its own would take quadratic time.
func BenchmarkConstantChain(b *testing.B) {
	for _, kind := range []struct {
		name                  string
		alongside, withLayers bool
	}{{"last", false, false}, {"alongside", true, false}, {"last in blocks", false, true}, {"alongside in blocks", true, true}} {
		for _, length := range []int{1_000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", kind.name, length), func(b *testing.B) {
				m, err := onnxio.Open(constantChain(length, kind.alongside, kind.withLayers).Save(b), nil)
				require.NoError(b, err)
				defer m.Close()
				for b.Loop() {
					_, err := inspect.Run(b.Context(), m, inspect.Options{Top: 5}, nil)
					require.NoError(b, err)
				}
			})
		}
	}
}
