// Vitl prepares a large vision transformer for Hailo's parser on a 16 GB host, and prints the commands to run.
// If a block is too large for that, it takes the smallest cap that works.
//
//	go run ./examples/vitl                    plan V-JEPA2 ViT-L, which needs only its graph
//	go run ./examples/vitl vjepa2.onnx out    split a model of your own
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// vitlGraph is the encoder of V-JEPA2 ViT-L for 64 frames, as PyTorch exports it, without its 1.2 GB of weights.
//
//go:embed vjepa2_vitl.onnx.gz
var vitlGraph []byte

func main() {
	log.SetFlags(0)
	var err error
	switch args := os.Args[1:]; len(args) {
	case 0:
		err = planViTL(context.Background())
	case 2:
		err = split(context.Background(), args[0], args[1])
	default:
		err = errors.New("usage: vitl [MODEL DIR]")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func planViTL(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "onnxcut-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "vjepa2_vitl.onnx")
	if err := unzipGraph(path); err != nil {
		return err
	}
	model, err := onnxio.Open(path, nil)
	if err != nil {
		return err
	}
	defer model.Close()

	// As exported, this model's rotary embedding and input have five axes, which Hailo's parser is known to refuse.
	plan, err := planForHailo(ctx, model, partition.Options{Adapt: true})
	if err != nil {
		return err
	}
	printPlan(model, plan, "")
	fmt.Println("\n# Only the graph is embedded. To write these files from an export with weights:")
	fmt.Println("#   onnxcut split vjepa2_vitl.onnx --target hailo8 --adapt -o out")
	return nil
}

func unzipGraph(path string) error {
	reader, err := gzip.NewReader(bytes.NewReader(vitlGraph))
	if err != nil {
		return err
	}
	graph, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	return os.WriteFile(path, graph, 0o644)
}

func split(ctx context.Context, path, dir string) error {
	model, err := onnxio.Open(path, nil)
	if err != nil {
		return err
	}
	defer model.Close()

	plan, err := planForHailo(ctx, model, partition.Options{})
	if err != nil {
		return err
	}
	if err := plan.Write(ctx, dir, nil); err != nil {
		return err
	}
	printPlan(model, plan, dir)
	return nil
}

func planForHailo(ctx context.Context, model *onnxio.Model, options partition.Options) (*partition.Plan, error) {
	hailo, err := targets.Lookup("hailo8")
	if err != nil {
		return nil, err
	}
	options.MaxMemory = 12 * cost.GiB
	options = hailo.Options(options)
	plan, err := partition.Split(ctx, model, options)
	if tooSmall, ok := errors.AsType[*partition.InfeasibleError](err); ok {
		log.Printf("raising the cap to %d bytes for the nodes %q", tooSmall.SmallestCap, tooSmall.Nodes)
		options.MaxMemory = tooSmall.SmallestCap
		return partition.Split(ctx, model, options)
	}
	return plan, err
}

// printPlan prints a shell script: the commands, with the figures as comments.
func printPlan(model *onnxio.Model, plan *partition.Plan, dir string) {
	gib := func(bytes int64) float64 { return float64(bytes) / float64(cost.GiB) }
	fmt.Printf("# The whole model's weights and activations add up to %.1f GiB.\n", gib(cost.Total.Bytes(cost.Of(model))))
	for _, warning := range plan.Warnings {
		log.Print("warning: ", warning)
	}
	for i, segment := range plan.Segments {
		fmt.Printf("\n# Chunk %d of %d: %d nodes, %.1f GiB\n", i+1, len(plan.Segments), segment.Nodes, gib(segment.MemoryBytes))
		if segment.Host {
			fmt.Println("# It runs on the host, so it has no command.")
		}
		for _, command := range targets.ShellCommands(&segment, dir) {
			fmt.Println(command)
		}
	}
}
