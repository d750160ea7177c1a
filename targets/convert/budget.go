package convert

import (
	"slices"
	"sync"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// budget shares the limit among the tools that run side by side.
type budget struct {
	limit  int64
	mutex  sync.Mutex
	shares []*share // oldest first
}

// share is the memory that one tool was expected to take, and what it holds now.
type share struct{ expected, held int64 }

// admit returns a share if there is room for it. There always is for the only one.
func (b *budget) admit(expected int64) *share {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	room := b.limit
	for _, s := range b.shares {
		room -= max(s.expected, s.held)
	}
	if len(b.shares) > 0 && expected > room {
		return nil
	}
	b.shares = append(b.shares, &share{expected: expected})
	return b.shares[len(b.shares)-1]
}

// allow notes what a tool holds. When the sum is too much, the youngest give way, since they have done the least.
func (b *budget) allow(own *share, bytes int64) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	own.held = bytes
	return lists.Sum(b.shares[:slices.Index(b.shares, own)+1], func(s *share) int64 { return s.held }) <= b.limit
}

func (b *budget) release(own *share) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.shares = slices.DeleteFunc(b.shares, func(s *share) bool { return s == own })
}
