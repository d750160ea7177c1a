//go:build unix

package convert_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
	"github.com/onnxcut/onnxcut/targets/convert"
)

// A program converts with a target of its own. Here cp stands for the vendor's compiler.
func ExampleRun() {
	acme := targets.Target{
		Name: "acme",
		Steps: func(s *partition.Segment) []targets.Step {
			blob := s.Name + ".blob"
			return []targets.Step{{Command: []string{"/bin/cp", s.File, blob}, Results: []string{blob}}}
		},
	}
	ctx := context.Background()
	model, err := onnxio.Open("../../partition/testdata/attention.onnx", nil)
	if err != nil {
		log.Panic(err)
	}
	defer model.Close()
	plan, err := partition.Split(ctx, model, acme.Options(partition.Options{Segments: 2}))
	if err != nil {
		log.Panic(err)
	}
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	folder, err := plan.WriteFolder(ctx, dir, nil)
	if err != nil {
		log.Panic(err)
	}
	defer folder.Close()

	summary, err := convert.Run(ctx, folder, &convert.Options{Target: &acme, ToolMemory: cost.GiB})
	if err != nil {
		log.Panic(err)
	}
	for _, s := range summary.Segments {
		fmt.Println(s.Name, s.Status)
	}
	// Output:
	// attention_00 converted
	// attention_01 converted
}
