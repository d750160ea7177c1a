package npy

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

func counting(t dtype.Type, shape ...int64) *tensor.Tensor {
	made := tensor.New(t, shape)
	for i := range made.Len() {
		made.Set(i, float64(i))
	}
	return made
}

func stored(dictionary string, data ...byte) []byte {
	content := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(dictionary)))
	return append(append(content, dictionary...), data...)
}

func openContent(t *testing.T, content []byte) (*Array, error) {
	path := filepath.Join(t.TempDir(), "a.npy")
	require.NoError(t, os.WriteFile(path, content, 0o644))
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	t.Cleanup(f.Close)
	return f.Array(f.Keys[0])
}

func TestReadsEveryFormThatNumPyWrites(t *testing.T) {
	folder := t.TempDir()
	orttest.Python(t, "numpy", "testdata/exchange.py", "write", folder)
	paths, _ := filepath.Glob(filepath.Join(folder, "*"))
	require.Len(t, paths, 11*2*3*2+2)
	want := orttest.Values(counting(dtype.Float64, 24))
	for _, path := range paths {
		f, err := Open(path)
		require.NoError(t, err)
		for _, key := range f.Keys {
			a, err := f.Array(key)
			require.NoError(t, err)
			require.Equal(t, []int64{2, 3, 4}, a.Shape)
			for _, first := range []int64{12, 0, 12} {
				row := tensor.New(dtype.Float32, []int64{3, 4})
				require.NoError(t, a.Read(row, first))
				require.Equal(t, want[first:][:12], orttest.Values(row), a.Name)
			}
		}
		f.Close()
	}
}

func TestNumPyReadsWhatIsWritten(t *testing.T) {
	var content bytes.Buffer
	archive := NewArchive(&content)
	for key, array := range map[string]*tensor.Tensor{
		"/a/b:0 é": counting(dtype.Float16, 2, 3, 4), "bfloat16": counting(dtype.BFloat16, 2, 3, 4),
		"int4": orttest.Tensor(dtype.Int4, []int64{3}, -8, 7, 1), "scalar": orttest.Tensor(dtype.Bool, nil, 1),
		"empty": counting(dtype.Uint64, 0, 3),
	} {
		require.NoError(t, archive.Add(key, array))
	}
	require.NoError(t, archive.Close())
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "go.npz"), content.Bytes(), 0o644))
	orttest.Python(t, "numpy", "testdata/exchange.py", "check", folder)
}

func TestConversionSpansChunks(t *testing.T) {
	var content bytes.Buffer
	want := counting(dtype.Float32, 3, chunkElements-5)
	w, err := NewWriter(&content, dtype.Float64, want.Shape)
	require.NoError(t, err)
	require.NoError(t, w.Append(want))
	a, err := openContent(t, content.Bytes())
	require.NoError(t, err)
	require.Equal(t, dtype.Float64, a.Type)
	got := tensor.New(want.Type, want.Shape)
	require.NoError(t, a.Read(got, 0))
	assert.True(t, bytes.Equal(want.Data, got.Data))
}

func TestFortranOrderBigEndianWithAnOldHeader(t *testing.T) {
	a, err := openContent(t, stored(`{"shape":(2L,3L),"fortran_order":True,"descr":">i2"}`, 0, 0, 0, 3, 0, 1, 0, 4, 0, 2, 0, 5))
	require.NoError(t, err)
	got := tensor.New(dtype.Int64, a.Shape)
	require.NoError(t, a.Read(got, 0))
	assert.Equal(t, counting(dtype.Int64, 2, 3), got)
}

func TestBadFilesAreRefused(t *testing.T) {
	for want, content := range map[string][]byte{
		"not a NumPy file":    []byte("1,2,3\n4,5,6\n"),
		"format version is 9": []byte(magic + "\x09\x00"),
		"header is damaged":   stored(`{'descr': '<f4', 'fortran_order': False, 'shape': (-1,), }`),
		"damaged; save":       []byte(magic + "\x02\x00\xff\xff\xff\xff"),
		"truncated":           stored(`{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }`, 0, 0, 0, 0),
		"too large":           stored(`{'descr': '<f4', 'fortran_order': False, 'shape': (4611686018427387904, 4), }`),
		`type "O"`:            stored(`{'descr': '|O', 'fortran_order': False, 'shape': (), }`),
		`type "structured"`:   stored(`{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (), }`),
		"damaged .npz":        []byte("PK\x03\x04"),
	} {
		_, err := openContent(t, content)
		require.ErrorContains(t, err, want)
	}
}

func TestADamagedArchiveFailsItsChecksum(t *testing.T) {
	var content bytes.Buffer
	archive, array := NewArchive(&content), counting(dtype.Int64, 1000)
	require.NoError(t, archive.Add("x", array))
	require.NoError(t, archive.Close())
	content.Bytes()[4000]++
	a, err := openContent(t, content.Bytes())
	require.NoError(t, err)
	require.ErrorContains(t, a.Read(array, 0), "checksum")
}

func FuzzHeader(f *testing.F) {
	f.Add(encodeHeader(dtype.Float32, []int64{2, 3}))
	f.Fuzz(func(t *testing.T, content []byte) {
		if h, err := readHeader(bytes.NewReader(content)); err == nil {
			again, err := readHeader(bytes.NewReader(encodeHeader(Stored(h.Type), h.Shape)))
			require.NoError(t, err)
			require.Equal(t, h.Shape, again.Shape)
		}
	})
}
