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
	// bufferSize makes writes large and aligned, which the page cache takes fastest. Weights lie at odd offsets, where
	// Linux's copy_file_range costs nearly twice as much.
	bufferSize = 512 << 10
	// copyStep bounds how long a copy runs between two looks at progress and cancellation.
	copyStep = 32 << 20
)

// output is a buffered writer that also copies ranges of files.
type output struct {
	*bufio.Writer
	advance  func(bytes int64) error // told of copied bytes; its error stops the copy
	dataFile *os.File                // the last one read: a model may have a file for each weight
}

func newOutput(w io.Writer, size int64, advance func(int64) error) *output {
	hidden := struct{ io.Writer }{w} // without its ReadFrom, which would go round the buffer
	return &output{Writer: bufio.NewWriterSize(hidden, int(min(size, bufferSize))), advance: advance}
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
		_, err := io.CopyN(o.Writer, io.NewSectionReader(source, offset, step), step)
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
