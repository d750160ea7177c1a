package targets_test

import (
	"fmt"
	"log"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

func ExampleLookup() {
	hailo, err := targets.Lookup("hailo8")
	if err != nil {
		log.Fatal(err)
	}
	opts := hailo.Options(partition.Options{}) // pass these to partition.Split
	fmt.Println(opts.Measure, opts.MaxMemory/cost.GiB)
	// Output: total 12
}

// A program describes a tool of its own with a value.
func ExampleTarget() {
	acme := targets.Target{
		Name:      "acme",
		Estimate:  func(u cost.Usage) int64 { return 200*cost.MiB + 3*u.Weights },
		MaxMemory: 4 * cost.GiB,
		Steps: func(s *partition.Segment) []targets.Step {
			blob := s.Name + ".blob"
			return []targets.Step{{Command: []string{"acmec", s.File, "-o", blob}, Results: []string{blob}}}
		},
	}
	opts := acme.Options(partition.Options{}) // pass these to partition.Split
	fmt.Println(opts.Estimate(cost.Usage{Weights: 100 * cost.MiB}) / cost.MiB)
	fmt.Println(acme.Steps(&partition.Segment{Name: "net_00", File: "net_00.onnx"})[0].Command)
	// Output:
	// 500
	// [acmec net_00.onnx -o net_00.blob]
}
