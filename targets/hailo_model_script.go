package targets

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// ModelScripts are the user's model scripts (.alls files) for `hailo optimize`. Each key is the name or the number of
// a segment, or "" for all segments that have no script of their own. Each value is a path, or "" to take a script away.
type ModelScripts map[string]string

// modelScriptFolder holds the copies, so that the folder can move to the machine that has Hailo's tools.
const modelScriptFolder = "model_scripts"

// largestModelScript is far above any real one, and keeps a model that was given by mistake from being read.
const largestModelScript = 16 << 20

// Check fails if the plan is not for Hailo, lacks one of the segments, or if a file cannot be read.
func (scripts ModelScripts) Check(plan *partition.Plan) error {
	if len(scripts) > 0 && !slices.ContainsFunc(hailoTargets(), func(t Target) bool { return t.Name == plan.Target }) {
		return errors.New("only Hailo's tools take a model script; split for a target such as hailo8, or give none")
	}
	given := map[int]bool{}
	for _, key := range slices.Sorted(maps.Keys(scripts)) {
		if key != "" {
			index, err := findChipSegment(plan, key)
			if err != nil {
				return err
			}
			if given[index] {
				return fmt.Errorf("segment %s is given two model scripts; give it one", plan.Segments[index].Name)
			}
			given[index] = true
		}
		if _, err := readModelScript(scripts[key]); err != nil {
			return err
		}
	}
	return nil
}

// Apply copies the scripts into a locked folder, and adds them to its commands. Scripts that were applied earlier
// stay, unless these replace them. opts is as for Folder.Update; its Notice is also warned of what in a script does not
// suit the segments.
func (scripts ModelScripts) Apply(folder *partition.Folder, opts *partition.WriteOptions) error {
	if len(scripts) == 0 {
		return nil
	}
	if err := errors.Join(folder.CheckLocked(), scripts.Check(folder.Plan())); err != nil {
		return err
	}
	plan := *folder.Plan()
	plan.Segments = slices.Clone(plan.Segments)
	for i := range plan.Segments {
		if plan.Segments[i].ModelScript == plan.ModelScript {
			plan.Segments[i].ModelScript = "" // it has none of its own, and gets the common one again with its commands
		}
	}
	for _, key := range slices.Sorted(maps.Keys(scripts)) {
		copied, err := copyModelScript(folder.Dir(), scripts[key])
		if err != nil {
			return err
		}
		if key == "" {
			plan.ModelScript = copied
			continue
		}
		index, _ := findChipSegment(&plan, key) // Check has found it
		plan.Segments[index].ModelScript = copied
	}
	target, _ := Lookup(plan.Target) // likewise
	plan.Options.Target = equipper{target: target}
	if opts != nil && opts.Notice != nil {
		for _, warning := range modelScriptWarnings(folder.Dir(), &plan) {
			opts.Notice(warning)
		}
	}
	return folder.Update(&plan, opts)
}

var (
	scriptComment = regexp.MustCompile(`#.*`)
	scriptChange  = regexp.MustCompile(`\b(normalization|nms_postprocess)\s*\(`)
	// scriptLayer matches NET/LAYER, but no path that has more slashes or an extension.
	scriptLayer = regexp.MustCompile(`[\s(\[{,='"]([A-Za-z_][\w-]*)/[\w*]+[\s)\]},'"]`)
)

// modelScriptWarnings are about what the scripts of Hailo's model zoo do, which were written for whole networks.
func modelScriptWarnings(dir string, plan *partition.Plan) (warnings []string) {
	for _, segment := range plan.Segments {
		path := cmp.Or(segment.ModelScript, plan.ModelScript)
		if segment.Host || path == "" {
			continue
		}
		content, _ := readModelScript(filepath.Join(dir, path)) // convert reports a copy that has gone
		script := scriptComment.ReplaceAllString(string(content), "")
		for _, match := range scriptChange.FindAllStringSubmatch(script, -1) {
			warnings = append(warnings, fmt.Sprintf("%s has %s, so the compiled file would not take and give the segment's tensors; "+
				"remove that line", text.Safe(path), match[1]))
		}
		for _, match := range scriptLayer.FindAllStringSubmatch(script, -1) {
			if match[1] != segment.Name {
				warnings = append(warnings, fmt.Sprintf("%s names layers of %s, but each segment is a network of its own name; "+
					"name its own layers, in a script for that segment alone", text.Safe(path), match[1]))
			}
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

func findChipSegment(plan *partition.Plan, key string) (int, error) {
	index := slices.IndexFunc(plan.Segments, func(s partition.Segment) bool { return s.Name == key })
	if number, err := strconv.Atoi(key); index < 0 && err == nil {
		index = number
	}
	last := len(plan.Segments) - 1
	if index < 0 || index > last {
		return 0, fmt.Errorf("there is no segment %s for a model script; give a name such as %s, or a number from 0 to %d",
			text.Quote(key), plan.Segments[last].Name, last)
	}
	if plan.Segments[index].Host {
		return 0, fmt.Errorf("segment %s runs on the host, and takes no model script; give another", plan.Segments[index].Name)
	}
	return index, nil
}

func readModelScript(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	stat, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("the model script %s: %w; give the path of an .alls file", text.Safe(path), errors.Unwrap(err))
	}
	notAScript := fmt.Errorf("%s is not a model script; give an .alls file of text", text.Safe(path))
	if !stat.Mode().IsRegular() || stat.Size() > largestModelScript {
		return nil, notAScript
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content = text.UTF8(content)
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, notAScript
	}
	return content, nil
}

var unsafeInFileName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// copyModelScript returns the path of the copy in the folder. It replaces nothing, since the user may have edited an
// earlier copy: another script of the same name gets a number.
func copyModelScript(dir, path string) (string, error) {
	content, err := readModelScript(path)
	if err != nil || path == "" {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(modelScriptFolder, 0o777); err != nil {
		return "", err
	}
	stem := modelScriptFolder + "/" + unsafeInFileName.ReplaceAllString(strings.TrimSuffix(filepath.Base(path), ".alls"), "_")
	name := stem + ".alls"
	for number := 2; ; number++ {
		earlier, err := root.ReadFile(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return name, root.WriteFile(name, content, 0o666)
		case err != nil, bytes.Equal(earlier, content):
			return name, err
		}
		name = fmt.Sprintf("%s_%d.alls", stem, number)
	}
}
