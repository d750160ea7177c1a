package npy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/text"
)

// File is an open .npy file, or an .npz file of named arrays.
type File struct {
	// Keys name the arrays of an .npz file. An .npy file has one array, whose key is empty.
	Keys []string

	source  *os.File
	size    int64
	members []*zip.File // by key; nil in an .npy file
}

// Open tells the two formats apart by content.
func Open(path string) (*File, error) {
	// Opening a pipe would wait for a writer, so look first.
	stat, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w; check the path", text.Safe(path), fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !stat.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; give an .npy or .npz file", text.Safe(path))
	}
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{source: source, size: stat.Size()}
	if err := f.list(); err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", text.Safe(path), err)
	}
	return f, nil
}

func (f *File) list() error {
	var start [2]byte
	if n, _ := f.source.ReadAt(start[:], 0); string(start[:n]) != "PK" { // reading the array reports a short file
		f.Keys = []string{""}
		return nil
	}
	archive, err := zip.NewReader(f.source, f.size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // tensor names look like paths, but nothing is unpacked
		return fmt.Errorf("it is a damaged .npz file (%w); save it again", err)
	}
	for _, member := range archive.File {
		if key, isArray := strings.CutSuffix(member.Name, ".npy"); isArray {
			f.Keys = append(f.Keys, key)
			f.members = append(f.members, member)
		}
	}
	if len(f.Keys) == 0 {
		return errors.New("it is an archive with no NumPy array in it; save the arrays with numpy.savez")
	}
	return nil
}

// Close releases the file. Its arrays cannot be read afterwards.
func (f *File) Close() { _ = f.source.Close() } // it was only read

// Array reads the header of the array with one of f's Keys.
func (f *File) Array(key string) (*Array, error) {
	a := &Array{Name: text.Safe(f.source.Name()), source: f.source}
	size := f.size
	if f.members != nil {
		member := f.members[slices.Index(f.Keys, key)]
		a.Name += "[" + text.Quote(key) + "]"
		a.source = &memberReader{member: member}
		size = int64(min(member.UncompressedSize64, math.MaxInt64))
	}
	var err error
	a.Header, err = readHeader(io.NewSectionReader(a.source, 0, size))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.Name, err)
	}
	if need, _ := a.Type.Bytes(a.Shape); size-a.length < need {
		return nil, fmt.Errorf("%s is truncated: it holds %d bytes of data, and shape %s needs %d; save it again",
			a.Name, size-a.length, text.Shape(a.Shape), need)
	}
	return a, nil
}

// memberReader reads a member of an archive, which can only be done in order: going back starts it afresh.
type memberReader struct {
	member   *zip.File
	stream   io.Reader
	position int64
}

func (m *memberReader) ReadAt(p []byte, offset int64) (n int, err error) {
	if m.stream == nil || offset < m.position {
		m.stream, err = m.member.Open()
		if err != nil {
			return 0, err
		}
		m.position = 0
	}
	_, err = io.CopyN(io.Discard, m.stream, offset-m.position)
	if err == nil {
		n, err = io.ReadFull(m.stream, p)
	}
	m.position = offset + int64(n)
	if err == nil && uint64(m.position) == m.member.UncompressedSize64 {
		_, err = io.Copy(io.Discard, m.stream) // the checksum is tested at the end
	}
	if err != nil {
		m.stream = nil
	}
	return n, err
}
