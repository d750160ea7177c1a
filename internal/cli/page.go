package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/present/page"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

const reportFile = "report.html"

func addHTMLFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().Var(parsed("FILE", path, nonEmpty), "html", "also write a self-contained page with a chart of the memory")
	_ = cmd.MarkFlagFilename("html", "html")
}

func nonEmpty(raw string) (string, error) {
	if raw == "" {
		return "", errors.New("give a name")
	}
	return raw, nil
}

// writePage puts the page that --html asks for in place whole. It does nothing if path is empty.
func (a *app) writePage(path string, m *onnxio.Model, render func() ([]byte, error)) error {
	if path == "" {
		return nil
	}
	dir, name := filepath.Split(path)
	switch stat, err := os.Stat(path); {
	case name == "" || err == nil && !stat.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; give --html the name of the file to write", text.Safe(path))
	case model.Of(m).File.Uses(path):
		return fmt.Errorf("%s is a file of the model itself; choose another name for the page", text.Safe(path))
	case err == nil && strings.EqualFold(filepath.Ext(name), ".onnx"):
		return fmt.Errorf("%s is a model, which the page would replace; give --html a name that ends in .html", text.Safe(path))
	}
	content, err := render()
	if err != nil {
		return err
	}
	staged, err := stage.Begin(dir)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := staged.Add(name, content, false); err != nil {
		return err
	}
	if err := staged.Commit([]string{name}); err != nil {
		return err
	}
	a.notice("wrote " + text.Safe(path))
	return nil
}

// folderPages are the files that the command adds to a folder.
func folderPages(m *onnxio.Model, plan *partition.Plan, dir string) ([]partition.File, error) {
	content, err := page.Plan(m, plan, dir)
	return []partition.File{{Name: reportFile, Content: content}}, err
}

// refreshPages is folderPages for a plan that was read from dir. The original, if it is still there, marks the blocks.
func refreshPages(dir string, plan *partition.Plan) ([]partition.File, error) {
	if !slices.Contains(plan.Files, reportFile) { // a program wrote the folder, so a page in it is not ours
		return nil, nil
	}
	original, _ := onnxio.Open(stage.Locate(dir, plan.Model), &onnxio.Options{Dims: plan.Dims, Shapes: plan.Shapes})
	defer original.Close()
	content, err := page.Plan(original, plan, dir)
	path := stage.Locate(dir, reportFile)
	if stat, statErr := os.Lstat(path); original == nil && statErr == nil && stat.Mode().IsRegular() {
		earlier, _ := os.ReadFile(path) // only it still knows what the model needed before cutting
		content = page.KeepHeader(content, earlier)
	}
	return []partition.File{{Name: reportFile, Content: content}}, err
}
