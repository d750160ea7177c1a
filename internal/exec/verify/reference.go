package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/host/machine"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

const (
	// pieceWeights is about the most weights of a piece, and so the most that is on the temporary disk.
	pieceWeights = 64 * cost.MiB
	// Above inlineLimit a piece keeps its weights in a data file, which ONNX Runtime maps and need not parse.
	inlineLimit = 16 * cost.MiB
	// slowPiece is the memory from which a piece is likely to take more than a moment.
	slowPiece = 2 * cost.GiB
)

var chainAlone = text.Messagef("set %s to run the segments without it", option.ChainOnly)

// reference runs the original alongside a chain, a piece at a time.
type reference struct {
	*model.Model
	runtime *ort.Runtime
	goals   [][]ir.ValueID // by segment: those of its outputs that the original has too
	pieces  [][]*piece     // by segment

	held       chain.Values // what later pieces read
	simplified bool         // as for ort.Session, of any piece so far
}

func newReference(m *model.Model, runtime *ort.Runtime, c *chain.Chain, maxMemory int64) *reference {
	r := &reference{Model: m, runtime: runtime, goals: make([][]ir.ValueID, len(c.Segments))}
	budget := cost.MiB
	for i, s := range c.Segments {
		budget = max(budget, s.WeightBytes+s.WeightBytes/4)
		for _, t := range s.Outputs {
			if v, found := m.Graph.Lookup(t.Name); found {
				r.goals[i] = append(r.goals[i], v)
			}
		}
	}
	// The runtime rounds float16 only where it leaves a model, so such pieces end with the segments if they can.
	if !slices.ContainsFunc(m.Shapes.Values, func(info shape.Info) bool { return info.DType == dtype.Float16 }) {
		budget = min(budget, pieceWeights, cmp.Or(maxMemory/4, budget))
	}
	r.pieces = divide(m, r.goals, budget)
	return r
}

// memory is about the most that running a piece takes, with the tensors that are held at the time.
func (r *reference) memory() (most int64, known bool) {
	measure := meter.New(r.Model, 0)
	bytesOf := func(values []ir.ValueID) int64 {
		return lists.Sum(values, func(v ir.ValueID) int64 { return r.Info(v).Bytes })
	}
	held := bytesOf(r.Graph.Inputs)
	for _, p := range slices.Concat(r.pieces...) {
		if !r.IsSized(&p.Part) {
			return 0, false
		}
		usage := measure.Part(&p.Part)
		held += bytesOf(p.Outputs)
		most = max(most, usage.Weights+usage.Peak+held)
		held -= bytesOf(p.spent)
	}
	return most + most/8, true // the runtime holds on to buffers for reuse, which was measured to add 9%
}

// checkMemory fails if a piece of the original would not fit.
func (v *verifier) checkMemory() error {
	need, known := v.reference.memory()
	if !known {
		v.warn("the memory that the original needs is unknown, so it was run unchecked")
		return nil
	}
	limit, source := v.MaxMemory, text.Messagef("%s allows", option.VerifyMaxMemory)
	if limit == 0 {
		limit, known = machine.AvailableMemory()
		source = text.Messagef("the memory available is")
	}
	if known && need > limit {
		return text.Messagef("the original does not fit: its largest piece needs about %s to run, and %s %s; %s, "+
			"which still compares nodes and weights", text.Bytes(need), source, text.Bytes(limit), chainAlone)
	}
	if v.Notice != nil && need > slowPiece {
		v.Notice(fmt.Sprintf("running the original a piece at a time, in about %s of memory", text.Bytes(need)))
	}
	return nil
}

// advance returns the original's values of the outputs of segment number i. Call it for each segment in turn.
// It takes the model's inputs at the first. A nil reference has none.
func (r *reference) advance(ctx context.Context, i int, inputs chain.Values) (chain.Values, error) {
	if r == nil {
		return nil, nil
	}
	if i == 0 {
		r.held = maps.Clone(inputs)
	}
	want := chain.Values{}
	for _, p := range r.pieces[i] {
		if err := r.run(ctx, p); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		for _, v := range r.goals[i] {
			name := r.Value(v).Name
			want[name] = cmp.Or(want[name], r.held[name])
		}
		for _, v := range p.spent {
			delete(r.held, r.Value(v).Name)
		}
	}
	return want, nil
}

