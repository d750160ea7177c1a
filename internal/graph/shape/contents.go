package shape

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// contents are the elements of a constant, or the means of getting them, or the items of a container.
type contents struct {
	// elements holds integers and bools as they are, and floats as the bits of a float64, so that operators which
	// only move elements need not care.
	elements []int64
	err      error // why the elements cannot be had

	stored  *onnxpb.Tensor // yet to be read
	pending *call          // yet to be evaluated, by eval
	eval    evaluator

	items []Info

	bounded bool // the elements were computed from a Bounded shape
	rounded bool // they were rounded to a 16-bit float, which runtimes do at different points
	small   bool // nothing above smallElements is needed to get them
}

// evaluator computes the elements of c.out[c.result], which are not none, from operands that are all ready.
// It returns nil if the result is undefined or could differ between runtimes.
type evaluator func(c *call) []int64

var (
	tooLarge     = &contents{err: errors.New("it is too large to evaluate")}
	notEvaluated = &contents{err: errors.New("it comes from an operation that is not evaluated")}
)

func (k *contents) waiting() bool { return k.stored != nil || k.pending != nil }
func (k *contents) ready() bool   { return !k.waiting() && k.err == nil }

// known is a constant whose elements are at hand.
func known(t dtype.Type, dims []int64, elements ...int64) Info {
	size, _ := t.Bytes(dims)
	return Info{DType: t, Dims: dims, Bytes: size, shaped: true, contents: &contents{elements: elements, small: true}}
}

// stored describes a dense or else a sparse tensor of the file without reading it.
func stored(dense *onnxpb.Tensor, sparse *onnxpb.SparseTensor) Info {
	if dense == nil {
		t := dtype.Type(sparse.GetValues().GetDataType())
		return Info{DType: t, Dims: sparse.GetDims(), shaped: true, contents: notEvaluated}
	}
	v := Info{DType: dtype.Type(dense.GetDataType()), Dims: dense.GetDims(), shaped: true, contents: tooLarge}
	if n, ok := dtype.Elements(v.Dims); ok && n <= maxStored {
		v.contents = &contents{stored: dense, small: n <= smallElements}
	}
	return v
}

// shared lets all passes over a body use one reading of a stored tensor.
func (s *scope) shared(v Info) Info {
	if t := v.contents.stored; t != nil && !s.isMain() {
		s.bodyTensors[t] = cmp.Or(s.bodyTensors[t], v.contents)
		v.contents = s.bodyTensors[t]
	}
	return v
}

// fold gives the results of a node their contents, if all its operands are constant.
func (c *call) fold(eval evaluator) {
	template, blocked, atOnce := contents{eval: eval, bounded: c.bounded, small: true}, (*contents)(nil), true
	for _, v := range c.in {
		switch {
		case v == nil:
			continue
		case v.contents == nil || v.Container:
			return
		case v.contents.err != nil:
			blocked = v.contents
		case v.contents.stored != nil && !v.DType.IsFloat() && dims.Count(v.Dims) <= tinyElements:
			c.scope.force(v.contents)
		}
		template.bounded = template.bounded || v.contents.bounded
		template.small = template.small && v.contents.small
		atOnce = atOnce && !v.contents.waiting()
	}
	for i := range c.out {
		v := &c.out[i]
		switch n := dims.Count(v.Dims); {
		case !v.shaped || v.Gap != nil || c.node.Outputs[i] == ir.None:
		case eval == nil || !IsEvaluable(v.DType):
			v.contents = notEvaluated
		case n > maxEvaluated || len(c.out) > smallElements:
			v.contents = tooLarge
		case blocked != nil:
			v.contents = blocked
		default:
			c.result = i
			v.contents = c.schedule(template, atOnce)
			v.contents.small = template.small && n <= smallElements
		}
	}
}

// schedule evaluates a result now if that is free, and otherwise keeps what is needed to do it later.
func (c *call) schedule(k contents, atOnce bool) *contents {
	if atOnce && c.evaluationCost() <= tinyElements {
		k.evaluate(c)
	} else {
		k.pending = new(*c)
		c.retained = true
	}
	return &k
}

func (c *call) evaluationCost() int64 {
	cost := dims.Count(c.out[c.result].Dims)
	for _, v := range c.in {
		if v != nil {
			cost += int64(len(v.contents.elements))
		}
	}
	return cost
}

// afford charges for handling elements.
func (in *inference) afford(cost int64) bool {
	if cost <= tinyElements {
		return true
	}
	if cost > in.elements {
		return false
	}
	in.elements -= cost
	return true
}

func (k *contents) evaluate(c *call) {
	for _, v := range c.in {
		if v != nil && v.contents.err != nil {
			k.err = v.contents.err
			return
		}
		k.rounded = k.rounded || v != nil && v.contents.rounded
	}
	n := dims.Count(c.out[c.result].Dims)
	switch {
	case n == 0:
	case !c.scope.afford(c.evaluationCost()):
		k.err = tooLarge.err
	default:
		k.elements = k.eval(c)
		if int64(len(k.elements)) != n || !c.ok() {
			k.elements = nil
			k.err = notEvaluated.err
		} else if c.roundedToHalf(k.eval, k.elements) {
			k.rounded = true
		}
		c.err = nil
		c.gap = nil
	}
}

// force reads or evaluates contents and all that they need. A chain of constants can be as long as the graph, hence
// the explicit stack.
func (in *inference) force(target *contents) {
	if !target.waiting() {
		return
	}
	for stack := []*contents{target}; len(stack) > 0; {
		k, height := stack[len(stack)-1], len(stack)
		if k.pending != nil {
			for _, v := range k.pending.in {
				if v != nil && v.contents.waiting() {
					stack = append(stack, v.contents)
				}
			}
		}
		if len(stack) > height {
			continue
		}
		if k.stored != nil {
			k.elements, k.err = in.read(k.stored)
		} else if k.pending != nil {
			k.evaluate(k.pending)
		}
		k.stored = nil
		k.pending = nil
		stack = stack[:height-1]
	}
}

func (in *inference) read(t *onnxpb.Tensor) ([]int64, error) {
	elementType, n := dtype.Type(t.GetDataType()), dims.Count(t.GetDims())
	switch {
	case n == 0:
		return nil, nil
	case !IsEvaluable(elementType) || in.Read == nil:
		return nil, notEvaluated.err
	case !in.afford(n):
		return nil, tooLarge.err
	}
	raw, err := in.Read(t)
	if err != nil {
		return nil, errors.New(text.Shorten(err.Error(), 400))
	}
	if elements := decode(elementType, raw); int64(len(elements)) == n {
		return elements, nil
	}
	return nil, fmt.Errorf("tensor %s holds too few elements, or some out of range", text.Quote(t.GetName()))
}
