package verify

import (
	"context"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// weightKey finds the same stored tensor in the original and in a segment.
type weightKey struct {
	scope, name string
	indices     bool // of a sparse weight
}

// weights are the stored tensors of a model. Running cannot vouch for them all: an input reads only a few rows of an
// embedding and takes one branch of an If, and half precision hides small changes.
type weights struct {
	model   *chain.Model
	keys    []weightKey
	tensors map[weightKey]*onnxpb.Tensor
}

func weightsOf(m *chain.Model) *weights {
	w := &weights{model: m, tensors: map[weightKey]*onnxpb.Tensor{}}
	w.collect(m.Graph, "")
	return w
}

func (w *weights) collect(g *ir.Graph, scope string) {
	for i := range g.Values {
		v := &g.Values[i]
		dense, sparse := v.Dense, v.Sparse
		if n := g.Producer(ir.ValueID(i)); n != nil && n.IsConstant() {
			dense, sparse = n.Attribute("value").GetT(), n.Attribute("sparse_value").GetSparseTensor()
		} else if n != nil && n.Output(0) == ir.ValueID(i) {
			for _, body := range n.Bodies {
				w.collect(body.Graph, fmt.Sprintf("%s%q%q", scope, v.Name, body.Attribute))
			}
		}
		w.add(weightKey{scope, v.Name, false}, dense)
		w.add(weightKey{scope, v.Name, false}, sparse.GetValues())
		w.add(weightKey{scope, v.Name, true}, sparse.GetIndices())
	}
}

func (w *weights) add(key weightKey, t *onnxpb.Tensor) {
	if dtype.Type(t.GetDataType()).Bits() > 0 {
		w.keys, w.tensors[key] = append(w.keys, key), t
	}
}

// changedFrom names the weights that the original has too, with other contents.
func (w *weights) changedFrom(ctx context.Context, original *weights) (names []string, err error) {
	for _, key := range w.keys {
		ours, theirs := w.tensors[key], original.tensors[key]
		if theirs == nil {
			continue // a shape value that the split worked out
		}
		same, err := onnxfile.SameTensor(ctx, w.model.File, ours, original.model.File, theirs)
		if err != nil {
			return nil, err
		}
		if !same {
			names = append(names, key.name)
		}
	}
	return names, nil
}
