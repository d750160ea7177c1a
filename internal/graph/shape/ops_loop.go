package shape

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// looping is a Loop node with its body, whose inputs are the iteration number, the condition and the carried values,
// and whose outputs are the condition, the carried values and the slices to stack.
type looping struct {
	*call
	graph        *ir.Graph
	initial      []Info
	boundedTrips bool // the number of iterations rests on a bound
}

// course is how a loop runs.
type course struct {
	carried, slices []Info
	trips           int64 // negative if unknown
	inner           Inner
	err             error
}

// loop first looks for what holds in every iteration. Only if that leaves something open does it follow the iterations
// one by one.
func loop(c *call) {
	c.forgetTypes()
	l := &looping{call: c, graph: c.body("body"), initial: c.operands(2, len(c.in))}
	if !c.ok() || !c.require(len(l.graph.Inputs) == 2+len(l.initial) && len(l.graph.Outputs) > max(len(l.initial), len(c.out)),
		"its body does not match its operands") {
		return
	}
	limit := l.limit()
	run := l.steady(limit)
	if limit >= 0 && (!run.complete() || limit <= tinyElements && slices.ContainsFunc(l.initial, isIntegerConstant)) {
		run = l.unrolled(limit, run)
	}
	if !c.keep(pass{inner: run.inner, err: run.err}) {
		return
	}
	for i, v := range run.carried {
		c.forward(i, v)
	}
	if run.trips < 0 && c.scope.trial != nil {
		run.trips = c.scope.completed([]int64{Open})[0]
	}
	for i, v := range run.slices {
		v = c.stacked(v, 0, run.trips)
		if run.trips < 0 {
			v = Info{DType: v.DType, Gap: c.newGap(DependsOnData, "it grows with the number of iterations, which is not known")}
		} else if l.boundedTrips {
			v = c.resting(v)
		}
		c.forward(len(run.carried)+i, v)
	}
}

func isIntegerConstant(v Info) bool { return v.DType.IsInteger() && v.contents != nil }

func hasGap(v Info) bool { return v.Gap != nil }

func (r course) complete() bool {
	return r.err == nil && r.trips > 0 && r.inner.Gap == nil && !slices.ContainsFunc(r.carried, hasGap)
}

// control is the value of a trip count or a condition.
func (l *looping) control(v *Info) (int64, bool) {
	value, ok := l.scope.scalar(v)
	l.boundedTrips = l.boundedTrips || ok && v.contents.bounded
	return value, ok
}

// limit is the most iterations that the operands allow, or negative if they depend on data.
func (l *looping) limit() int64 {
	trips, starts, counted, decided := int64(math.MaxInt64), int64(1), true, true
	if l.has(0) {
		trips, counted = l.control(l.in[0])
	}
	if l.has(1) {
		starts, decided = l.control(l.in[1])
	}
	switch {
	case decided && starts == 0 || counted && trips <= 0:
		return 0
	case decided && counted:
		return trips
	}
	return -1
}

// iterate infers the body once. A negative iteration number stands for any.
func (l *looping) iterate(number int64, carried []Info) pass {
	scalar := func(position int, t dtype.Type, value int64) Info {
		declared := l.graph.Values[l.graph.Inputs[position]].Declared.GetType().GetTensorType().GetShape()
		return known(t, dims.Repeat(1, min(len(declared.GetDim()), 1)), value)
	}
	counter := scalar(0, dtype.Int64, number)
	if number < 0 {
		counter.contents = nil
	}
	return l.enter(l.graph, slices.Concat([]Info{counter, scalar(1, dtype.Bool, 1)}, carried))
}

// steady weakens what is known of the carried values until the body preserves it.
func (l *looping) steady(limit int64) course {
	run := course{carried: lists.Map(l.initial, l.varying), trips: -1}
	for weakened := true; weakened && l.ok(); {
		p := l.iterate(-1, run.carried)
		if p.err != nil {
			return course{err: p.err}
		}
		weakened = false
		run = course{carried: run.carried, slices: p.outputs[1+len(run.carried):], trips: -1, inner: p.inner}
		for i, before := range run.carried {
			after := l.either(before, p.outputs[1+i], "its shape changes from one iteration to the next")
			weakened = weakened || before.Gap == nil && (after.Gap != nil || after.exactAxes() != before.exactAxes())
			run.carried[i] = after
		}
		if goesOn, ok := l.control(&p.outputs[0]); ok && goesOn != 0 && limit < math.MaxInt64 {
			run.trips = limit
		}
	}
	if run.trips >= 0 {
		run.inner.MACs = op.Times(run.inner.MACs, run.trips)
	}
	return run
}

// unrolled follows the iterations for as long as the condition can be evaluated, and else returns the fallback.
// It leaves half of the budget to the rest of the model.
func (l *looping) unrolled(limit int64, fallback course) course {
	const mostTrips = 1 << 14
	run := course{carried: l.initial, slices: make([]Info, len(l.graph.Outputs)-1-len(l.initial))}
	for goesOn := true; goesOn && run.trips < limit; run.trips++ {
		if run.trips == mostTrips || l.scope.steps < stepBudget/2 || !l.ok() {
			return fallback
		}
		p := l.iterate(run.trips, run.carried)
		if p.err != nil {
			return course{err: p.err}
		}
		condition, decided := l.control(&p.outputs[0])
		if !decided && run.trips+1 < limit {
			return fallback
		}
		goesOn = condition != 0
		run.carried = p.outputs[1:][:len(l.initial)]
		p.inner.MACs = op.Plus(p.inner.MACs, run.inner.MACs)
		run.inner.widen(p.inner)
		for i, v := range p.outputs[1+len(l.initial):] {
			if run.trips > 0 {
				v = l.either(run.slices[i], v, "its slices change shape from one iteration to the next")
			}
			run.slices[i] = v
		}
	}
	if run.trips == 0 {
		l.describeEmptySlices(run.slices, fallback)
	}
	for i := 0; l.boundedTrips && i < len(run.carried); i++ {
		if len(run.carried[i].Dims) != len(l.initial[i].Dims) { // fewer iterations give another rank
			l.scope.acquired |= onAssumption
		}
		run.carried[i] = l.resting(run.carried[i])
	}
	return run
}

// describeEmptySlices stands in for the slices of a loop that never runs. Their shape no longer affects any size.
func (l *looping) describeEmptySlices(described []Info, steady course) {
	for i := range described {
		declared := l.graph.Values[l.graph.Outputs[1+len(l.initial)+i]].Declared.GetType()
		described[i] = Info{DType: ElementType(declared), shaped: true}
		if i < len(steady.slices) && steady.slices[i].shaped {
			described[i] = steady.slices[i]
		}
	}
}
