// Package page draws a model or a plan as one HTML file that needs nothing else.
//
// The drawings are SVG made here, so the page reads without its script, which only adds the chart's cursor and the
// copy buttons. Names pass through html/template, and the policy in the page lets nothing run or load but its own
// style and script.
package page

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"regexp"
	"sync"

	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/internal/text"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"size": inspect.Size, "safe": text.Safe, "number": text.Number[int],
	}).Parse(markup))
})

// document is what the template shows. Exactly one of Inspection and Plan is set.
type document struct {
	Title, Lead string
	Answer      string // whether the model fits, if the user gave a cap
	Figures     []figure
	Warnings    []string
	Facts       []fact
	Chart       *chart // nil if a size is unknown or there is nothing to draw
	Inspection  *inspection
	Plan        *planView
}

// figure is a headline size.
type figure struct {
	Key   string // its name in JSON
	Label string
	Bytes int64
}

// fact is something that the figures rest on.
type fact struct {
	Label string
	Lines []string
}

func (document) Style() template.CSS { return template.CSS(style) } //nolint:gosec // our own file
func (document) Script() template.JS { return template.JS(script) } //nolint:gosec // our own file

// Policy is the content attribute of the page's security policy.
func (document) Policy() template.HTMLAttr {
	hash := func(content string) string {
		sum := sha256.Sum256([]byte(content))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	const policy = `content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s"`
	return template.HTMLAttr(fmt.Sprintf(policy, hash(style), hash(script))) //nolint:gosec // our own text
}

func (d document) render() ([]byte, error) {
	var out bytes.Buffer
	if err := templates().Execute(&out, d); err != nil {
		return nil, fmt.Errorf("cannot draw the page: %w", err)
	}
	return out.Bytes(), nil
}

var header = regexp.MustCompile(`(?s)<header>.*?</header>`)

// KeepHeader gives a page the header of an earlier one of the same segments, if that has one.
func KeepHeader(content, earlier []byte) []byte {
	if kept := header.Find(earlier); kept != nil {
		return header.ReplaceAllLiteral(content, kept)
	}
	return content
}

// percent is a length in an SVG drawing.
func percent[N int | int64](part, whole N) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(max(whole, 1)))
}
