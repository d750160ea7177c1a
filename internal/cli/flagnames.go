package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// optionOrQuoted matches an option as the library's errors name it, or a quoted name, which must stay as it is.
var optionOrQuoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b(?:(?:Write|Fit|Run|Verify)?Options|Ends|Inputs)\.([A-Z]\w*)`)

// wordStart matches where a word begins inside a Go name.
var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// irregularFlags are the flags that are not named after their option.
var irregularFlags = map[string]string{"StartNodes": "start-node-names", "EndNodes": "end-node-names", "Files": "input"}

// inFlagTerms rewords a message of the library for the command line: "Options.MaxMemory" becomes "--max-memory".
func inFlagTerms(message string, command *cobra.Command) string {
	return optionOrQuoted.ReplaceAllStringFunc(message, func(match string) string {
		field := optionOrQuoted.FindStringSubmatch(match)[1]
		if flag := flagFor(field, command); flag != "" {
			return "--" + flag
		}
		return match
	})
}

// flagFor finds the flag that sets a field. A message may advise another command, so those are searched too.
func flagFor(field string, command *cobra.Command) string {
	if flag, irregular := irregularFlags[field]; irregular {
		return flag
	}
	name := strings.ToLower(wordStart.ReplaceAllString(field, "$1-$2"))
	// A repeated flag is in the singular: --dim fills Dims, and --pass fills Passes.
	spellings := []string{name, strings.TrimSuffix(name, "s"), strings.TrimSuffix(name, "es")}
	for _, candidate := range append([]*cobra.Command{command}, command.Root().Commands()...) {
		for _, spelling := range spellings {
			if candidate.Flags().Lookup(spelling) != nil {
				return spelling
			}
		}
	}
	return ""
}
