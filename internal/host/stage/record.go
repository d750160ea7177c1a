package stage

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
)

// CheckRecord fails if convert's record of a segment is of other bytes than its files have now, or its calibration set,
// which may be "", or if it lacks a finished run of one of commands. convert.sh leaves no record, and so passes.
func CheckRecord(ctx context.Context, dir, segment string, files []string, set string, commands [][]string) error {
	type run struct {
		Command []string
		Outcome string
	}
	var record struct {
		Segment string
		Runs    []run
	}
	content, _ := os.ReadFile(Locate(dir, Record(segment)))
	_ = json.Unmarshal(content, &record)
	recorded, hasDigest := strings.CutPrefix(record.Segment, "sha256:")
	if !hasDigest {
		return nil
	}
	ofFiles, errFiles := Digest(ctx, dir, files...)
	ofSet, errSet := Digest(ctx, dir, set)
	isUnfinished := func(command []string) bool {
		return !slices.ContainsFunc(record.Runs, func(r run) bool { return r.Outcome == "done" && slices.Equal(r.Command, command) })
	}
	switch {
	case errFiles != nil || errSet != nil:
		return errors.Join(errFiles, errSet)
	case ofFiles != recorded:
		return errors.New("it has changed since it was converted; run `onnxcut convert` again")
	case slices.ContainsFunc(commands, isUnfinished):
		return errors.New("its conversion is not finished; run `onnxcut convert` again")
	case set != "" && !strings.Contains(string(content), ofSet):
		return errors.New("its calibration set has changed since it was converted; run `onnxcut convert` again")
	}
	return nil
}
