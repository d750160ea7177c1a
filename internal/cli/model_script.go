package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// addModelScriptFlag adds --model-script, and returns what it will be given.
func addModelScriptFlag(cmd *cobra.Command) targets.ModelScripts {
	scripts := targets.ModelScripts{}
	add := func(raw string) error {
		segment, path, named := strings.Cut(raw, "=")
		if _, err := os.Stat(raw); !named || err == nil { // a file's name may have "=" in it
			segment, path = "", raw
		}
		if earlier, repeated := scripts[segment]; repeated && earlier != path {
			return errors.New("give one script for all segments, and any other as SEGMENT=FILE, once for each")
		}
		scripts[segment] = path
		return nil
	}
	cmd.Flags().Var(flagValue{"[SEGMENT=]FILE", add}, "model-script",
		"a model script for Hailo's optimizer, for all segments or for one, by name or number (repeatable)")
	return scripts
}

// applyModelScripts records the scripts in a locked folder, and renews its page.
func (a *app) applyModelScripts(folder *partition.Folder, scripts targets.ModelScripts) error {
	return scripts.Apply(folder, &partition.WriteOptions{
		Notice: func(message string) { a.warn(message) },
		Files:  func(final *partition.Plan) ([]partition.File, error) { return refreshPages(folder.Dir(), final) },
	})
}
