package rewrite

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Resolve is the name under which a tensor is read after the edits so far.
func (e *Editor) Resolve(name string) string {
	last := name
	for e.aliases[last] != "" {
		last = e.aliases[last]
	}
	for name != last { // shorten the chain for the next time
		next := e.aliases[name]
		e.aliases[name] = last
		name = next
	}
	return last
}

// IsPinned reports whether a tensor must keep its name: it is a model output, or the user gave its shape.
func (e *Editor) IsPinned(name string) bool {
	v, found := e.model.Graph.Lookup(name)
	_, given := e.model.GivenShapes[name]
	return found && (e.model.Value(v).IsOutput || given && e.model.Value(v).Origin == ir.Computed)
}

// CanRewire reports whether Rewire can do without an Identity.
func (e *Editor) CanRewire(from, to string) bool {
	to = e.Resolve(to)
	if !e.IsPinned(from) {
		return true
	}
	v, found := e.model.Graph.Lookup(to)
	isResult := e.makers[to] != nil || found && !e.replaced[to] && e.model.Value(v).Origin == ir.Computed
	return isResult && !e.IsPinned(to)
}

// Rewire replaces the tensor from by an equal one, to, in every node that reads it.
// If from is a model output, to takes over its
// name or, if it cannot, an Identity joins them. Added nodes may make to out of from.
func (e *Editor) Rewire(from, to string) {
	to = e.Resolve(to)
	if e.Resolve(from) == to {
		return
	}
	e.edited = true
	e.spareMakers(from, to)
	v, _ := e.model.Graph.Lookup(from)
	switch {
	case !e.IsPinned(from):
		e.aliases[from] = to
	case e.CanRewire(from, to):
		e.aliases[to], e.renamed[to], e.replaced[from] = from, from, true
	default:
		e.At(max(e.model.Value(v).Producer, 0)).Define(from, "Identity", []string{to})
	}
}

// spareMakers prevents a cycle: the added nodes that compute the replacement keep reading the tensor that it replaces.
func (e *Editor) spareMakers(from, to string) {
	standIn := ""
	seen := map[string]bool{}
	for waiting := []string{to}; len(waiting) > 0; waiting = waiting[1:] {
		maker := e.makers[waiting[0]]
		if maker == nil || seen[waiting[0]] || waiting[0] == from {
			continue
		}
		seen[waiting[0]] = true
		if _, isOld := e.model.Graph.Lookup(waiting[0]); isOld && waiting[0] != to {
			continue // stop at a tensor of the old graph, or the search could cover the whole model
		}
		for i, input := range maker.GetInput() {
			if input != from {
				waiting = append(waiting, input)
				continue
			}
			if standIn == "" {
				standIn = e.standInFor(from)
			}
			maker.Input[i] = standIn
		}
	}
}

// standInFor returns a name for the old value of a tensor that is about to be rewired.
func (e *Editor) standInFor(name string) string {
	standIn := e.Fresh(name)
	v, _ := e.model.Graph.Lookup(name)
	if !e.IsPinned(name) || e.model.Value(v).Producer == ir.None {
		e.standIns[standIn] = name
		return standIn
	}
	maker := e.makers[name]
	if maker == nil {
		maker = e.Change(e.model.Value(v).Producer)
	}
	if position := slices.Index(maker.Output, name); position >= 0 {
		maker.Output[position] = standIn
	}
	return standIn
}
