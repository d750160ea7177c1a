package onnxfile

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

// Compute makes the packed elements of a tensor from those of its operands, which it must not change.
type Compute func(operands [][]byte) ([]byte, error)

// recipe is the storage of a small tensor that is computed from others when it is read.
type recipe struct {
	file     *File
	operands []*onnxpb.Tensor
	compute  Compute
	length   int64
	missing  error // why an operand cannot be had
	recent   *recentResults
}

// Deferred returns a nameless tensor that is computed only when it is read or written, so that making it needs no data
// file. It and its operands are then held in memory. f must come from Derive.
func (f *File) Deferred(t dtype.Type, dims []int64, operands []*onnxpb.Tensor, compute Compute) *onnxpb.Tensor {
	r := &recipe{file: f, operands: operands, compute: compute, recent: f.recentResults()}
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
	run := evaluation{uses: map[*recipe]int{}, results: map[*recipe][]byte{}}
	run.countUses(r)
	result, err := run.take(r)
	if err != nil {
		return err
	}
	return literal(result).writeTo(out)
}

// evaluation computes each recipe that a tensor rests on once, and drops its result after its last use.
type evaluation struct {
	uses    map[*recipe]int
	results map[*recipe][]byte
}

func (e evaluation) countUses(r *recipe) {
	e.uses[r]++
	if e.uses[r] > 1 {
		return
	}
	e.results[r] = r.recent.find(r)
	for _, operand := range r.operands {
		if inner, ok := r.file.storageOf(operand).(*recipe); ok && e.results[r] == nil {
			e.countUses(inner)
		}
	}
}

// take returns the result of r for one of its uses.
func (e evaluation) take(r *recipe) (result []byte, err error) {
	if e.results[r] == nil {
		e.results[r], err = e.compute(r)
	}
	result = e.results[r]
	e.uses[r]--
	if e.uses[r] == 0 {
		delete(e.results, r)
	}
	return result, err
}

func (e evaluation) compute(r *recipe) (result []byte, err error) {
	operands := make([][]byte, len(r.operands))
	for i, operand := range r.operands {
		if inner, ok := r.file.storageOf(operand).(*recipe); ok {
			operands[i], err = e.take(inner)
		} else {
			operands[i], err = r.file.Read(operand)
		}
		if err != nil {
			return nil, err
		}
	}
	result, err = r.compute(operands)
	if err != nil {
		return nil, err
	}
	if int64(len(result)) != r.length {
		return nil, sizeMismatch(int64(len(result)), r.length)
	}
	r.recent.keep(r, result)
	return result, nil
}
