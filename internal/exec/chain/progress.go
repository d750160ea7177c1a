package chain

import (
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/partition"
)

// Progress adds up work, and reports it.
type Progress struct {
	Done, Total int64
	Report      func(done, total int64) // may be nil
}

// Add counts work as done.
func (p *Progress) Add(work int64) {
	p.Done += work
	if p.Report != nil {
		p.Report(p.Done, p.Total)
	}
}

// Counter gives what to call after each run of s.
func (p *Progress) Counter(s *partition.Segment) func() { return func() { p.Add(Work(s)) } }

// Work stands for the time of one run of s: the kibibytes that it touches.
func Work(s *partition.Segment) int64 { return 1 + s.TotalActivationBytes>>10 + s.WeightBytes>>10 }

// TotalWork stands for the time that the segments take for one input of the model.
func TotalWork(segments []partition.Segment) int64 {
	return lists.Sum(segments, func(s partition.Segment) int64 { return Work(&s) * int64(Runs(&s)) })
}