// run adds the outputs of a piece to those that are held.
func (r *reference) run(ctx context.Context, p *piece) error {
	if len(p.Outputs) == 0 {
		return nil
	}
	session, err := loadCopy(ctx, r.runtime, r.File, r.copyOf(p))
	if err != nil {
		return text.Messagef("the original cannot be run: %w; %s", err, chainAlone)
	}
	defer session.Close()
	r.simplified = r.simplified || session.Simplified

	named := func(v ir.ValueID) ort.Value { return ort.Value{Name: r.Value(v).Name} }
	inputs, outputs := lists.Map(p.Inputs, named), lists.Map(p.Outputs, named) // the original is not held to the plan's shapes
	for i := range inputs {
		inputs[i].Tensor = r.held[inputs[i].Name]
	}
	err = session.Run(ctx, inputs, outputs)
	if crash, ok := errors.AsType[*ort.CrashError](err); ok && crash.Killed {
		return text.Messagef("ONNX Runtime cannot run the original: %w; free some, or %s", err, chainAlone)
	}
	if err != nil {
		return text.Messagef("ONNX Runtime cannot run the original on these inputs: %w; give valid ones with %s", err, option.InputFiles)
	}
	for _, output := range outputs {
		r.held[output.Name] = output.Tensor
	}
	return nil
}

// copyOf makes a model of a piece. Its nodes and weights are the file's own, and what earlier pieces hand it is
// declared by the type that it came out with.
func (r *reference) copyOf(p *piece) *onnxpb.Model {
	g := &onnxpb.Graph{Name: new("original")}
	copied := onnxpb.ShallowCopy(r.File.Model)
	copied.Graph = g
	for _, v := range p.Inputs {
		value := r.Value(v)
		declared := value.Declared
		if value.Origin != ir.Input {
			declared = &onnxpb.ValueInfo{Name: &value.Name, Type: onnxpb.StaticType(int32(r.held[value.Name].Type), nil)}
			declared.Type.TensorType.Shape = nil
		}
		g.Input = append(g.Input, declared)
	}
	g.Output = lists.Map(p.Outputs, func(v ir.ValueID) *onnxpb.ValueInfo { return &onnxpb.ValueInfo{Name: &r.Value(v).Name} })
	read := slices.Clone(p.Outputs)
	called := map[*ir.Function]bool{}
	for _, id := range p.Nodes {
		n := r.Node(id)
		node := onnxpb.ShallowCopy(n.Proto)
		node.Name = &n.Name // the file may repeat a name, which ONNX Runtime refuses
		g.Node = append(g.Node, node)
		read = append(read, n.Reads...)
		r.IR.Walk(n, called, func(*ir.Node) {})
	}
	for _, v := range distinct(read) {
		value := r.Value(v)
		switch producer := r.Graph.Producer(v); {
		case value.Dense != nil:
			g.Initializer = append(g.Initializer, value.Dense)
		case value.Sparse != nil:
			g.SparseInitializer = append(g.SparseInitializer, value.Sparse)
		case producer != nil && !producer.Operator.Known && value.Declared != nil && !slices.Contains(p.Inputs, v):
			g.ValueInfo = append(g.ValueInfo, value.Declared) // nothing else may tell what the operator returns
		}
		if value.Listed {
			g.Input = append(g.Input, value.Declared)
		}
	}
	functions := lists.Filter(r.IR.Functions, func(f *ir.Function) bool { return called[f] })
	copied.Functions = lists.Map(functions, func(f *ir.Function) *onnxpb.Function { return f.Proto })
	return copied
}

// loadCopy loads a model whose weights lie in another's file.
func loadCopy(ctx context.Context, runtime *ort.Runtime, file *onnxfile.File, m *onnxpb.Model) (*ort.Session, error) {
	const name = "copy.onnx"
	arranged, err := file.Arrange(m, name+".data", inlineLimit)
	if err != nil {
		return nil, err
	}
	size := arranged.Model.Size() + arranged.Data.Size()
	if size > inlineLimit {
		debug.FreeOSMemory() // the tensors that only earlier models read
	}
	dir, err := os.MkdirTemp("", "onnxcut-verify-")
	path := filepath.Join(dir, name)
	if err == nil {
		defer stage.RemoveAll(dir) // ONNX Runtime has mapped or read the files by then
		err = errors.Join(writeContent(ctx, path, &arranged.Model), writeContent(ctx, path+".data", &arranged.Data))
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR (TMP on Windows) to a folder with room for a copy of %s", err, text.Bytes(size))
	}
	session, err := runtime.Load(ctx, path, ort.Options{})
	if err != nil {
		return nil, fmt.Errorf("ONNX Runtime %s cannot load it: %w", runtime.Version, err)
	}
	session.Temporary = dir
	return session, nil
}

func writeContent(ctx context.Context, path string, content *onnxfile.Content) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(content.Write(file, func(int64) error { return ctx.Err() }), file.Close())
}
