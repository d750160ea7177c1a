package stage

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACommitKilledAfterAnyMoveIsUndone(t *testing.T) {
	const allMoves = 6 // three files leave and three arrive
	for made := 0; made <= allMoves; made++ {
		dir := t.TempDir()
		for _, name := range []string{Index, "changed", "gone", "kept"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("old"), 0o666))
		}
		stage, err := (&Lock{dir: dir}).Begin()
		require.NoError(t, err)
		for _, name := range []string{Index, "changed", "added"} {
			require.NoError(t, stage.Add(name, []byte("new"), false))
		}
		root, err := os.OpenRoot(dir)
		require.NoError(t, err)
		moves, err := stage.moves(root, []string{Index, "changed", "gone"})
		require.NoError(t, err)
		require.Len(t, moves, allMoves)
		require.NoError(t, stage.writeJournal(moves))
		for _, m := range moves[:made] {
			require.NoError(t, root.Rename(m.from, m.to))
		}
		require.NoError(t, root.Close())

		assert.Equal(t, made > 0 && made < allMoves, Interrupted(dir))
		lock, err := Acquire(dir)
		require.NoError(t, err)
		lock.Release()
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		found := map[string]string{}
		for _, entry := range entries {
			content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			require.NoError(t, err)
			found[entry.Name()] = string(content)
		}
		want := map[string]string{Index: "old", "changed": "old", "gone": "old", "kept": "old"}
		if made == allMoves {
			want = map[string]string{Index: "new", "changed": "new", "added": "new", "kept": "old"}
		}
		assert.Equal(t, want, found, "after %d moves", made)
	}
}
