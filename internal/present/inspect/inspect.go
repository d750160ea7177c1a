// Package inspect gathers what `onnxcut inspect` says of a model. Packages report and page present it.
package inspect

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// Options say what is asked.
type Options struct {
	Top       int // how many kinds of tensor to list
	MaxMemory int64
	Measure   cost.Measure // empty to choose one by what dominates
	Training  cost.Optimizer
	Fit       string // the dimension that was fitted
}

// Findings are the figures of a model. A size is cost.Unknown where it is not known.
type Findings struct {
	Options
	Model *onnxio.Model
	Dims  map[string]int64
	Nodes int
	Usage cost.Usage
	MACs  int64
	// TailEnds names the nodes after which a detector only decodes. It is empty for other models.
	TailEnds []string
	// Unsized says why a term of Usage is unknown.
	Unsized error

	// Largest and LargestWeights are the first Top groups; Dominant is the group of activations with the most bytes in all.
	Largest, LargestWeights []cost.Group
	Dominant                *cost.Group
	Peak                    *Peak // nil if a size is unknown or there are no nodes
	Blocks                  []partition.RepeatedBlock
	Measures                []Measured

	Advice   *Advice // nil if there is no split to suggest
	Fitted   *cost.Fitted
	Estimate *cost.TrainingUsage

	core *model.Model
}

// Peak is the node at which the most activations are live.
type Peak struct {
	Node, Op string
	Module   string // where the node's name does not show it
	Live     []cost.Group
	Inner    int64 // what is live in the node's bodies or function
}

// Measured is the model under one measure.
type Measured struct {
	Measure     cost.Measure
	Whole       int64
	SmallestCap int64 // that cutting can reach
}

// Run inspects m. fitted is the outcome of opts.Fit, or nil.
func Run(ctx context.Context, m *onnxio.Model, opts Options, fitted *cost.Fitted) (*Findings, error) {
	f := newFindings(m, opts)
	f.Fitted = fitted
	f.Measures = []Measured{{Measure: cost.Weights}, {Measure: cost.Peak}, {Measure: cost.Total}}
	var work sync.WaitGroup
	for i := range f.Measures {
		work.Go(func() { f.measure(ctx, &f.Measures[i]) })
	}
	work.Go(func() { f.Blocks = partition.Blocks(m) })
	f.breakDown()
	f.MACs, f.TailEnds = cost.MACs(m), partition.TailEndNodes(m)
	if opts.Training != "" {
		f.Estimate = new(cost.Training(m, opts.Training))
	}
	work.Wait()
	f.Advice = f.advise(ctx)
	return f, ctx.Err()
}

// Summarize finds only what Verdict needs, which takes no planning.
func Summarize(m *onnxio.Model, measure cost.Measure) *Findings {
	f := newFindings(m, Options{Measure: measure})
	f.breakDown()
	return f
}

func newFindings(m *onnxio.Model, opts Options) *Findings {
	core := model.Of(m)
	return &Findings{Options: opts, Model: m, Dims: core.Dims, Nodes: len(core.Graph.Nodes), Usage: cost.Of(m), Unsized: m.CheckSizes(), core: core}
}

func (f *Findings) measure(ctx context.Context, m *Measured) {
	m.Whole, m.SmallestCap = m.Measure.Bytes(f.Usage), cost.Unknown
	if smallest, err := partition.SmallestCap(ctx, f.Model, partition.Options{Measure: m.Measure}); err == nil {
		m.SmallestCap = smallest
	}
}

func (f *Findings) breakDown() {
	breakdown := cost.Explain(f.Model)
	top := func(groups []cost.Group) []cost.Group { return groups[:min(len(groups), f.Top)] }
	f.Largest, f.LargestWeights = top(breakdown.Activations), top(breakdown.Weights)
	f.Dominant = heaviest(breakdown.Activations)
	if breakdown.PeakNode >= 0 {
		id := ir.NodeID(breakdown.PeakNode)
		f.Peak = &Peak{f.core.Node(id).Name, f.core.Node(id).Op, f.core.Node(id).RecordedModulePath(), breakdown.AtPeak, f.core.Shapes.Inner[id].Peak}
	}
}

// heaviest is the group with the most bytes in all, or nil if there is none.
func heaviest(groups []cost.Group) *cost.Group {
	if len(groups) == 0 {
		return nil
	}
	return new(slices.MaxFunc(groups, func(a, b cost.Group) int { return cmp.Compare(Sum(a), Sum(b)) }))
}

// Sum is the bytes of all the tensors of some groups.
func Sum(groups ...cost.Group) int64 {
	return lists.Sum(groups, func(g cost.Group) int64 { return int64(g.Count) * g.Bytes })
}

// LargestBlock is the block with the most weights and activations, or nil if there are no blocks.
func (f *Findings) LargestBlock() *partition.RepeatedBlock {
	if len(f.Blocks) == 0 {
		return nil
	}
	return new(slices.MaxFunc(f.Blocks, func(a, b partition.RepeatedBlock) int {
		return cmp.Compare(cost.Total.Bytes(a.Usage), cost.Total.Bytes(b.Usage))
	}))
}
