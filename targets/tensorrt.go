package targets

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/onnxio/passes"
	"github.com/onnxcut/onnxcut/partition"
)

func tensorRT() Target {
	return Target{
		Name: "tensorrt", Description: "NVIDIA TensorRT",
		Measure: cost.Peak, Passes: passes.Cleanup(),
		Steps: func(segment *partition.Segment) []Step {
			engine := segment.Name + ".plan"
			return []Step{{Command: []string{"trtexec", "--onnx=" + segment.File, "--saveEngine=" + engine}, Results: []string{engine}}}
		},
		Evidence: []Evidence{{Source, "the trtexec command"}, {Inferred, "the peak measure"}},
	}
}
