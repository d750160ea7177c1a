package passes

import (
	"fmt"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/divide"
	"github.com/onnxcut/onnxcut/onnxio"
)

// DivideWeights divides each MatMul, Gemm, Conv and embedding whose weights exceed maxBytes by its output columns, into
// parts that do not. The weight may be tied, transposed or dequantised.
func DivideWeights(maxBytes int64) onnxio.Pass {
	return dividing("divide-weights", "Divide a layer by output columns if its weights exceed so many bytes",
		"bytes", maxBytes, divide.ByBytes)
}

// DivideColumns divides each MatMul and Gemm of more than twice maxColumns output columns into even parts of at most
// maxColumns.
func DivideColumns(maxColumns int64) onnxio.Pass {
	return dividing("divide-columns", "Divide a MatMul or Gemm of more than twice so many columns into parts of at most so many",
		"columns", maxColumns, byColumns)
}

func byColumns(most int64) divide.Policy {
	return func(s divide.Size) int64 {
		if s.Node.Is(op.Product) && s.Columns-most > most {
			return most
		}
		return s.Columns
	}
}

func dividing(name, description, argument string, limit int64, policy func(int64) divide.Policy) onnxio.Pass {
	found := func(c divide.Counts) string {
		return around("", count(c.Layers, "wide layer"), " into "+count(c.Parts, "part"))
	}
	return onnxio.Pass{
		Name:        name,
		Description: description,
		Arguments:   map[string]string{argument: strconv.FormatInt(limit, 10)},
		Run: builtin(func(e *rewrite.Editor) error {
			most, err := e.IntArgument(argument)
			if err != nil {
				return err
			}
			if most <= 0 {
				return fmt.Errorf("its limit is %d %s; give a number above 0", most, argument)
			}
			e.Describe("divided %s", found(divide.Run(e, policy(most))))
			return nil
		}),
		Preview: preview(func(e *rewrite.Editor) string { return around("divide ", found(divide.Count(e, policy(limit))), "") }),
	}
}
