package convert

import "slices"

// historyFile arrives in the folder with each new cut, and leaves with the next split.
const historyFile = "convert-history.json"

// history says why a folder was cut again.
type history struct {
	Command       []string  `json:"command,omitempty"` // none for the target's
	ToolMemory    int64     `json:"tool_memory_bytes"`
	Overruns      []overrun `json:"overflows"`
	WasCalibrated bool      `json:"was_calibrated,omitempty"` // the new cut may have no set left to show it
}

// overrun is a run that took too much memory or time.
type overrun struct {
	Segment  string  `json:"segment"`
	Command  int     `json:"step"` // the position among the segment's commands
	Estimate int64   `json:"memory_bytes"`
	Peak     int64   `json:"peak_bytes"`
	Seconds  float64 `json:"seconds,omitempty"`
	Outcome  outcome `json:"outcome"`
}

func (h history) isRecut() bool { return h.ToolMemory > 0 }

// ceiling is the smallest estimate that proved too much.
func (h history) ceiling() int64 {
	ceiling := int64(noCap)
	for _, o := range h.Overruns {
		ceiling = min(ceiling, o.Estimate)
	}
	return ceiling
}

// readHistory keeps what still holds for this command and these limits.
func (c *conversion) readHistory() {
	var h history
	found := slices.Contains(c.plan.Files, historyFile) && c.readJSON(historyFile, &h)
	if !found || !slices.Equal(h.Command, c.Command) {
		return
	}
	h.Overruns = slices.DeleteFunc(h.Overruns, c.isNowAllowed)
	c.history = h
}

// isNowAllowed reports whether the limit that stopped a run has been raised since.
func (c *conversion) isNowAllowed(o overrun) bool {
	switch o.Outcome {
	case overLimit:
		return o.Peak <= c.ToolMemory
	case stalled:
		return c.ToolTime == 0 || o.Seconds < c.ToolTime.Seconds()
	}
	return false
}
