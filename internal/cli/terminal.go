package cli

import (
	"cmp"
	"io"
	"os"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// terminalWidth is the number of columns of w, or 0 if it is no terminal.
func terminalWidth(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return cmp.Or(width, 80)
		}
	}
	return 0
}

// width is the room for a line of results. 0 means no limit.
func (a *app) width() int { return terminalWidth(a.stdout) }

// progressBar shows progress on standard error if that is a terminal. A nil one shows nothing.
type progressBar struct {
	container *mpb.Progress
	bar       *mpb.Bar
}

// newByteBar starts a bar that counts bytes.
func (a *app) newByteBar(label string) *progressBar {
	return a.newBar(label, decor.Counters(decor.SizeB1024(0), "% .1f / % .1f"))
}

// newBar starts a bar with a counter and the time left. Call close when the work ends.
func (a *app) newBar(label string, counter decor.Decorator) *progressBar {
	if terminalWidth(a.stderr) == 0 || os.Getenv("TERM") == "dumb" {
		return nil
	}
	container := mpb.New(mpb.WithOutput(a.stderr), mpb.WithWidth(40))
	return &progressBar{container, container.AddBar(0,
		mpb.PrependDecorators(decor.Name(label), decor.Percentage(decor.WCSyncSpace)),
		mpb.AppendDecorators(counter, decor.Name(", "), decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left")),
	)}
}

func (p *progressBar) set(done, total int64) {
	if p != nil {
		p.bar.SetTotal(total, false)
		p.bar.SetCurrent(done)
	}
}

// close takes the bar off the screen.
func (p *progressBar) close() {
	if p != nil {
		p.bar.Abort(true)
		p.container.Wait()
	}
}
