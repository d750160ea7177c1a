package onnxfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// saveExternal writes a model with one weight of four bytes, described by keys and values in turn.
func saveExternal(t *testing.T, path string, entries ...string) string {
	t.Helper()
	tensor := &onnxpb.Tensor{DataType: new(int32(dtype.Uint8)), Dims: []int64{4}, DataLocation: new(onnxpb.LocationExternal)}
	for i := 0; i < len(entries); i += 2 {
		tensor.ExternalData = append(tensor.ExternalData, &onnxpb.Entry{Key: &entries[i], Value: &entries[i+1]})
	}
	b := onnxtest.New(17)
	b.Initializer(tensor)
	return onnxtest.Save(t, b.Model, path)
}

func readWeight(t *testing.T, path string) (string, error) {
	t.Helper()
	f := open(t, path)
	content, err := f.Read(f.Model.GetGraph().GetInitializer()[0])
	return string(content), err
}

func link(t *testing.T, target, path string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	_ = os.Symlink(target, path)
	if _, err := os.Readlink(path); err != nil { // Wine reports success, and makes none
		t.Skip("no symbolic links here:", err)
	}
	return path
}

func TestExternalDataAsPeopleStoreIt(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "mes poids", "é中.bin"), []byte("abcdefgh"))
	for want, entries := range map[string][]string{
		"abcd": {"location", "mes poids/é中.bin"},
		"cdef": {"location", "./mes poids/é中.bin", "offset", "2", "length", "4", "checksum", "ignored"},
		"efgh": {"offset", "4", "location", `mes poids\é中.bin`},
	} {
		got, err := readWeight(t, saveExternal(t, filepath.Join(dir, "m.onnx"), entries...))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	_, err := readWeight(t, saveExternal(t, filepath.Join(dir, "m.onnx"), "location", "mes poids/é中.bin", "offset", "5"))
	assert.ErrorContains(t, err, `é中.bin" is too short`)
	_, err = readWeight(t, saveExternal(t, filepath.Join(dir, "m.onnx"), "location", "gone.bin"))
	assert.ErrorContains(t, err, `gone.bin" is missing`)
}

func TestHuggingFaceCache(t *testing.T) {
	repo := t.TempDir()
	saveExternal(t, filepath.Join(repo, "blobs", "1111"), "location", "model.onnx_data")
	data := write(t, filepath.Join(repo, "blobs", "2222"), []byte("abcd"))
	link(t, "../../../blobs/2222", filepath.Join(repo, "snapshots/main/onnx/model.onnx_data"))
	path := link(t, "../../../blobs/1111", filepath.Join(repo, "snapshots/main/onnx/model.onnx"))

	got, err := readWeight(t, path)
	require.NoError(t, err)
	assert.Equal(t, "abcd", got)
	assert.True(t, open(t, path).Uses(data))
}

func TestLocationsThatLeaveTheFolderAreRefused(t *testing.T) {
	dir := t.TempDir()
	outside := write(t, filepath.Join(dir, "outside.bin"), []byte("abcd"))
	link(t, outside, filepath.Join(dir, "model", "file-link"))
	link(t, dir, filepath.Join(dir, "model", "folder-link"))
	for location, want := range map[string]string{
		outside: "absolute", `C:\weights.bin`: "absolute", "": "not a file name", ".": "not a regular file",
		"../outside.bin": "outside", "a/../../outside.bin": "outside", `..\outside.bin`: "outside",
		"file-link": "is a link", "folder-link/outside.bin": "is a link",
	} {
		_, err := onnxfile.Open(saveExternal(t, filepath.Join(dir, "model", "m.onnx"), "location", location))
		assert.ErrorContains(t, err, want, location)
	}
	for _, entries := range [][]string{{"offset", "-1"}, {"offset", "1e3"}, {"length", "5"}} {
		_, err := onnxfile.Open(saveExternal(t, filepath.Join(dir, "m.onnx"), append(entries, "location", "outside.bin")...))
		assert.ErrorContains(t, err, "again")
	}
}
