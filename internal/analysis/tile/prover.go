package tile

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// A step whose results only later segments read leaves the axis open, so a proof branches there. These bound the work.
const (
	mostProofs       = 32
	largestBranching = 1024 // values in a proof
)

// Prover works back from the end of a segment, keeping every way to slice it.
type Prover struct {
	tiler    *Tiler
	position int
	open     []*Proof
	closed   []*Proof
}

// Prove starts at the position to. With feedConstants, a constant that varies along the axis becomes a sliced input.
func (t *Tiler) Prove(to int, feedConstants bool) *Prover {
	prover := &Prover{tiler: t, position: to}
	if to < t.timeline.Len() || len(t.timeline.StaticOutputs) == 0 { // a constant output has no slices to join
		prover.open = []*Proof{{
			tiler: t, to: to, feedConstants: feedConstants,
			axes: map[ir.ValueID]int{}, rewrites: map[ir.NodeID]*model.Rewrite{},
		}}
	}
	return prover
}

// BackTo extends the open proofs as far as the position from, and reports whether any got there.
func (p *Prover) BackTo(from int) bool {
	for ; p.position > from && len(p.open) > 0; p.position-- {
		id := p.tiler.timeline.Steps[p.position-1]
		var extended []*Proof
		for _, proof := range p.open {
			before, lanes := len(extended), proof.lanesFor(id)
			if len(proof.axes) > largestBranching {
				lanes = lanes[:min(len(lanes), 1)]
			}
			for _, l := range lanes {
				branch := proof
				if len(lanes) > 1 {
					branch = proof.clone()
				}
				if branch.step(id, l) {
					extended = append(extended, branch)
				}
			}
			if len(extended) == before {
				p.closed = append(p.closed, proof)
			}
		}
		if len(extended) > mostProofs {
			slices.SortStableFunc(extended, func(a, b *Proof) int { return cmp.Compare(b.current.length, a.current.length) })
			extended = extended[:mostProofs]
		}
		p.open = extended
	}
	return len(p.open) > 0
}

// Close stops extending the open proofs for which done is true, and reports whether any is still open.
func (p *Prover) Close(done func(*Proof) bool) bool {
	p.open = slices.DeleteFunc(p.open, func(proof *Proof) bool {
		if !done(proof) {
			return false
		}
		p.closed = append(p.closed, proof)
		return true
	})
	return len(p.open) > 0
}

// Open lists the proofs that got as far as the last BackTo.
func (p *Prover) Open() []*Proof { return p.open }

// All lists every proof that covers a step.
func (p *Prover) All() []*Proof {
	return slices.DeleteFunc(slices.Concat(p.open, p.closed), func(proof *Proof) bool { return len(proof.history) == 0 })
}

// Divisors lists the numbers of runs, from 2 up, that divide length.
func Divisors(length int64) []int64 {
	const mostTried = 1 << 20 // beyond it, only the cofactors of smaller divisors are found
	divisors := []int64{length}
	for d := int64(2); d <= min(length/d, mostTried); d++ {
		if length%d == 0 {
			divisors = append(divisors, d, length/d)
		}
	}
	slices.Sort(divisors)
	return slices.Compact(divisors)
}
