// Vitl prepares a large vision transformer for Hailo's parser on a 16 GB host, and prints the commands to run.
// If a block is too large for that, it takes the smallest cap that works.
//
//	go run ./examples/vitl vjepa2.onnx out
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: vitl MODEL DIR")
	}
	if err := prepare(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func prepare(ctx context.Context, path, dir string) error {
	model, err := onnxio.Open(path, nil)
	if err != nil {
		return err
	}
	defer model.Close()

	hailo, err := targets.Lookup("hailo8")
	if err != nil {
		return err
	}
	options := hailo.Options(partition.Options{MaxMemory: 12 * cost.GiB})
	plan, err := partition.Split(ctx, model, options)
	if tooSmall, ok := errors.AsType[*partition.InfeasibleError](err); ok {
		log.Printf("raising the cap to %d bytes for the nodes %q", tooSmall.SmallestCap, tooSmall.Nodes)
		options.MaxMemory = tooSmall.SmallestCap
		plan, err = partition.Split(ctx, model, options)
	}
	if err != nil {
		return err
	}
	if err := plan.Write(ctx, dir, nil); err != nil {
		return err
	}
	for _, segment := range plan.Segments {
		fmt.Printf("%q\n", segment.Commands)
	}
	return nil
}
