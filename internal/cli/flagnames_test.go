package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOptionsBecomeFlags(t *testing.T) {
	command, _, err := new(app).rootCommand().Find([]string{"plan"})
	require.NoError(t, err)
	for message, want := range map[string]string{
		"raise Options.MaxMemory, or set Options.Tile": "raise --max-memory, or set --tile",
		"give Options.Dims batch=1.":                   "give --dim batch=1.",
		"replace it with WriteOptions.Force":           "replace it with --force",
		"Ends.StartNodes and Ends.Inputs":              "--start-node-names and --inputs",
		`no tensor is called "a \" Options.Tile"`:      `no tensor is called "a \" Options.Tile"`,
		"Options.NoSuchField":                          "Options.NoSuchField",
	} {
		assert.Equal(t, want, inFlagTerms(message, command))
	}
}
