package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// readFiles fills in the options that come from files.
func (f *planFlags) readFiles(options *partition.Options) error {
	var err error
	if f.deviceOps != "" {
		options.DeviceOps, err = readDeviceOps(f.deviceOps)
		if err != nil {
			return fmt.Errorf("--device-ops: %w", err)
		}
	}
	if f.cutsFrom != "" {
		options.CutsFrom, err = readOutlines(f.cutsFrom)
		if err != nil {
			return fmt.Errorf("--cuts-from: %w", err)
		}
	}
	return nil
}

func readDeviceOps(path string) ([]string, error) {
	const largestList = 4 << 20
	if stat, err := os.Stat(path); err == nil && stat.Size() > largestList {
		return nil, fmt.Errorf("%s has %s, too much for a list; give a text file with the names of the chip's operators",
			text.Safe(path), text.Bytes(stat.Size()))
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give a text file with the names of the chip's operators", err)
	}
	names, err := parseDeviceOps(string(text.UTF8(content)))
	if err != nil {
		return nil, fmt.Errorf("%s is ambiguous: %w", text.Safe(path), err)
	}
	if !slices.ContainsFunc(names, op.IsKnownName) {
		return nil, fmt.Errorf("%s names no ONNX operator; list them by their ONNX names, such as Conv, Relu and Add", text.Safe(path))
	}
	return names, nil
}

// readOutlines reads the plan of a folder, or a file such as `plan --json` prints.
func readOutlines(path string) ([]partition.Outline, error) {
	if stat, err := os.Stat(path); err == nil && stat.IsDir() {
		path = filepath.Join(path, "plan.json")
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give a folder that `onnxcut split` wrote, or its plan.json", err)
	}
	var plan partition.Plan
	if json.Unmarshal(text.UTF8(content), &plan) != nil || len(plan.Outlines()) == 0 {
		return nil, fmt.Errorf("%s is not a plan; give a folder that `onnxcut split` wrote, or its plan.json", text.Safe(path))
	}
	return plan.Outlines(), nil
}
