package onnxfile_test

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func open(t *testing.T, path string) *onnxfile.File {
	t.Helper()
	f, err := onnxfile.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

func contentOf(t *testing.T, c *onnxfile.Content) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, c.Write(&out, nil))
	require.EqualValues(t, c.Size(), out.Len())
	return out.Bytes()
}

// everyStorage has a large tensor in each field and place that can hold one, and the packed bytes of the initializers.
func everyStorage() (*onnxtest.Builder, [][]byte) {
	const n = 2000
	b := onnxtest.New(17)
	var packed [][]byte
	add := func(t dtype.Type, tensor *onnxpb.Tensor, width int, bits uint64) {
		tensor.DataType, tensor.Dims = new(int32(t)), []int64{int64(n * width * 8 / t.Bits())}
		b.Initializer(tensor)
		packed = append(packed, bytes.Repeat(binary.LittleEndian.AppendUint64(nil, bits)[:width], n))
	}
	add(dtype.Uint8, &onnxpb.Tensor{RawData: bytes.Repeat([]byte{7}, n)}, 1, 7)
	add(dtype.Float32, &onnxpb.Tensor{FloatData: slices.Repeat([]float32{1.5}, n)}, 4, uint64(math.Float32bits(1.5)))
	add(dtype.Float64, &onnxpb.Tensor{DoubleData: slices.Repeat([]float64{-2}, n)}, 8, math.Float64bits(-2))
	add(dtype.Int8, &onnxpb.Tensor{Int32Data: slices.Repeat([]int32{-3}, n)}, 1, 0xfd)
	add(dtype.Int4, &onnxpb.Tensor{Int32Data: slices.Repeat([]int32{0xa1}, n)}, 1, 0xa1)
	add(dtype.Float16, &onnxpb.Tensor{Int32Data: slices.Repeat([]int32{0x3c00}, n)}, 2, 0x3c00)
	add(dtype.Int64, &onnxpb.Tensor{Int64Data: slices.Repeat([]int64{-1}, n)}, 8, math.MaxUint64)
	add(dtype.Uint32, &onnxpb.Tensor{Uint64Data: slices.Repeat([]uint64{1 << 31}, n)}, 4, 1<<31)

	large := func() *onnxpb.Tensor { return onnxtest.FloatTensor([]int64{n}, slices.Repeat([]float32{4}, n)...) }
	body := b.Body()
	body.Output(body.Initializer(large()))
	b.Op("If", "c", onnxtest.Attr("then_branch", body.Graph))
	constant := b.Node("Constant", onnxtest.Attr("value", large()), onnxtest.Attr("zero", 0), onnxtest.Name("not utf-8 \xff"))
	constant.ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, 6, protowire.BytesType), "a doc string"))
	b.Graph.SparseInitializer = []*onnxpb.SparseTensor{{Values: large(), Dims: []int64{2 * n}}}
	b.Model.Functions = []*onnxpb.Function{{Name: new("f"), Node: []*onnxpb.Node{constant}}}
	return b, packed
}

func TestPayloadsStayInTheFileAndComeBackWhole(t *testing.T) {
	b, packed := everyStorage()
	f := open(t, b.Save(t))
	assert.Less(t, proto.Size(f.Model), 1000)
	for i, tensor := range f.Model.GetGraph().GetInitializer() {
		got, err := f.Read(tensor)
		require.NoError(t, err)
		assert.Equal(t, packed[i], got, dtype.Type(tensor.GetDataType()))
	}

	arranged, err := f.Arrange(f.Model, "unused", onnxfile.InlineLimit)
	require.NoError(t, err)
	assert.Zero(t, arranged.Data.Size())
	copied := new(onnxpb.Model)
	require.NoError(t, proto.Unmarshal(contentOf(t, &arranged.Model), copied))
	assert.True(t, proto.Equal(b.Model, copied))
}

