package onnxfile

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

// Compute makes the packed elements of a tensor from those of its operands, which it must not change.
type Compute func(operands [][]byte) ([]byte, error)

// recipe is the storage of a small tensor that is computed from others each time that it is read.
type recipe struct {
	file     *File
	operands []*onnxpb.Tensor
	compute  Compute
	length   int64
	missing  error // why an operand cannot be had
}

// Deferred returns a nameless tensor that is computed only when it is read or written, so that making it needs no data
// file. It and its operands are then held in memory. f must come from Derive.
func (f *File) Deferred(t dtype.Type, dims []int64, operands []*onnxpb.Tensor, compute Compute) *onnxpb.Tensor {
	r := &recipe{file: f, operands: operands, compute: compute}
	r.length, _ = t.Bytes(dims)
	for _, operand := range operands {
		if r.missing == nil {
			r.missing = f.CheckTensor(operand)
		}
	}
	return f.attach(&onnxpb.Tensor{DataType: new(int32(t)), Dims: dims}, r)
}

func (r *recipe) check() error { return r.missing }
func (r *recipe) size() int64  { return r.length }

func (r *recipe) writeTo(out *output) error {
	if r.missing != nil {
		return r.missing
	}
	result, err := r.evaluate()
	if err != nil {
		return err
	}
	return literal(result).writeTo(out)
}

// evaluate computes each recipe that r rests on once, and drops its result after its last use.
func (r *recipe) evaluate() ([]byte, error) {
	order, uses := r.ingredients()
	results := map[*recipe][]byte{}
	for _, next := range order {
		operands := make([][]byte, len(next.operands))
		for i, operand := range next.operands {
			var err error
			if inner, ok := next.file.storageOf(operand).(*recipe); ok {
				operands[i] = results[inner]
				uses[inner]--
				if uses[inner] == 0 {
					delete(results, inner)
				}
			} else if operands[i], err = next.file.Read(operand); err != nil {
				return nil, err
			}
		}
		result, err := next.compute(operands)
		if err != nil {
			return nil, err
		}
		if int64(len(result)) != next.length {
			return nil, sizeMismatch(int64(len(result)), next.length)
		}
		results[next] = result
	}
	return results[r], nil
}

// ingredients lists r and the recipes that it rests on, each after its own, and counts their uses.
func (r *recipe) ingredients() (order []*recipe, uses map[*recipe]int) {
	type visit struct {
		recipe  *recipe
		operand int // the next one to look at
	}
	uses = map[*recipe]int{}
	stack := []visit{{recipe: r}}
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if top.operand == len(top.recipe.operands) {
			order = append(order, top.recipe)
			stack = stack[:len(stack)-1]
			continue
		}
		inner, isRecipe := top.recipe.file.storageOf(top.recipe.operands[top.operand]).(*recipe)
		top.operand++
		if !isRecipe {
			continue
		}
		uses[inner]++
		if uses[inner] == 1 {
			stack = append(stack, visit{recipe: inner})
		}
	}
	return order, uses
}
