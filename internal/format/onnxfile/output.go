package onnxfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/onnxcut/onnxcut/internal/text"
)

const (
	bufferSize = 64 << 10
	// copyStep bounds how long a copy runs between two looks at progress and cancellation.
	copyStep = 32 << 20
)

// output is a buffered writer that hands large ranges to the kernel.
type output struct {
	*bufio.Writer
	file     *os.File                // nil if the destination is not a file
	advance  func(bytes int64) error // told of copied bytes; its error stops the copy
	dataFile *os.File                // the last one read: a model may have a file for each weight
}

func newOutput(w io.Writer, advance func(int64) error) *output {
	// Hiding ReadFrom keeps small ranges in our buffer.
	out := &output{Writer: bufio.NewWriterSize(struct{ io.Writer }{w}, bufferSize), advance: advance}
	out.file, _ = w.(*os.File)
	if advance == nil {
		out.advance = func(int64) error { return nil }
	}
	return out
}

func (o *output) open(path string) (source *os.File, err error) {
	if o.dataFile == nil || o.dataFile.Name() != path {
		o.release()
		o.dataFile, err = os.Open(path)
	}
	return o.dataFile, err
}

func (o *output) release() {
	if o.dataFile != nil {
		_ = o.dataFile.Close() // it was only read
		o.dataFile = nil
	}
}

func (o *output) copyRange(source *os.File, offset, length int64) error {
	for end := offset + length; offset < end; {
		step := min(end-offset, copyStep)
		var done int64
		if o.file != nil && step >= bufferSize {
			if err := o.Flush(); err != nil {
				return err
			}
			done = copyInKernel(o.file, source, offset, step)
		}
		_, err := io.CopyN(o.Writer, io.NewSectionReader(source, offset+done, step-done), step-done)
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s became shorter while it was being read; wait until it is complete and try again",
				text.Safe(source.Name()))
		} else if err != nil {
			return err
		}
		offset += step
		if err := o.advance(step); err != nil {
			return err
		}
	}
	return nil
}
