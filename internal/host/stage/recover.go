package stage

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// journal lists, in a stage, the moves of a commit that has begun.
const journal = "moves.json"

func (s *Stage) writeJournal(moves []move) error {
	pairs := make([][2]string, len(moves))
	for i, m := range moves {
		pairs[i] = [2]string{m.from, m.to}
	}
	content, _ := json.Marshal(pairs) // plain data
	return WriteError(s.dir, os.WriteFile(filepath.Join(s.aside, journal), content, 0o666))
}

// Recover completes a commit whose process was killed after the old Index had left and before the new one arrived.
// It does nothing to a folder in any other state.
func Recover(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil // there is nothing to recover, and reading the folder will say why
	}
	defer root.Close()
	exists := func(name string) bool {
		_, err := root.Lstat(name)
		return err == nil
	}
	journals, _ := fs.Glob(root.FS(), stagePrefix+"*/"+journal) // the pattern is valid
	for _, name := range journals {
		var moves [][2]string
		content, err := root.ReadFile(name)
		if exists(Index) || err != nil || json.Unmarshal(content, &moves) != nil ||
			len(moves) == 0 || moves[0][0] != Index || !exists(moves[0][1]) {
			continue
		}
		for _, m := range moves {
			if from, to := m[0], m[1]; exists(from) && !exists(to) &&
				(strings.HasPrefix(from, stagePrefix) || strings.HasPrefix(to, stagePrefix)) {
				if err := root.Rename(from, to); err != nil {
					return WriteError(dir, err)
				}
			}
		}
		_ = root.RemoveAll(path.Dir(name))
	}
	return nil
}
