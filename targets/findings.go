package targets

// Findings are what a tool says of the result that it made. A figure that it does not give is 0.
type Findings struct {
	// OnCPU has the names, by operator, of the layers that Step.LeftOnCPU counts. Each is the name of a node in the
	// segment, to which the tool may have added an ending.
	OnCPU map[string][]string `json:"on_cpu,omitempty"`
	// ModelBytes is the device memory for the weights, and for the program if the tool counts that.
	ModelBytes int64 `json:"model_bytes,omitempty"`
	// ScratchBytes is the device memory for activations, which stays taken for as long as the result is loaded.
	ScratchBytes int64 `json:"scratch_bytes,omitempty"`
}

func (f *Findings) noteOnCPU(operator, name string) {
	if f.OnCPU == nil {
		f.OnCPU = map[string][]string{}
	}
	f.OnCPU[operator] = append(f.OnCPU[operator], name)
}
