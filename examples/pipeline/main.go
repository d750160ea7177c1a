// Pipeline takes a model the whole way, as a conversion pipeline would: it applies a pass of its own, and then splits,
// verifies, calibrates and converts for a target of its own. It needs ONNX Runtime. cp stands for the vendor's compiler.
//
//	go run ./examples/pipeline examples/split/vit.onnx out
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
	"github.com/onnxcut/onnxcut/targets"
	"github.com/onnxcut/onnxcut/targets/convert"
)

// noDivision is a pass for a chip that cannot divide: it multiplies by the reciprocal of a constant instead.
var noDivision = onnxio.Pass{
	Name:        "no-division",
	Description: "turn a division by one float32 number into a multiplication",
	Run: func(e *onnxio.Editor) error {
		for _, node := range e.Model().Nodes() {
			if node.Op != "Div" || node.Domain != "" {
				continue
			}
			divisor, _ := e.Model().Tensor(node.Inputs[1])
			values, isConstant := e.Floats(divisor.Name)
			if !isConstant || divisor.DType != "float32" || len(values) != 1 || values[0] == 0 {
				continue
			}
			reciprocal := e.AddFloats("reciprocal", divisor.Shape, []float64{1 / values[0]})
			e.Replace(node, "Mul", []string{node.Inputs[0], reciprocal}, nil)
		}
		return nil
	},
}

var acme = targets.Target{
	Name:    "acme",
	Measure: cost.Total,
	Steps: func(s *partition.Segment) []targets.Step {
		compiled := s.Name + ".acme"
		return []targets.Step{{Command: []string{"cp", s.File, compiled}, Results: []string{compiled}}}
	},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: pipeline MODEL DIR")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path, dir string) error {
	folder, err := split(ctx, path, dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	fmt.Println("rewrote:", folder.Plan().Passes[0].Changed)

	// Verifying and converting apply the plan's passes to the original again, so they need those that are our own.
	ownPasses := []onnxio.Pass{noDivision}
	verified, err := chain.Verify(ctx, folder, chain.Inputs{}, &chain.VerifyOptions{Passes: ownPasses})
	if err != nil {
		return err
	}
	fmt.Println("verified:", len(verified.Tensors), "tensors")

	samples, err := randomSamples(folder.Plan(), 8)
	if err != nil {
		return err
	}
	calibrated, err := chain.Calibrate(ctx, folder, samples, nil)
	if err != nil {
		return err
	}
	fmt.Println("calibrated:", len(calibrated.Sets), "segments")

	converted, err := convert.Run(ctx, folder, &convert.Options{Target: &acme, Passes: ownPasses})
	if err != nil {
		return err
	}
	fmt.Println("converted:", len(converted.Segments), "segments")
	return nil
}

func split(ctx context.Context, path, dir string) (*partition.Folder, error) {
	original, err := onnxio.Open(path, nil)
	if err != nil {
		return nil, err
	}
	defer original.Close()

	model, err := original.Apply(noDivision)
	if err != nil {
		return nil, err
	}
	plan, err := partition.Split(ctx, model, acme.Options(partition.Options{Segments: 3}))
	if err != nil {
		return nil, err
	}
	return plan.WriteFolder(ctx, dir, nil)
}

// randomSamples stands for real data, which calibration needs to be of any use.
func randomSamples(plan *partition.Plan, count int64) (chain.Inputs, error) {
	samples := chain.Inputs{Arrays: map[string]chain.Array{}}
	for _, input := range plan.Inputs {
		if input.DType != "float32" {
			return samples, errors.New("this example makes samples only for float32 inputs")
		}
		shape := append([]int64{count}, input.Shape...)
		size := int64(1)
		for _, length := range shape {
			size *= length
		}
		values := make([]float32, size)
		for i := range values {
			values[i] = rand.Float32()
		}
		samples.Arrays[input.Name] = chain.NewArray(shape, values)
	}
	return samples, nil
}
