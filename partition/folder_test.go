package partition

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestASecondWriterIsRefusedByName(t *testing.T) {
	m, dir := fourNodes(t), filepath.Join(t.TempDir(), "out")
	two, three := mustSplit(t, m, Options{Segments: 2}), mustSplit(t, m, Options{Segments: 3})
	folder, err := two.WriteFolder(t.Context(), dir, nil)
	require.NoError(t, err)

	_, openErr := OpenFolder(dir)
	for _, err := range []error{openErr, three.Write(t.Context(), dir, &WriteOptions{Force: true}), folder.Plan().Update(dir, nil)} {
		require.ErrorIs(t, err, ErrBusy)
		assert.ErrorContains(t, err, fmt.Sprintf("`%s` (process %d)", filepath.Base(os.Args[0]), os.Getpid()))
	}
	reader, err := ReadFolder(dir)
	require.NoError(t, err, "readers need no lock")
	require.ErrorContains(t, reader.Replace(t.Context(), three, nil), "opened only for reading")

	require.NoError(t, folder.Replace(t.Context(), three, nil), "the holder may write")
	assert.Len(t, folder.Plan().Segments, 3)
	require.NoError(t, folder.Close())
	assert.Len(t, snapshot(t, dir), 4, "the lock leaves nothing behind")
	require.NoError(t, two.Write(t.Context(), dir, &WriteOptions{Force: true}))
}

func TestOpeningWhatIsNoFolderOfSegmentsCreatesNothing(t *testing.T) {
	parent := t.TempDir()
	for _, dir := range []string{parent, filepath.Join(parent, "absent")} {
		_, err := OpenFolder(dir)
		require.ErrorIs(t, err, fs.ErrNotExist)
		assert.Empty(t, snapshot(t, parent))
	}
}

func TestReadingWritesNothing(t *testing.T) {
	dir := writeAndCheck(t, mustSplit(t, fourNodes(t), Options{Segments: 2}))
	longAgo := time.Unix(1e9, 0)
	require.NoError(t, os.Chtimes(dir, longAgo, longAgo))
	_, err := ReadFolder(dir)
	require.NoError(t, err)
	stat, err := os.Stat(dir)
	require.NoError(t, err)
	assert.True(t, stat.ModTime().Equal(longAgo))
}

// TestWritingForEver is the process that TestAKilledWriterLeavesOneWholeModel kills.
func TestWritingForEver(t *testing.T) {
	dir := os.Getenv("ONNXCUT_TEST_FOLDER")
	if dir == "" {
		t.Skip("it runs only as another test's child")
	}
	m := open(t, filepath.Join(dir, "..", "model.onnx"), nil)
	plans := []*Plan{mustSplit(t, m, Options{Segments: 3}), mustSplit(t, m, Options{Segments: 4})}
	fmt.Println("ready")
	for i := 0; ; i++ {
		require.NoError(t, plans[i%2].Write(t.Context(), dir, &WriteOptions{Force: true}))
	}
}

func TestAKilledWriterLeavesOneWholeModel(t *testing.T) {
	m := fourNodes(t)
	dir := filepath.Join(filepath.Dir(m.Path()), "out")
	var wholes []map[string]string
	for _, count := range []int{3, 4} {
		require.NoError(t, mustSplit(t, m, Options{Segments: count}).Write(t.Context(), dir, &WriteOptions{Force: true}))
		wholes = append(wholes, snapshot(t, dir))
	}
	for kill := range 12 {
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestWritingForEver$")
		writer.Env = append(os.Environ(), "ONNXCUT_TEST_FOLDER="+dir, "TMPDIR="+t.TempDir())
		printed, err := writer.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, writer.Start())
		_, err = bufio.NewReader(printed).ReadString('\n')
		require.NoError(t, err)
		// Half of the kills wait for the moment at which the files are being moved.
		deadline := time.Now().Add(time.Duration(kill) * 3 * time.Millisecond)
		for time.Now().Before(deadline) && (kill%2 == 0 || len(existing(dir, []string{"plan.json"})) > 0) {
			time.Sleep(time.Microsecond)
		}
		require.NoError(t, writer.Process.Kill())
		_ = writer.Wait()

		_, err = ReadFolder(dir)
		require.NoError(t, err)
		folder, err := OpenFolder(dir)
		require.NoError(t, err)
		require.NoError(t, folder.Close())
		assert.Contains(t, wholes, snapshot(t, dir))
	}
}

// workingVendor has a working folder for each segment.
type workingVendor struct{ vendor }

func (workingVendor) Equip(plan *Plan) []File {
	for i := range plan.Segments {
		plan.Segments[i].Results = []string{"work/" + plan.Segments[i].Name, plan.Segments[i].Name + "_simple.onnx"}
	}
	return []File{{Name: "convert.sh"}}
}

