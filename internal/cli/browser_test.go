package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

const markup = `</script></title><img id=injected onerror=alert(1)>&amp;`

// element is a part of a page.
type element struct{ *html.Node }

// inBrowser returns a page as Chromium has it once its script has run. It fails if the page's policy blocked anything.
func inBrowser(t *testing.T, path, fragment string) element {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	onnxtest.Need(t, "chromium", err)
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path), Fragment: fragment}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--enable-logging=stderr", "--user-data-dir=" + t.TempDir(),
		"--allow-file-access-from-files", "--virtual-time-budget=5000", // for a page that drives ours in a frame
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, chromium, append(args, "--dump-dom", address.String())...)
	cmd.Stderr = &log
	dom, err := cmd.Output()
	require.NoError(t, err, "%s", &log)
	assert.NotContains(t, log.String(), "CONSOLE")
	root, err := html.Parse(bytes.NewReader(dom))
	require.NoError(t, err)
	return element{root}
}

func (e element) attribute(key string) (value string, found bool) {
	for _, a := range e.Attr {
		if a.Key == key {
			return a.Val, true
		}
	}
	return "", false
}

// all finds the elements below e with a tag or, after "#", an id.
func (e element) all(name string) (found []element) {
	for n := range e.Descendants() {
		if id, _ := (element{n}).attribute("id"); n.Type == html.ElementNode && (n.Data == name || "#"+id == name) {
			found = append(found, element{n})
		}
	}
	return found
}

func (e element) one(t *testing.T, name string) element {
	t.Helper()
	require.Len(t, e.all(name), 1, name)
	return e.all(name)[0]
}

func (e element) text() string {
	var out strings.Builder
	for n := range e.Descendants() {
		if n.Type == html.TextNode {
			out.WriteString(n.Data)
		}
	}
	return out.String()
}

func (e element) texts(name string) (texts []string) {
	for _, found := range e.all(name) {
		texts = append(texts, found.text())
	}
	return texts
}

// sizes gives the bytes behind the sizes below e, and checks their wording.
func (e element) sizes(t *testing.T) (sizes []int64) {
	t.Helper()
	for _, data := range e.all("data") {
		value, _ := data.attribute("value")
		size, err := strconv.ParseInt(value, 10, 64)
		require.NoError(t, err)
		assert.Equal(t, text.Bytes(size), strings.TrimSuffix(data.text(), " each"))
		sizes = append(sizes, size)
	}
	return sizes
}

// withMarkup writes a U-Net that has markup in the name of every node and computed tensor.
func withMarkup(t *testing.T) string {
	t.Helper()
	path := onnxtest.Runnable(t, "unet_small")
	m, renamed := onnxtest.Load(t, path), map[string]bool{}
	for _, n := range m.GetGraph().GetNode() {
		n.Name = new(markup + filepath.Base(n.GetName()) + strconv.Itoa(len(renamed)))
		for i, name := range n.GetInput() {
			if renamed[name] {
				n.Input[i] = markup + name
			}
		}
		renamed[n.GetOutput()[0]], n.Output[0] = true, markup+n.GetOutput()[0]
	}
	m.Graph.Output[0].Name, m.Graph.ValueInfo = new(markup+m.Graph.Output[0].GetName()), nil
	return onnxtest.Save(t, m, path)
}

// checkPage holds what is true of every page, whose highest point has peak bytes live.
func checkPage(t *testing.T, page element, peak int64) {
	t.Helper()
	assert.Empty(t, page.all("img"))
	assert.Len(t, page.all("script"), 2, "the chart's data and our script")
	assert.Contains(t, page.one(t, "#readout").one(t, "code").text(), markup, "the script ran, and wrote the name as text")

	var columns []struct{ Live int64 }
	require.NoError(t, json.Unmarshal([]byte(page.one(t, "#columns").text()), &columns))
	assert.Equal(t, peak, slices.MaxFunc(columns, func(a, b struct{ Live int64 }) int { return int(a.Live - b.Live) }).Live)

	require.NotEmpty(t, page.all("button"))
	for _, button := range page.all("button") {
		_, hidden := button.attribute("hidden")
		assert.False(t, hidden)
	}
}

func TestBrowserShowsTheFiguresOfInspect(t *testing.T) {
	file := filepath.Join(t.TempDir(), "page.html")
	want := printedJSON[inspection](t, exitDone, "inspect", withMarkup(t), "--html", file)
	page := inBrowser(t, file, "")

	checkPage(t, page, *want.usageJSON.Peak)
	sizes := []int64{*want.Weights, *want.usageJSON.Peak, *want.Total}
	for _, group := range slices.Concat(want.Largest, want.Peak.Live, want.LargestWeights) {
		sizes = append(sizes, *group.Bytes)
	}
	sizes = append(sizes, *want.Measures["weights"].Whole, *want.Measures["peak"].Whole, *want.Measures["total"].Whole)
	assert.Equal(t, sizes, page.sizes(t))
	assert.Subset(t, page.texts("code"), []string{want.Peak.Node, text.Safe(text.ShellLine(want.Split))})
}

func TestBrowserShowsTheFiguresOfASplit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	plan := printedJSON[partition.Plan](t, exitDone, "split", withMarkup(t), "-o", dir,
		"--target", "hailo8", "--measure", "peak", "--max-memory", "640KiB", "--tile")
	page := inBrowser(t, filepath.Join(dir, reportFile), "segment-1")

	var peak int64
	require.Len(t, page.all("details"), len(plan.Segments))
	for i, s := range plan.Segments {
		shown := page.one(t, "#segment-"+strconv.Itoa(i))
		assert.Equal(t, []int64{s.MemoryBytes, s.WeightBytes, s.PeakActivationBytes, s.TotalActivationBytes}, shown.sizes(t)[:4])
		var ends int64
		for _, size := range shown.sizes(t)[4:] {
			ends += size
		}
		assert.Equal(t, s.InputBytes+s.OutputBytes, ends, "every tensor has its bytes")
		assert.Subset(t, shown.texts("code"), []string{s.File, s.Outputs[0].Name, text.ShellLine(s.EndNodes), text.ShellLine(s.Commands[0])})
		assert.Equal(t, s.Runs > 1, strings.Contains(shown.text(), strconv.Itoa(s.Runs)+" runs"))
		assert.Equal(t, s.Runs > 1, strings.Contains(shown.text(), "sliced along axis"))
		peak = max(peak, s.PeakActivationBytes)
	}
	checkPage(t, page, peak)
	assert.Equal(t, []int64{plan.MaxMemory}, page.one(t, "#max_memory_bytes").sizes(t))
	_, opened := page.one(t, "#segment-1").attribute("open")
	assert.True(t, opened, "a link to a segment opens it")
}
