package onnxfile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// dataFile is a file of external data, as it was when the model was opened.
type dataFile struct {
	shown string // the path for messages
	path  string // with links resolved; empty if the file is absent
	size  int64
}

type externalRange struct {
	file           *dataFile
	offset, length int64
}

// check fails if the bytes are not there.
func (r externalRange) check() error {
	if r.file.path == "" {
		return fmt.Errorf("the data file %s is missing; put it beside the model", text.Quote(r.file.shown))
	}
	if r.offset > r.file.size || r.length > r.file.size-r.offset {
		return fmt.Errorf("the data file %s is too short: it has %d bytes, and a weight ends at byte %d; "+
			"download or export it again", text.Quote(r.file.shown), r.file.size, uint64(r.offset)+uint64(r.length))
	}
	return nil
}

// dataFolder finds data files, and keeps a model from naming any file outside its folder.
type dataFolder struct {
	given string
	// roots are the model's folder and, if the model is a link, the folder of its target. The Hugging Face cache
	// links both the model and its data into one folder of blobs.
	roots []string
	files map[string]*dataFile
}

func newDataFolder(modelPath string) *dataFolder {
	// Split, unlike Dir, leaves "link/.." for the system to resolve.
	given, _ := filepath.Split(modelPath)
	folder := &dataFolder{given: given, files: map[string]*dataFile{}}
	if root, err := realPath(given + "."); err == nil {
		folder.roots = append(folder.roots, root)
	}
	if target, err := realPath(modelPath); err == nil {
		folder.roots = append(folder.roots, filepath.Dir(target))
	}
	return folder
}

func realPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		working, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = working + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}

func (d *dataFolder) locate(t *onnxpb.Tensor, size int64, sized bool) (externalRange, error) {
	where, location := externalRange{length: size}, ""
	for _, entry := range t.GetExternalData() {
		switch key, value := entry.GetKey(), entry.GetValue(); key {
		case "location":
			location = value
		case "offset", "length":
			n, err := strconv.ParseInt(value, 10, 64)
			switch {
			case err != nil || n < 0:
				return where, fmt.Errorf("its external %s %s is not a byte count; export the model again", key, text.Quote(value))
			case key == "offset":
				where.offset = n
			case !sized:
				where.length = n
			case n != size && n != 0:
				return where, sizeMismatch(n, size)
			}
		}
	}
	if d.files[location] == nil {
		file, err := d.find(location)
		if err != nil {
			return where, err
		}
		d.files[location] = file
	}
	where.file = d.files[location]
	return where, nil
}

func (d *dataFolder) find(location string) (*dataFile, error) {
	refuse := func(why string) error {
		return fmt.Errorf("its data location %s %s; keep the data in the model's folder, under a relative name",
			text.Quote(location), why)
	}
	// Read as Windows would too, so that a model is refused on every system or on none.
	portable := strings.ReplaceAll(location, `\`, "/")
	switch {
	case location == "" || strings.ContainsRune(location, 0):
		return nil, refuse("is not a file name")
	case portable[0] == '/' || len(portable) > 2 && portable[1:3] == ":/":
		return nil, refuse("is an absolute path")
	case !filepath.IsLocal(portable):
		return nil, refuse("leads outside the model's folder")
	}
	file := &dataFile{shown: d.given + location}
	for _, root := range d.roots {
		for _, name := range []string{location, portable} {
			path, err := filepath.EvalSymlinks(filepath.Join(root, name))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, refuse("cannot be followed: " + text.Safe(err.Error()))
			}
			if !d.holds(path) {
				return nil, refuse("is a link that leads outside the model's folder")
			}
			stat, err := os.Stat(path)
			if err != nil || !stat.Mode().IsRegular() {
				return nil, refuse("is not a regular file")
			}
			file.path, file.size = path, stat.Size()
			return file, nil
		}
	}
	return file, nil
}

func (d *dataFolder) holds(path string) bool {
	return slices.ContainsFunc(d.roots, func(root string) bool {
		relative, err := filepath.Rel(root, path)
		return err == nil && filepath.IsLocal(relative)
	})
}

// Uses reports whether path is the model's file or one of its data files, under any name.
func (f *File) Uses(path string) bool {
	own := map[string]bool{f.Path: true}
	for _, s := range f.storages {
		if where, external := s.(externalRange); external {
			own[where.file.path] = true
		}
	}
	return stage.IsAmong(path, slices.Collect(maps.Keys(own)))
}
