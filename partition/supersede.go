package partition

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// supersede lists the files of an earlier plan that must go now that p's segments are staged. A segment that comes
// out the same keeps what was made from it; otherwise that would have the right shape and the wrong content.
func (p *Plan) supersede(earlier *Plan, dir string, staged *stage.Stage) (outdated, notices []string) {
	if len(earlier.Segments) == 0 {
		return nil, nil
	}
	outdated = append([]string{stage.Index}, earlier.Files...)
	current := map[string]*Segment{}
	for i := range p.Segments {
		current[p.Segments[i].Name] = &p.Segments[i]
	}
	// A calibration set comes from the segments before it, so it is only as good as they are. When some segments are
	// kept, the model is the same one, and how it is cut makes no difference.
	upstreamChanged := false
	comparing := slices.ContainsFunc(earlier.Segments, func(s Segment) bool { return len(existing(dir, s.derivedFiles())) > 0 })
	for _, old := range earlier.Segments {
		now := current[old.Name]
		if now != nil && p.source.parts[old.Name] == nil {
			continue // kept
		}
		outdated = append(outdated, old.ownFiles()...)
		same := comparing && now != nil && now.Runs == old.Runs && slices.Equal(now.ownFiles(), old.ownFiles()) &&
			!slices.ContainsFunc(now.ownFiles(), func(name string) bool { return !staged.Unchanged(name) })
		if same && p.Target == earlier.Target && (!upstreamChanged || old.Calibration == "") {
			now.Calibration = old.Calibration
			continue
		}
		upstreamChanged = upstreamChanged || !same && !slices.ContainsFunc(p.Segments, p.keeps)
		if stale := existing(dir, old.derivedFiles()); len(stale) > 0 {
			outdated = append(outdated, stale...)
			notices = append(notices, fmt.Sprintf("removed %s: segment %s has changed", text.Safe(strings.Join(stale, ", ")), old.Name))
		}
	}
	return outdated, notices
}
