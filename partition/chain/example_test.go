package chain_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
)

// The model doubles its input, adds one, and sets what is negative to zero.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "segments")
	check(err)
	defer os.RemoveAll(dir)

	model, err := onnxio.Open("testdata/double.onnx", nil)
	check(err)
	defer model.Close()
	plan, err := partition.Split(ctx, model, partition.Options{CutAt: []string{"doubled"}})
	check(err)
	folder, err := plan.WriteFolder(ctx, dir, nil)
	check(err)
	defer folder.Close()

	verified, err := chain.Verify(ctx, folder, chain.Inputs{}, nil)
	check(err)
	for _, t := range verified.Tensors {
		fmt.Println(t.Name, "is identical:", t.Identical)
	}

	x := chain.NewArray([]int64{1, 3}, []float32{-2, 0, 2})
	ran, err := chain.Run(ctx, folder, chain.Inputs{Arrays: map[string]chain.Array{"x": x}}, nil)
	check(err)
	y, err := chain.Elements[float32](ran.Arrays["y"])
	check(err)
	fmt.Println("y =", y)

	samples := chain.NewArray([]int64{2, 3}, []float32{1, 2, 3, 4, 5, 6})
	calibrated, err := chain.Calibrate(ctx, folder, chain.Inputs{Arrays: map[string]chain.Array{"x": samples}}, nil)
	check(err)
	for _, set := range calibrated.Sets {
		fmt.Println(set.File, set.Arrays[0].Shape)
	}
	// Output:
	// doubled is identical: true
	// y is identical: true
	// y = [0 1 5]
	// calibration/double_00.npy [2 3]
	// calibration/double_01.npy [2 3]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
