package stage

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// kill does to a stage what the end of its process would.
func kill(t *testing.T, s *Stage) {
	t.Helper()
	require.NoError(t, s.owner.file.Close())
}

func staged(t *testing.T, dir string, names ...string) *Stage {
	t.Helper()
	s, err := Begin(dir)
	require.NoError(t, err)
	for _, name := range names {
		require.NoError(t, s.Add(name, []byte("new"), false))
	}
	return s
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	found := map[string]string{}
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		found[entry.Name()] = string(content)
	}
	return found
}

func TestTheNextWriterClearsAKilledStageAndSparesALiveOne(t *testing.T) {
	for name, next := range map[string]func(dir string){
		"of a file":                 func(dir string) { staged(t, dir).Discard() },
		"of a file in a new folder": func(dir string) { staged(t, filepath.Join(dir, "new")).Discard() },
		"of the folder": func(dir string) {
			lock, err := Acquire(dir)
			require.NoError(t, err)
			lock.Release()
		},
	} {
		dir := t.TempDir()
		live := staged(t, dir, "live")
		kill(t, staged(t, dir, "dead"))
		require.NoError(t, os.Mkdir(filepath.Join(dir, stagePrefix+"1"), 0o700)) // killed before it made its lock
		next(dir)
		require.NoError(t, live.Commit(nil), name)
		live.Discard()
		assert.Equal(t, map[string]string{"live": "new"}, contents(t, dir), name)
	}
}

func TestAStageWithoutALockIsClearedOnlyWhenOld(t *testing.T) {
	dir, longAgo := t.TempDir(), time.Now().Add(-48*time.Hour)
	for name, changed := range map[string]time.Time{"1": time.Now(), "2": longAgo, "3-notes": longAgo} {
		aside := filepath.Join(dir, stagePrefix+name)
		require.NoError(t, os.MkdirAll(filepath.Join(aside, arriving), 0o700))
		require.NoError(t, os.Chtimes(aside, changed, changed))
	}
	staged(t, dir).Discard()
	assert.Equal(t, map[string]string{stagePrefix + "1": "", stagePrefix + "3-notes": ""}, contents(t, dir))
}

func TestAKilledCommitOfAModelLeavesTheOldOrTheNew(t *testing.T) {
	names := []string{"m.onnx", "m.onnx.data"}
	for made, want := range []string{"old", "old", "old", "new", "new"} {
		dir := t.TempDir()
		for _, name := range names {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("old"), 0o666))
		}
		s := staged(t, dir, names...)
		root, err := os.OpenRoot(dir)
		require.NoError(t, err)
		moves, err := s.moves(root, names)
		require.NoError(t, err)
		require.NoError(t, s.writeJournal(moves))
		for _, m := range moves[:made] {
			require.NoError(t, root.Rename(m.from, m.to))
		}
		require.NoError(t, root.Close())
		kill(t, s)

		staged(t, dir).Discard()
		assert.Equal(t, map[string]string{"m.onnx": want, "m.onnx.data": want}, contents(t, dir), "after %d moves", made)
	}
}

func TestWritersOfOneFolderLeaveEachOtherAlone(t *testing.T) {
	const writers, files = 8, 40
	dir := t.TempDir()
	var work sync.WaitGroup
	for writer := range writers {
		work.Go(func() {
			for file := range files {
				s, err := Begin(dir)
				if !assert.NoError(t, err) {
					return
				}
				assert.NoError(t, s.Add(strconv.Itoa(writer*files+file), nil, false))
				assert.NoError(t, s.Commit(nil))
				s.Discard()
			}
		})
	}
	work.Wait()
	assert.Len(t, contents(t, dir), writers*files)
}