func TestWhatIsBeingReadIsNeverRemoved(t *testing.T) {
	earlier := mustSplit(t, fourNodes(t), Options{Segments: 2, Target: workingVendor{}})
	for _, name := range []string{"work/model_00/deep/simple.onnx", "model_01_simple.onnx", "logs/model_00.convert.log", "convert.sh"} {
		dir := writeAndCheck(t, earlier)
		inside := onnxtest.Save(t, chain("Sin", "Cos").Model, filepath.Join(dir, name))
		before := snapshot(t, dir)
		model := open(t, inside, nil)
		err := mustSplit(t, model, Options{Segments: 2}).Write(t.Context(), dir, &WriteOptions{Force: true})
		require.ErrorContains(t, err, "move it out of")
		require.NoError(t, model.Close()) // Windows moves no open file

		outside := mustSplit(t, open(t, chain("Sin", "Cos").Save(t), nil), Options{Segments: 2})
		require.ErrorContains(t, outside.Write(t.Context(), dir, &WriteOptions{Force: true, Reading: []string{inside}}), "is being read")
		assert.Equal(t, before, snapshot(t, dir))

		moved := filepath.Join(t.TempDir(), "simple.onnx")
		require.NoError(t, os.Rename(inside, moved))
		err = mustSplit(t, open(t, moved, nil), Options{Segments: 2}).Write(t.Context(), dir, &WriteOptions{Force: true})
		require.NoError(t, err, "the remedy works")
	}
}

func TestAPlanSavedOnWindowsIsRead(t *testing.T) {
	b := chain("Sin")
	b.Graph.Node[0].Name = new("größe 🙂")
	dir := writeAndCheck(t, mustSplit(t, open(t, b.Save(t), nil), Options{Segments: 1}))
	want, err := ReadPlan(dir)
	require.NoError(t, err)
	plain := strings.ReplaceAll(snapshot(t, dir)["plan.json"], "\n", "\r\n")
	for _, content := range []string{plain, "\uFEFF" + plain} {
		encodings := [][]byte{[]byte(content)}
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			encoded, err := binary.Append(nil, order, utf16.Encode([]rune(content)))
			require.NoError(t, err)
			encodings = append(encodings, encoded)
		}
		for _, encoded := range encodings {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "plan.json"), encoded, 0o644))
			got, err := ReadPlan(dir)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
}

func TestAGridMustLieInsideItsTensorsAndCoverItsOutputsOnce(t *testing.T) {
	valid := func() *Plan {
		x := Tensor{Name: "x", DType: "float32", Shape: []int64{1, 6}, WholeShape: []int64{1, 10}, Windows: []Window{{Axis: 1, Starts: []int64{0, 4}}}}
		y := x
		y.Name = "y"
		y.Windows = []Window{{Axis: 1, Starts: []int64{0, 4}, Keep: [][2]int64{{0, 5}, {1, 6}}}}
		return &Plan{
			Format: 2, Inputs: []Tensor{{Name: "x", DType: "float32", Shape: []int64{1, 10}}}, Outputs: []Tensor{{Name: "y"}},
			Segments: []Segment{{Name: "s", File: "s.onnx", Runs: 2, Grid: []int{2}, Inputs: []Tensor{x}, Outputs: []Tensor{y}}},
		}
	}
	require.NoError(t, valid().validate())
	for _, c := range []struct {
		want   string
		damage func(p *Plan, s *Segment, in, out *Window)
	}{
		{"which format 1 does not", func(p *Plan, _ *Segment, _, _ *Window) { p.Format = 1 }},
		{"not the product", func(_ *Plan, s *Segment, _, _ *Window) { s.Runs = 3 }},
		{"not the product", func(_ *Plan, s *Segment, _, _ *Window) { s.Grid = []int{-1, -2} }},
		{"no grid to move them", func(_ *Plan, s *Segment, _, _ *Window) { s.Grid, s.Runs = nil, 0 }},
		{"missing or repeated", func(_ *Plan, _ *Segment, in, _ *Window) { in.Axis = 2 }},
		{"missing or repeated", func(_ *Plan, _ *Segment, in, _ *Window) { in.Along = 1 }},
		{"lacks a start", func(_ *Plan, _ *Segment, in, _ *Window) { in.Starts = in.Starts[:1] }},
		{"leaves the whole", func(_ *Plan, _ *Segment, in, _ *Window) { in.Starts[1] = 5 }},
		{"leaves the whole", func(_ *Plan, _ *Segment, in, _ *Window) { in.Starts[0] = -1 }},
		{"has no windows", func(_ *Plan, s *Segment, _, _ *Window) { s.Inputs[0].WholeShape = []int64{2, 10} }},
		{"do not cover it once", func(_ *Plan, _ *Segment, _, out *Window) { out.Keep[1][0] = 0 }},
		{"do not cover it once", func(_ *Plan, _ *Segment, _, out *Window) { out.Keep[1][1] = 5 }},
		{"do not cover it once", func(_ *Plan, _ *Segment, _, out *Window) { out.Keep = [][2]int64{{0, 7}, {3, 6}} }},
		{"each dimension of the grid", func(_ *Plan, s *Segment, _, _ *Window) { s.Grid = []int{2, 1} }},
		{"a channel axis", func(_ *Plan, s *Segment, _, _ *Window) { s.Inputs[0].ChannelAxis = new(2) }},
	} {
		plan := valid()
		s := &plan.Segments[0]
		c.damage(plan, s, &s.Inputs[0].Windows[0], &s.Outputs[0].Windows[0])
		assert.ErrorContains(t, plan.validate(), c.want)
	}
}
