package meter

import "slices"

// profile holds the moments that could still turn out to be the peak, in order, with falling byte counts.
// Bytes are only ever added from some moment up to now, so a moment that a later one has matched is out for good.
type profile []moment

type moment struct {
	at    int32
	bytes int64
}

func (p *profile) peak() int64 {
	if len(*p) == 0 {
		return 0
	}
	return (*p)[0].bytes
}

func (p *profile) add(at int32, bytes int64) {
	*p = append(*p, moment{at, bytes})
	p.dropMatchedBy(len(*p) - 1)
}

// raiseAfter adds bytes to every moment later than at.
func (p *profile) raiseAfter(at int32, bytes int64) {
	moments := *p
	first := len(moments)
	for first > 0 && moments[first-1].at > at {
		first--
		moments[first].bytes += bytes
	}
	if first < len(moments) {
		p.dropMatchedBy(first)
	}
}

func (p *profile) dropMatchedBy(index int) {
	moments := *p
	first := index
	for first > 0 && moments[first-1].bytes <= moments[index].bytes {
		first--
	}
	if first < index {
		*p = slices.Delete(moments, first, index)
	}
}
