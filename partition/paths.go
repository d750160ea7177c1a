package partition

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// checkNotRead fails if the outdated files and subfolders of dir hold a file of the model, or one of reading.
func (p *Plan) checkNotRead(dir string, outdated, reading []string) error {
	check := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return nil //nolint:nilerr // what cannot be listed is not being read
		case p.source.model.File.Uses(path):
			return fmt.Errorf("%s is the model that is being split, or its data, and would be removed with the earlier result; "+
				"move it out of %s, or choose another folder", text.Safe(path), text.Safe(dir))
		case stage.IsAmong(path, reading):
			return fmt.Errorf("%s is being read, and would be removed with the earlier result; "+
				"move it out of %s, or choose another folder", text.Safe(path), text.Safe(dir))
		}
		return nil
	}
	for _, name := range outdated {
		if err := filepath.WalkDir(filepath.Join(dir, name), check); err != nil {
			return err
		}
	}
	return nil
}

// existing keeps the names that dir has.
func existing(dir string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err != nil
	})
}

// relativePath leads from dir, which may not exist yet, to file. It follows links in folders, as the system will.
func relativePath(dir, file string) string {
	parent, name := filepath.Split(file)
	target := filepath.Join(resolve(parent), name)
	if relative, err := filepath.Rel(resolve(dir), target); err == nil {
		return filepath.ToSlash(relative)
	}
	return target
}

func resolve(dir string) string {
	dir, _ = filepath.Abs(dir)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	if parent := filepath.Dir(dir); parent != dir {
		return filepath.Join(resolve(parent), filepath.Base(dir))
	}
	return dir
}
