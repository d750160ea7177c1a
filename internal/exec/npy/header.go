// Package npy reads and writes NumPy's .npy and .npz files, a part at a time.
package npy

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/text"
)

const (
	magic           = "\x93NUMPY"
	headerAlignment = 64
	maxHeader       = 1 << 16
	maxRank         = 64
)

// codes are NumPy's, without the byte order.
var codes = map[dtype.Type]string{
	dtype.Bool: "b1", dtype.Float16: "f2", dtype.Float32: "f4", dtype.Float64: "f8",
	dtype.Int8: "i1", dtype.Int16: "i2", dtype.Int32: "i4", dtype.Int64: "i8",
	dtype.Uint8: "u1", dtype.Uint16: "u2", dtype.Uint32: "u4", dtype.Uint64: "u8",
}

// The header is a Python dictionary, whose keys may come in any order. Python 2 wrote an L after long integers.
var (
	descrField   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	fortranField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(((?:\s*\d+L?\s*,)*(?:\s*\d+L?)?)\s*\)`)
	digits       = regexp.MustCompile(`\d+`)
)

var (
	errNotNumPy = errors.New("it is not a NumPy file; save the array with numpy.save")
	errHeader   = errors.New("its header is damaged; save the array again")
)

// Header describes a stored array.
type Header struct {
	Type  dtype.Type
	Shape []int64

	fortran, bigEndian bool
	length             int64 // of the header itself
}

func readHeader(r io.Reader) (Header, error) {
	var start [len(magic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil || string(start[:len(magic)]) != magic {
		return Header{}, errNotNumPy
	}
	width := 4
	switch major := start[len(magic)]; major {
	case 1:
		width = 2
	case 2, 3:
	default:
		return Header{}, fmt.Errorf("its format version is %d, and only 1 to 3 are known; save the array with numpy.save", major)
	}
	var field [4]byte
	_, err := io.ReadFull(r, field[:width])
	length := binary.LittleEndian.Uint32(field[:])
	if err != nil || length > maxHeader {
		return Header{}, errHeader
	}
	dictionary := make([]byte, length)
	if _, err := io.ReadFull(r, dictionary); err != nil {
		return Header{}, errHeader
	}
	h, err := parseHeader(string(dictionary))
	h.length = int64(len(start) + width + len(dictionary))
	return h, err
}

func parseHeader(dictionary string) (Header, error) {
	descr, fortran := descrField.FindStringSubmatch(dictionary), fortranField.FindStringSubmatch(dictionary)
	shape := shapeField.FindStringSubmatch(dictionary)
	if descr == nil || fortran == nil || shape == nil {
		return Header{}, errHeader
	}
	h := Header{Type: parseType(descr[2]), Shape: []int64{}, bigEndian: descr[1] == ">"}
	if h.Type == dtype.Undefined {
		return h, fmt.Errorf("its elements are not real numbers or bool (NumPy type %s); convert them with astype",
			text.Quote(cmp.Or(descr[2], "structured")))
	}
	for _, word := range digits.FindAllString(shape[1], -1) {
		d, err := strconv.ParseInt(word, 10, 64)
		if err != nil || len(h.Shape) == maxRank {
			return h, errHeader
		}
		h.Shape = append(h.Shape, d)
	}
	h.fortran = fortran[1] == "True" && len(h.Shape) > 1
	_, err := tensor.Size(h.Type, h.Shape)
	return h, err
}

func parseType(code string) dtype.Type {
	if code == "V2" { // how numpy.save stores the bfloat16 of ml_dtypes
		return dtype.BFloat16
	}
	for t, known := range codes {
		if code == known {
			return t
		}
	}
	return dtype.Undefined
}

// encodeHeader writes format 1, which has room for any array of at most maxRank axes.
func encodeHeader(t dtype.Type, shape []int64) []byte {
	order := "<"
	if t.Bits() == 8 {
		order = "|"
	}
	dims := strings.ReplaceAll(strings.Trim(text.Shape(shape), "[]"), ",", ", ")
	if len(shape) == 1 {
		dims += ","
	}
	dictionary := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, codes[t], dims)
	header := []byte(magic + "\x01\x00")
	padding := -(len(header) + 2 + len(dictionary) + 1) & (headerAlignment - 1)
	dictionary += strings.Repeat(" ", padding) + "\n"
	return append(binary.LittleEndian.AppendUint16(header, uint16(len(dictionary))), dictionary...)
}
