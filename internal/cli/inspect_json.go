package cli

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

type inspection struct {
	Model string           `json:"model"`
	Dims  map[string]int64 `json:"dims,omitempty"`
	Nodes int              `json:"nodes"`
	usageJSON
	MACs           *int64                       `json:"macs"`
	MaxMemory      int64                        `json:"max_memory_bytes,omitempty"`
	Fits           *bool                        `json:"fits,omitempty"` // set if there is a cap and the sizes are known
	Unknown        string                       `json:"unknown,omitempty"`
	Peak           *peakJSON                    `json:"peak"`
	Largest        []groupJSON                  `json:"largest_tensors"`
	LargestWeights []groupJSON                  `json:"largest_weights"`
	Measures       map[cost.Measure]measureJSON `json:"measures"`
	Split          []string                     `json:"split_command,omitempty"`
	Fit            *fitJSON                     `json:"fit,omitempty"`
	Training       *trainingJSON                `json:"training,omitempty"`
	Warnings       []string                     `json:"warnings"`
	TailEnds       []string                     `json:"tail_end_nodes"`
	Blocks         []blockJSON                  `json:"blocks"`
	Tensors        []tensorJSON                 `json:"tensors"`
}

func inspectionJSON(f *inspect.Findings) inspection {
	out := inspection{
		Model: f.Model.Path(), Dims: f.Dims, Nodes: f.Nodes, usageJSON: termsOf(f.Usage),
		Largest: groupsJSON(f.Largest), LargestWeights: groupsJSON(f.LargestWeights), Measures: map[cost.Measure]measureJSON{},
		Fit: fitOf(f), Training: trainingOf(f), Warnings: append([]string{}, f.Model.Warnings()...),
		MACs: known(f.MACs), MaxMemory: f.MaxMemory, TailEnds: f.TailEnds, Blocks: []blockJSON{}, Tensors: tensorsJSON(f.Model.Tensors()),
	}
	if f.Unsized != nil {
		out.Unknown = text.InFlags(f.Unsized)
	}
	if f.MaxMemory > 0 && f.Need() >= 0 {
		out.Fits = new(f.Need() <= f.MaxMemory)
	}
	if f.Peak != nil {
		out.Peak = &peakJSON{f.Peak.Node, f.Peak.Op, f.Peak.Module, groupsJSON(f.Peak.Live), f.Peak.Inner}
	}
	if f.Advice != nil {
		out.Split = f.Advice.Command
	}
	for _, m := range f.Measures {
		out.Measures[m.Measure] = measureJSON{known(m.Whole), known(m.SmallestCap)}
	}
	for _, b := range f.Blocks {
		out.Blocks = append(out.Blocks, blockJSON{b.Label, b.FirstNode, b.LastNode, termsOf(b.Usage)})
	}
	return out
}

type usageJSON struct {
	Weights *int64 `json:"weight_bytes"`
	Peak    *int64 `json:"peak_activation_bytes"`
	Total   *int64 `json:"total_activation_bytes"`
}

func termsOf(u cost.Usage) usageJSON {
	return usageJSON{known(u.Weights), known(u.Peak), known(u.Total)}
}

type peakJSON struct {
	Node   string      `json:"node"`
	Op     string      `json:"op"`
	Module string      `json:"module,omitempty"`
	Live   []groupJSON `json:"live"`
	Inner  int64       `json:"inner_bytes,omitempty"`
}

type measureJSON struct {
	Whole       *int64 `json:"memory_bytes"`
	SmallestCap *int64 `json:"smallest_cap_bytes"`
}

type blockJSON struct {
	Label     string `json:"label"`
	FirstNode string `json:"first_node"`
	LastNode  string `json:"last_node"`
	usageJSON
}

type tensorJSON struct {
	Name    string  `json:"name"`
	DType   string  `json:"dtype"`
	Shape   []int64 `json:"shape"`
	Bytes   *int64  `json:"bytes"`
	Bounded bool    `json:"bounded,omitempty"`
}

func tensorOf(t onnxio.Tensor) tensorJSON {
	return tensorJSON{t.Name, t.DType, t.Shape, known(t.Bytes), t.Bounded}
}

func tensorsJSON(tensors []onnxio.Tensor) []tensorJSON { return lists.Map(tensors, tensorOf) }

type groupJSON struct {
	Count int `json:"count"`
	tensorJSON
	Ops []string `json:"ops,omitempty"`
}

func groupsJSON(groups []cost.Group) []groupJSON {
	return lists.Map(groups, func(g cost.Group) groupJSON { return groupJSON{g.Count, tensorOf(g.Tensor), g.Ops} })
}

type fitJSON struct {
	Dim       string `json:"dim"`
	Value     *int64 `json:"value"`
	Bytes     int64  `json:"memory_bytes"`
	MaxMemory int64  `json:"max_memory_bytes"`
	Measure   string `json:"measure"`
	Growth    string `json:"growth"`
	Next      int64  `json:"next_value,omitempty"`
	NextBytes int64  `json:"next_memory_bytes,omitempty"`
	Refusal   string `json:"refusal,omitempty"`
}

func fitOf(f *inspect.Findings) *fitJSON {
	if f.Fitted == nil {
		return nil
	}
	out := &fitJSON{
		Dim: f.Fit, Value: known(f.Fitted.Value), Bytes: f.Fitted.Bytes, MaxMemory: f.MaxMemory, Measure: string(f.Judged().Measure),
		Growth: inspect.Growth(f.Fitted), Next: f.Fitted.Next, NextBytes: f.Fitted.NextBytes,
	}
	if f.Training != "" {
		out.Measure = "training"
	}
	if f.Fitted.Refusal != nil {
		out.Refusal = text.InFlags(f.Fitted.Refusal)
	}
	return out
}

type trainingJSON struct {
	Optimizer cost.Optimizer `json:"optimizer"`
	Weights   *int64         `json:"weight_bytes"`
	Gradients *int64         `json:"gradient_bytes"`
	State     *int64         `json:"optimizer_bytes"`
	Saved     *int64         `json:"saved_activation_bytes"`
	Attention *int64         `json:"saved_attention_bytes"`
	Total     *int64         `json:"total_bytes"`
}

func trainingOf(f *inspect.Findings) *trainingJSON {
	e := f.Estimate
	if e == nil {
		return nil
	}
	return &trainingJSON{f.Training, known(e.Weights), known(e.Gradients), known(e.State), known(e.Saved), known(e.Attention), known(e.Total)}
}

// known is nil, and so null in JSON, for an unknown size.
func known(bytes int64) *int64 {
	if bytes == cost.Unknown {
		return nil
	}
	return &bytes
}
