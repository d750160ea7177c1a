package original

import (
	"context"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/partition"
)

// StaleSets names the segments whose calibration sets were made for other bytes than the folder now has. A set comes
// from the segments before it, so it is only as good as they are.
func StaleSets(ctx context.Context, folder *partition.Folder) ([]string, error) {
	var stale []string
	changed := false
	for _, s := range folder.Plan().Segments {
		if !changed && s.CalibratedFor != "" {
			digest, err := stage.Digest(ctx, folder.Dir(), s.File, s.DataFile)
			if err != nil {
				return nil, err
			}
			changed = digest != s.CalibratedFor
		}
		if changed && s.Calibration != "" {
			stale = append(stale, s.Name)
		}
	}
	return stale, nil
}
