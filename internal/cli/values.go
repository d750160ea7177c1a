package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/onnxcut/onnxcut/internal/text"
)

// flagValue makes a flag of a function, so that a bad value is refused while the command line is parsed.
type flagValue struct {
	kind string
	set  func(string) error
}

func (v flagValue) String() string       { return "" }
func (v flagValue) Type() string         { return v.kind }
func (v flagValue) Set(raw string) error { return v.set(raw) }

// parsed is a flag whose value parse reads into target.
func parsed[T any](kind string, target *T, parse func(string) (T, error)) flagValue {
	return flagValue{kind, func(raw string) (err error) {
		*target, err = parse(raw)
		return err
	}}
}

// repeated is a flag that may be given several times.
func repeated[T any](kind string, target *[]T, parse func(string) (T, error)) flagValue {
	return flagValue{kind, func(raw string) error {
		value, err := parse(raw)
		if err == nil {
			*target = append(*target, value)
		}
		return err
	}}
}

// named is a repeatable NAME=VALUE flag. Names may contain "=", so the last one divides the two.
func named[T any](kind string, target *map[string]T, parse func(string) (T, error)) flagValue {
	return flagValue{kind, func(raw string) error {
		at := strings.LastIndexByte(raw, '=')
		if at <= 0 {
			return fmt.Errorf("write it as %s", kind)
		}
		name := raw[:at]
		value, err := parse(raw[at+1:])
		if err != nil {
			return err
		}
		if earlier, repeated := (*target)[name]; repeated && fmt.Sprint(earlier) != fmt.Sprint(value) {
			return fmt.Errorf("%s already has another value; give it once", text.Quote(name))
		}
		if *target == nil {
			*target = map[string]T{}
		}
		(*target)[name] = value
		return nil
	}}
}

// parseSize reads "16GiB", "1.5 GB", "512m" or plain bytes. Units without an "i" are powers of 1000.
func parseSize(raw string) (int64, error) {
	raw = strings.TrimSpace(raw)
	if strings.Contains(raw, ",") {
		return 0, errors.New("a comma in a size is ambiguous; write a decimal point and no separators, as in 1.5GB or 1500MB")
	}
	size, err := strconv.ParseUint(raw, 10, 64)
	if err != nil {
		size, err = humanize.ParseBytes(raw)
	}
	if err != nil || size == 0 || size >= math.MaxInt64 {
		return 0, errors.New("give a positive size, such as 16GiB, 1.5GB or a number of bytes")
	}
	return int64(size), nil
}

var decimalComma = regexp.MustCompile(`(^|,)\s*\d{1,3},\d+\s*[a-zA-Z]`)

func parseSizes(raw string) ([]int64, error) {
	if decimalComma.MatchString(raw) {
		return nil, errors.New("a comma between digits is ambiguous; give each cap its unit, as in 1.5GB,4GB")
	}
	var sizes []int64
	for item := range strings.SplitSeq(raw, ",") {
		size, err := parseSize(item)
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

var dimensionSeparator = regexp.MustCompile(`\s*[xX×,]\s*|\s+`)

// parseShape reads "1x3x224x224", "1,3,224,224", "[1, 3, 224, 224]" or "(4,)". "[]" is a scalar.
func parseShape(raw string) ([]int64, error) {
	raw = strings.TrimSpace(raw)
	dims := []int64{}
	if len(raw) >= 2 && (raw[0] == '[' && raw[len(raw)-1] == ']' || raw[0] == '(' && raw[len(raw)-1] == ')') {
		raw = strings.TrimSuffix(strings.TrimSpace(raw[1:len(raw)-1]), ",")
		if raw == "" {
			return dims, nil
		}
	}
	for _, word := range dimensionSeparator.Split(raw, -1) {
		d, err := parseDimension(word)
		if err != nil {
			return nil, errors.New("give a shape of whole numbers, such as 1x3x224x224")
		}
		dims = append(dims, d)
	}
	return dims, nil
}

// parseDimension allows 0, which is the length of an empty KV cache.
func parseDimension(raw string) (int64, error) {
	d, err := strconv.ParseInt(strings.TrimSpace(raw), 10, 64)
	if err != nil || d < 0 {
		return 0, errors.New("give a whole number that is not negative, and repeat the flag for each dimension")
	}
	return d, nil
}

func parseCount(raw string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(raw))
	if err != nil || n < 1 {
		return 0, errors.New("give a whole number from 1 up")
	}
	return n, nil
}

func parseText(raw string) (string, error) { return raw, nil }

// word is a flag that takes one of a few words, in any letter case. Options.Check knows which.
func word[T ~string](kind string, target *T) flagValue {
	return flagValue{kind, func(raw string) error {
		*target = T(strings.ToLower(strings.TrimSpace(raw)))
		return nil
	}}
}

// parseRate reads a size a second: "4GB" or "4GB/s".
func parseRate(raw string) (int64, error) {
	raw = strings.TrimSpace(raw)
	if strings.HasSuffix(raw, "b/s") || strings.HasSuffix(raw, "bps") || strings.Contains(raw, "bit") {
		return 0, errors.New("give bytes a second, not bits, as in 500MB or 4GB/s")
	}
	return parseSize(strings.TrimSuffix(raw, "/s"))
}

// parseSpeeds reads "26" or "26,13,0.5".
func parseSpeeds(raw string) ([]float64, error) {
	var speeds []float64
	for item := range strings.SplitSeq(strings.ToLower(raw), ",") {
		number := strings.TrimSuffix(strings.TrimSpace(item), "tops")
		speed, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || !(speed > 0) || math.IsInf(speed, 0) {
			return nil, errors.New("give a positive number for each chip, as in 26 or 26,13,0.5")
		}
		speeds = append(speeds, speed)
	}
	return speeds, nil
}
