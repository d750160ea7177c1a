package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/vbauerster/mpb/v8/decor"
)

// logInterval is how often a long job reports where there is no terminal to draw on.
const logInterval = 15 * time.Second

// workProgress shows how far a job has come and the time left: as a bar on a terminal, else as a line now and then.
type workProgress struct {
	label           string
	log             io.Writer
	newBar          func() *progressBar
	bar             *progressBar
	started, logged time.Time
}

// newWorkProgress shows nothing, and counts no time, until the first call of set.
func (a *app) newWorkProgress(label string) *workProgress {
	return &workProgress{label: label, log: a.stderr, newBar: func() *progressBar {
		return a.newBar(label, decor.Elapsed(decor.ET_STYLE_GO))
	}}
}

func (p *workProgress) set(done, total int64) { p.setAt(time.Now(), done, total) }

func (p *workProgress) setAt(now time.Time, done, total int64) {
	if p.started.IsZero() {
		p.started, p.logged, p.bar = now, now, p.newBar()
	}
	p.bar.set(done, total)
	if p.bar == nil && done > 0 && done < total && now.Sub(p.logged) >= logInterval {
		share := float64(done) / float64(total)
		left := time.Duration(float64(now.Sub(p.started)) * (1 - share) / share)
		_, _ = fmt.Fprintf(p.log, "%s: %d%%, %s left\n", p.label, int(100*share), left.Round(time.Second))
		p.logged = now
	}
}

func (p *workProgress) close() { p.bar.close() }
