package rewrite

import (
	"slices"
	"strconv"
)

// Fresh returns a name, based on hint, that no tensor of this model or of the original has, in any scope.
func (e *Editor) Fresh(hint string) string {
	if e.names == nil {
		e.names = newNameSet()
		for _, g := range slices.Concat(e.first.IR.Graphs(), e.first.AsOpened().IR.Graphs()) {
			for v := range g.Values {
				e.names.reserve(g.Values[v].Name)
			}
		}
	}
	return e.names.claim(hint)
}

// nameSet hands out each name once. For each that is taken, it has the last suffix that was tried on it.
type nameSet map[string]int

func newNameSet() nameSet { return nameSet{"": 0} }

// reserve takes a name, and reports whether it was free.
func (s nameSet) reserve(name string) bool {
	_, taken := s[name]
	if !taken {
		s[name] = 0
	}
	return !taken
}

// claim takes hint or, if that is taken, hint with a number.
func (s nameSet) claim(hint string) string {
	name := hint
	for !s.reserve(name) {
		s[hint]++
		name = hint + "_" + strconv.Itoa(s[hint])
	}
	return name
}
