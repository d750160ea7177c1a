package cost

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/analysis/fit"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
)

// FitOptions say what must fit.
type FitOptions struct {
	// Dim is the symbolic dimension to vary. The others keep the values that the model was opened with.
	Dim       string
	MaxMemory int64
	Measure   Measure
	// Training, if set, makes the cap apply to the Total of Training in place of the measure.
	Training Optimizer
}

// Fitted is the largest value of a dimension that fits.
type Fitted struct {
	// Value is Unknown if memory does not grow with the dimension, so that every value fits.
	Value int64
	Bytes int64
	// Next is the next value that the model accepts, and NextBytes, which is over the cap, what it needs.
	// Both are 0 if there is none.
	Next, NextBytes int64
	// Refusal says why the model does not accept Value+1. It is nil if it does.
	Refusal error
	// Degree is the power of the dimension with which memory grows in the end: 1 for linear and 2 for quadratic.
	// It is 0 if memory does not grow, or the model accepts only one value.
	Degree int
	// Fastest names the largest of the tensors that grow with that power.
	Fastest string
}

// NoFitError reports that even the smallest value of a dimension needs more than the cap.
type NoFitError struct {
	Value   int64 // the smallest that the model accepts
	Bytes   int64 // what it needs, and so the smallest cap that will do
	message error
}

func (e *NoFitError) Error() string { return fmt.Sprint(e.message) }

// Unwrap leads to the message, which holds the options that it names.
func (e *NoFitError) Unwrap() error { return e.message }

// Fit finds the largest value of a dimension at which the whole model stays under a cap. It passes over values that the
// model does not accept. It fails with a *NoFitError if none fits, and with an *onnxio.UnknownSizeError if a size is unknown.
func Fit(ctx context.Context, m *onnxio.Model, opts FitOptions) (Fitted, error) {
	core := model.Of(m)
	if err := fit.CheckDimension(core.IR, opts.Dim, core.GivenShapes); err != nil {
		return Fitted{}, err
	}
	if opts.bytes(m) == Unknown {
		return Fitted{}, whyUnknown(m)
	}
	f := fitter{opts, m}
	found := fit.Largest(ctx, opts.MaxMemory, core.Dims[opts.Dim], f.need)
	switch {
	case ctx.Err() != nil:
		return Fitted{}, ctx.Err()
	case found.Best.Err != nil:
		return Fitted{}, found.Best.Err
	case found.Best.Bytes > opts.MaxMemory:
		return Fitted{}, f.noFit(found.Best)
	}
	fitted := Fitted{Value: found.Best.Value, Bytes: found.Best.Bytes}
	first, _ := f.need(found.Valid[0])
	grows := found.Next.Err == nil && found.Next.Bytes > first || fitted.Bytes > first
	if !grows && fitted.Value >= fit.Endless {
		return Fitted{Value: Unknown, Bytes: fitted.Bytes}, nil
	}
	if found.Next.Err == nil {
		fitted.Next = found.Next.Value
		fitted.NextBytes = found.Next.Bytes
	}
	if fitted.Next != fitted.Value+1 {
		_, fitted.Refusal = f.need(fitted.Value + 1)
	}
	if grows {
		fitted.Degree, fitted.Fastest = f.degree(found.Valid)
	}
	return fitted, nil
}

func (o FitOptions) bytes(m *onnxio.Model) int64 {
	if o.Training != "" {
		return Training(m, o.Training).Total
	}
	return o.Measure.Bytes(measures(m))
}

// whyUnknown is the model's CheckSizes, or else a general error.
func whyUnknown(m *onnxio.Model) error {
	general := errors.New("a size is too large to count, or is unknown in a node that no output needs; `onnxcut inspect` says which")
	return cmp.Or(m.CheckSizes(), general)
}

type fitter struct {
	FitOptions
	model *onnxio.Model
}

func (f fitter) bind(value int64) (*onnxio.Model, error) {
	core := model.Of(f.model)
	return f.model.Bind(&onnxio.Options{Dims: fit.With(core.Dims, f.Dim, value), Shapes: core.GivenShapes})
}

func (f fitter) need(value int64) (int64, error) {
	bound, err := f.bind(value)
	if err != nil {
		return 0, err
	}
	if bytes := f.bytes(bound); bytes >= 0 {
		return bytes, fit.CheckTables(model.Of(bound))
	}
	return 0, whyUnknown(bound)
}

// degree compares the largest of some valid values with one well below it.
func (f fitter) degree(valid []int64) (int, string) {
	low, high := valid[0], valid[len(valid)-1]
	for _, value := range valid {
		if value <= high/2 {
			low = value
		}
	}
	small, _ := f.bind(low)
	large, _ := f.bind(high)
	return fit.Degree(model.Of(small), model.Of(large), float64(high)/float64(low))
}

func (f fitter) noFit(smallest fit.Trial) *NoFitError {
	remedy := "lower another dimension, or cut the model with `onnxcut split`"
	if f.Training != "" {
		remedy = "or lower another dimension"
	}
	return &NoFitError{smallest.Value, smallest.Bytes, text.Messagef(
		"even %s=%d needs %s, which is over the cap of %s; raise %s to %s, %s",
		text.Safe(f.Dim), smallest.Value, text.Bytes(smallest.Bytes), text.Bytes(f.MaxMemory), option.FitMaxMemory, text.Cap(smallest.Bytes), remedy)}
}
