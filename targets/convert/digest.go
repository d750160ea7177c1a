package convert

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/partition"
)

// This file says when a record is of the bytes that are in the folder now.

// digestPrefix tells a digest from what the first release recorded in its place.
const digestPrefix = "sha256:"

// digest identifies the contents of files of the folder. It is "" for no files.
func (c *conversion) digest(ctx context.Context, names ...string) (string, error) {
	if len(names) == 0 {
		return "", nil
	}
	sum, err := stage.Digest(ctx, c.dir, names...)
	if errors.Is(err, fs.ErrNotExist) { // whatever needs the file will say so
		return digestPrefix + "missing", nil
	}
	return digestPrefix + sum, err
}

// isFirstReleaseRecord reports whether a record has no digest, as the first release wrote it, and is no older than
// the segment's files.
func (c *conversion) isFirstReleaseRecord(r record, segment *partition.Segment) bool {
	recorded, err := c.root.Stat(stage.Record(segment.Name))
	if err != nil || strings.HasPrefix(r.Segment, digestPrefix) {
		return false
	}
	return !slices.ContainsFunc([]string{segment.File, segment.DataFile}, func(name string) bool {
		stat, err := c.root.Stat(name)
		return name != "" && (err != nil || stat.ModTime().After(recorded.ModTime()))
	})
}

// isFirstReleaseStamp reports whether a stamp gives the size and time of the command's one input, which is how the
// first release knew a calibration set.
func (c *conversion) isFirstReleaseStamp(stamp string, cmd *command) bool {
	if len(cmd.inputs) != 1 {
		return false
	}
	stat, err := c.root.Stat(cmd.inputs[0])
	return err == nil && stamp == fmt.Sprint(stat.Size(), "@", stat.ModTime().UnixNano())
}