func TestLargeModelsGetADataFile(t *testing.T) {
	b, packed := everyStorage()
	f, dir := open(t, b.Save(t)), t.TempDir()
	arranged, err := f.Arrange(f.Model, "weights é.bin", 10_000)
	require.NoError(t, err)
	assert.Less(t, arranged.Model.Size(), int64(2000))
	write(t, filepath.Join(dir, "weights é.bin"), contentOf(t, &arranged.Data))

	reopened := open(t, write(t, filepath.Join(dir, "m.onnx"), contentOf(t, &arranged.Model)))
	inlined, err := reopened.Arrange(reopened.Model, "unused", onnxfile.InlineLimit)
	require.NoError(t, err)
	for i, tensor := range onnxtest.Load(t, write(t, filepath.Join(dir, "inline.onnx"), contentOf(t, &inlined.Model))).GetGraph().GetInitializer() {
		assert.Equal(t, packed[i], tensor.GetRawData())
		assert.Empty(t, tensor.GetExternalData())
	}
}

func TestOpeningAndCopyingHoldNoWeights(t *testing.T) {
	b := onnxtest.New(17)
	b.Initializer(&onnxpb.Tensor{DataType: new(int32(dtype.Uint8)), Dims: []int64{32 << 20}, RawData: make([]byte, 32<<20)})
	path := b.Save(t)
	out, err := os.Create(filepath.Join(t.TempDir(), "copy.onnx"))
	require.NoError(t, err)
	defer out.Close()

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f := open(t, path)
	arranged, err := f.Arrange(f.Model, "unused", onnxfile.InlineLimit)
	require.NoError(t, err)
	require.NoError(t, arranged.Model.Write(out, nil))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))

	require.NoError(t, os.Truncate(path, 1<<20))
	assert.ErrorContains(t, arranged.Model.Write(out, nil), "became shorter")
}

func TestOtherFilesAreRecognised(t *testing.T) {
	for want, content := range map[string]string{
		"is empty":          "",
		"Git LFS pointer":   "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
		"HTML":              "\n\n<!DOCTYPE html>\n<html lang=en>",
		"PyTorch checkpoin": "PK\x03\x04\x00\x00\x08\x08archive/data.pkl",
		"safetensors":       "\x08\x01\x00\x00\x00\x00\x00\x00{\"__metadata__\":{}}",
		"TFLite":            "\x1c\x00\x00\x00TFL3\x14\x00",
		"GGUF":              "GGUF\x03\x00\x00\x00",
		"gzip":              "\x1f\x8b\x08\x00",
		"not an ONNX model": "hello, world",
	} {
		_, err := onnxfile.Open(write(t, filepath.Join(t.TempDir(), "m.onnx"), []byte(content)))
		assert.ErrorContains(t, err, want)
		assert.ErrorAs(t, err, new(*onnxfile.FormatError))
	}
	_, err := onnxfile.Open(t.TempDir())
	assert.ErrorContains(t, err, "is a folder")
	_, err = onnxfile.Open(filepath.Join(t.TempDir(), "absent.onnx"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestEveryTruncationIsRefused(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Add", b.Input("x", dtype.Float32, 300), b.Weight(300)))
	whole, err := proto.Marshal(b.Model)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "m.onnx")
	for length := 3; length < len(whole); length += 1 + min(length, len(whole)-length)/16 {
		_, err := onnxfile.Open(write(t, path, whole[:length]))
		assert.ErrorContains(t, err, "truncated", "at %d", length)
	}
}

func TestImpossibleTensorsAreRefused(t *testing.T) {
	for want, tensor := range map[string]*onnxpb.Tensor{
		"overflows":         onnxtest.FloatTensor([]int64{1 << 40, 1 << 40}),
		"negative":          onnxtest.FloatTensor([]int64{-1}),
		"its shape needs 8": onnxtest.FloatTensor([]int64{2}, 1),
	} {
		b := onnxtest.New(17)
		b.Initializer(tensor)
		_, err := onnxfile.Open(b.Save(t))
		assert.ErrorContains(t, err, want)
	}
}

func TestTooManyNodesAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	graph := strings.Repeat("\x0a\x00", onnxfile.MaxNodes+1)
	file := protowire.AppendString([]byte("\x08\x08\x3a"), graph)
	_, err := onnxfile.Open(write(t, filepath.Join(t.TempDir(), "m.onnx"), file))
	assert.ErrorContains(t, err, "more than 4,000,000 nodes")
}
