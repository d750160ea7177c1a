package stage

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// journal lists, in a stage, the moves of a commit that has begun.
const journal = "moves.json"

func (s *Stage) writeJournal(moves []move) error {
	pairs := lists.Map(moves, func(m move) [2]string { return [2]string{m.from, m.to} })
	content, _ := json.Marshal(pairs) // plain data
	return WriteError(s.dir, os.WriteFile(filepath.Join(s.aside, journal), content, 0o666))
}

// Interrupted reports whether dir is in the middle of a commit, which its writer will finish or the next Acquire undo.
func Interrupted(dir string) bool {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	return len(unfinishedStages(root)) > 0
}

// recoverFolder undoes a commit whose Index never arrived, and removes the stages of writers that were killed.
// Going back, and not on, lets the command that was killed find the folder as it did the first time.
func recoverFolder(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return WriteError(dir, err)
	}
	defer root.Close()
	for _, aside := range unfinishedStages(root) {
		if err := undo(root, readJournal(root, aside)); err != nil {
			return WriteError(dir, err)
		}
		discard(filepath.Join(dir, aside))
	}
	abandoned, _ := fs.Glob(root.FS(), lockedPrefix+"*") // the pattern is valid
	for _, aside := range abandoned {
		discard(filepath.Join(dir, aside))
	}
	clearAbandoned(dir)
	return nil
}

// unfinishedStages names those that have begun to move files and still hold their Index, in a folder that has none.
func unfinishedStages(root *os.Root) []string {
	if exists(root, Index) {
		return nil
	}
	var stages []string
	journals, _ := fs.Glob(root.FS(), stagePrefix+"*/"+journal) // the pattern is valid
	for _, name := range journals {
		aside := path.Dir(name)
		if exists(root, path.Join(aside, arriving, Index)) {
			stages = append(stages, aside)
		}
	}
	return stages
}

// readJournal takes a journal that was cut short for an empty one, since no file moves before it is whole.
func readJournal(root *os.Root, aside string) []move {
	var pairs [][2]string
	content, err := root.ReadFile(path.Join(aside, journal))
	if err != nil || json.Unmarshal(content, &pairs) != nil {
		return nil
	}
	var moves []move
	for _, pair := range pairs {
		if strings.HasPrefix(pair[0], aside) || strings.HasPrefix(pair[1], aside) {
			moves = append(moves, move{from: pair[0], to: pair[1]})
		}
	}
	return moves
}

// undo takes back those of the moves that were made. It can itself be killed and run again.
func undo(root *os.Root, moves []move) error {
	for _, m := range slices.Backward(moves) {
		if !exists(root, m.to) || exists(root, m.from) {
			continue
		}
		if err := root.Rename(m.to, m.from); err != nil {
			return err
		}
	}
	return nil
}

func exists(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func discard(aside string) {
	if stat, err := os.Lstat(aside); err == nil && stat.IsDir() {
		empty(aside)
		_ = RemoveAll(aside)
	}
}

// empty removes all of a stage but its lock. The journal goes first: beside a stage that is half gone, it would be misread.
func empty(aside string) {
	_ = os.Remove(filepath.Join(aside, journal))
	entries, _ := os.ReadDir(aside)
	for _, entry := range entries {
		if entry.Name() != lockName {
			_ = RemoveAll(filepath.Join(aside, entry.Name()))
		}
	}
}
