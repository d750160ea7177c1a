package passes

import (
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// preview makes a Pass.Preview of a function that reads through an editor, and edits nothing.
func preview(look func(*rewrite.Editor) string) func(*onnxio.Model) string {
	return func(m *onnxio.Model) string { return look(rewrite.Reader(model.Of(m))) }
}

// tidy ends a pass that added nodes: it folds those on constants, and joins chains of Reshape. If the summary is empty,
// the pass did nothing, and the model stays as it is.
func tidy(e *rewrite.Editor, summary string) error {
	if summary == "" {
		return nil
	}
	e.Describe("%s", summary)
	if _, err := rewrite.FoldConstants(e); err != nil {
		return err
	}
	return rewrite.Simplify(e)
}

// count words a number of things, and is "" for none.
func count(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return text.Count(n, noun)
}

// around puts words around a count, and is "" if the count is.
func around(before, count, after string) string {
	if count == "" {
		return ""
	}
	return before + count + after
}
