package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// openOriginal opens the model that the folder was cut from, and makes sure that it still is. Otherwise new segments
// would join the finished ones without a fault, and compute something else.
func (c *conversion) openOriginal(ctx context.Context) error {
	if c.original != nil {
		return nil
	}
	opts := c.planOptions(nil)
	if c.plan.Target != "" && opts.Target == nil || c.plan.Estimated && opts.Estimate == nil {
		return errors.New("it was planned with a program's own target or estimate; convert it from that program, with Options.Target, or split it again with a lower cap")
	}
	path := c.Model
	if path == "" {
		if path = filepath.FromSlash(c.plan.Model); !filepath.IsAbs(path) {
			resolved, _ := filepath.EvalSymlinks(c.dir) // ".." leads out of where the folder really is
			path = filepath.Join(cmp.Or(resolved, c.dir), path)
		}
	}
	original, err := onnxio.Open(path, &onnxio.Options{Dims: c.plan.Dims, Shapes: c.plan.Shapes})
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the original is not at %s; give its path with Options.Model", text.Safe(path))
	} else if err != nil {
		return err
	}
	if err := c.checkSegmentsAgainst(ctx, model.Of((*model.Handle)(original))); err != nil {
		_ = original.Close()
		return err
	}
	c.original = original
	return nil
}

func (c *conversion) checkSegmentsAgainst(ctx context.Context, original *model.Model) error {
	if err := original.File.CheckData(); err != nil {
		return err
	}
	same := comparison{ctx: ctx, original: original, nodes: map[string]*onnxpb.Node{}}
	for _, n := range original.Graph.Nodes {
		same.nodes[n.Name] = n.Proto
	}
	for _, s := range c.plan.Segments {
		file, err := onnxfile.Open(filepath.Join(c.dir, s.File))
		if err != nil {
			return err
		}
		difference := same.difference(file, s.Runs > 1)
		_ = file.Close()
		if same.err != nil {
			return same.err
		}
		if difference != "" {
			return fmt.Errorf("%s is not the model that %s was cut from, since %s differs; "+
				"give the right one with Options.Model, or split again", text.Safe(original.File.Path), s.File, difference)
		}
	}
	return nil
}

// comparison holds segments against the original. It streams the weights.
type comparison struct {
	ctx      context.Context
	original *model.Model
	nodes    map[string]*onnxpb.Node
	err      error // the first failure to read
}

// difference names a node or weight of the segment that the original does not have, or returns "".
func (c *comparison) difference(segment *onnxfile.File, tiled bool) string {
	graph := segment.Model.GetGraph()
	for _, node := range graph.GetNode() {
		// A segment may hold a computed constant as such, and a tiled one has operands of its own.
		source := c.nodes[node.GetName()]
		if node.GetOpType() == "Constant" && source.GetOpType() != "Constant" {
			continue
		}
		if source.GetOpType() != node.GetOpType() || !tiled && !slices.Equal(source.GetInput(), node.GetInput()) ||
			!slices.EqualFunc(source.GetAttribute(), node.GetAttribute(), func(a, b *onnxpb.Attribute) bool { return c.sameAttribute(a, b, segment) }) {
			return "the node " + text.Quote(node.GetName())
		}
	}
	for _, weight := range graph.GetInitializer() {
		v, found := c.original.Graph.Lookup(weight.GetName())
		if found && c.original.Value(v).Dense != nil && !c.sameTensor(c.original.Value(v).Dense, weight, segment) {
			return "the weight " + text.Quote(weight.GetName())
		}
	}
	return ""
}

func (c *comparison) sameAttribute(source, copied *onnxpb.Attribute, segment *onnxfile.File) bool {
	switch {
	case source.GetT() != nil && copied.GetT() != nil:
		return c.sameTensor(source.GetT(), copied.GetT(), segment)
	case source.GetG() != nil && copied.GetG() != nil:
		return slices.EqualFunc(source.GetG().GetInitializer(), copied.GetG().GetInitializer(),
			func(a, b *onnxpb.Tensor) bool { return c.sameTensor(a, b, segment) })
	case source.GetSparseTensor() != nil && copied.GetSparseTensor() != nil:
		return c.sameTensor(source.GetSparseTensor().GetValues(), copied.GetSparseTensor().GetValues(), segment)
	}
	return proto.Equal(source, copied)
}

func (c *comparison) sameTensor(source, copied *onnxpb.Tensor, segment *onnxfile.File) bool {
	same, err := onnxfile.SameTensor(c.ctx, c.original.File, source, segment, copied)
	c.err = cmp.Or(c.err, err)
	return same
}
