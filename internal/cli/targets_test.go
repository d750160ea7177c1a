package cli

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTargetsSaysWhichToolsWereRun(t *testing.T) {
	var asJSON, asText bytes.Buffer
	require.Equal(t, exitDone, Run(t.Context(), []string{"targets", "--json"}, &asJSON, &asJSON))
	require.Equal(t, exitDone, Run(t.Context(), []string{"targets"}, &asText, &asText))
	var list []targetJSON
	require.NoError(t, json.Unmarshal(asJSON.Bytes(), &list))
	run := map[string]bool{}
	for _, target := range list {
		run[target.Name] = target.Run
		require.NotEmpty(t, target.Evidence, target.Name)
		for _, e := range target.Evidence {
			assert.Contains(t, asText.String(), e.Claim)
		}
	}
	assert.Subset(t, run, map[string]bool{"onnxruntime": true, "openvino": true, "rknn": true, "tpu-mlir": true})
	assert.Subset(t, run, map[string]bool{"hailo8": false, "tensorrt": false, "qnn": false})
	assert.Regexp(t, `hailo8 +total +12 GiB +not run`, asText.String())
}
