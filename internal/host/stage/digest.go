package stage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"

	"github.com/onnxcut/onnxcut/internal/text"
)

// Digest sums up the bytes of the named files of dir, in order. Empty names are skipped, so a segment's digest is
// Digest(ctx, dir, segment.File, segment.DataFile).
func Digest(ctx context.Context, dir string, names ...string) (string, error) {
	sum := sha256.New()
	for _, name := range names {
		if name == "" {
			continue
		}
		if err := addFile(ctx, sum, Locate(dir, name)); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func addFile(ctx context.Context, sum hash.Hash, path string) error {
	stat, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !stat.Mode().IsRegular() { // opening a pipe would wait for a writer
		return fmt.Errorf("%s is not a regular file; remove it, and write the folder again", text.Safe(path))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, _ = fmt.Fprintln(sum, stat.Size()) // a hash takes anything
	buffer := make([]byte, min(stat.Size()+1, 256<<10))
	for ctx.Err() == nil {
		n, err := file.Read(buffer)
		_, _ = sum.Write(buffer[:n])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
