// Split cuts a model into a given number of segments of about equal memory.
//
//	go run ./examples/split model.onnx 4 out
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: split MODEL SEGMENTS DIR")
	}
	count, err := strconv.Atoi(os.Args[2])
	if err == nil {
		err = split(context.Background(), os.Args[1], count, os.Args[3])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func split(ctx context.Context, path string, count int, dir string) error {
	model, err := onnxio.Open(path, nil)
	if err != nil {
		return err
	}
	defer model.Close()

	plan, err := partition.Split(ctx, model, partition.Options{Segments: count})
	if err != nil {
		return err
	}
	for _, segment := range plan.Segments {
		fmt.Printf("%s needs %d bytes\n", segment.File, segment.MemoryBytes)
	}
	return plan.Write(ctx, dir, nil)
}
