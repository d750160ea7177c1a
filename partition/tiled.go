package partition

import "github.com/onnxcut/onnxcut/internal/timeline"

func (l *line) solveTiled(request) *choice { return nil }

func (l *line) finestTilings(timeline.Span) []timeline.Span { return nil }
