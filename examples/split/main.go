// Split cuts a model into a given number of segments of about equal memory.
//
//	go run ./examples/split                     a small ViT, for Hailo, into a temporary folder
//	go run ./examples/split model.onnx 4 out    a model of your own
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// smallViT has four blocks and random weights. export.py made it.
//
//go:embed vit.onnx
var smallViT []byte

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return splitSmallViT(ctx)
	}
	if len(args) != 3 {
		return fmt.Errorf("usage: split [MODEL SEGMENTS DIR], not %d arguments", len(args))
	}
	count, err := strconv.Atoi(args[1])
	if err != nil || count < 1 {
		return fmt.Errorf("SEGMENTS must be a whole number from 1 up, not %q", args[1])
	}
	return split(ctx, args[0], partition.Options{Segments: count}, args[2])
}

func splitSmallViT(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "onnxcut-")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "vit.onnx")
	if err := os.WriteFile(path, smallViT, 0o644); err != nil {
		return err
	}
	hailo, err := targets.Lookup("hailo8")
	if err != nil {
		return err
	}
	return split(ctx, path, hailo.Options(partition.Options{Segments: 4}), filepath.Join(dir, "out"))
}

func split(ctx context.Context, path string, options partition.Options, dir string) error {
	model, err := onnxio.Open(path, nil)
	if err != nil {
		return err
	}
	defer model.Close()

	plan, err := partition.Split(ctx, model, options)
	if err != nil {
		return err
	}
	if err := plan.Write(ctx, dir, nil); err != nil {
		return err
	}

	for _, segment := range plan.Segments {
		fmt.Printf("%s needs %d bytes; it has %d nodes and ends at %q\n", segment.File, segment.MemoryBytes, segment.Nodes, segment.EndNodes)
	}
	fmt.Printf("\nWrote %d segments and plan.json to %s\n", len(plan.Segments), dir)
	if plan.Target != "" {
		fmt.Printf("To parse them, with Hailo's Dataflow Compiler installed:\n\ncd '%s'\n", strings.ReplaceAll(dir, "'", `'\''`))
	}
	for _, segment := range plan.Segments {
		for _, command := range targets.ShellCommands(&segment, "") {
			fmt.Println(command)
		}
	}
	return nil
}
