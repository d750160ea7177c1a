package text_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

func TestAMessageNamesFieldsInGoAndFlagsInTheShell(t *testing.T) {
	inner := text.Messagef("%w; set %s", fs.ErrExist, option.Force)
	err := errors.Join(fmt.Errorf("MyOptions.Tile.onnx: %w", text.Messagef("%w, or drop %s", inner, option.Tile)), fs.ErrClosed)

	assert.EqualError(t, err, "MyOptions.Tile.onnx: file already exists; set WriteOptions.Force, or drop Options.Tile\nfile already closed")
	assert.Equal(t, "MyOptions.Tile.onnx: file already exists; set --force, or drop --tile\nfile already closed", text.InFlags(err))
	assert.ErrorIs(t, err, fs.ErrExist)
}

func TestWarningsAreWordedForTheCaller(t *testing.T) {
	warning := text.JoinMessages([]*text.Message{text.Messagef("try %s", option.Adapt), text.Messagef("%s", option.Tile)}, " or ")

	assert.Equal(t, []string{"try Options.Adapt or Options.Tile"}, text.Worded(t.Context(), warning))
	assert.Equal(t, []string{"try --adapt or --tile"}, text.Worded(text.ForShell(t.Context()), warning))
}
