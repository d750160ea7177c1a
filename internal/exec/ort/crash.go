package ort

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/onnxcut/onnxcut/internal/text"
)

// CrashError says that the worker died.
type CrashError struct {
	Cause string
	// Killed means that something outside ended it, as the system does when memory runs out.
	Killed bool
}

func (e *CrashError) Error() string { return e.Cause }

var (
	// signalLine finds the signal in what Go prints when C code faults.
	signalLine = regexp.MustCompile(`SIG[A-Z]+: [a-z -]+|Exception 0x[0-9a-f]+`)
	// arithmeticFault ends with Windows' codes for an integer's division by zero and overflow.
	arithmeticFault = regexp.MustCompile(`SIGFPE|floating point exception|0xc000009[45]`)
	// reasonLine finds what C++ or libc prints before it aborts.
	reasonLine = regexp.MustCompile(`(?m)^.*(what\(\):|Assertion|out of memory).*$`)
)

// describeCrash words, in one line, the end of a worker from its exit status and its standard error.
func describeCrash(status, printed string) error {
	if status == "signal: killed" {
		return &CrashError{Cause: "it was killed, presumably for lack of memory", Killed: true}
	}
	cause := strings.TrimPrefix(status, "signal: ")
	if signal := signalLine.FindString(printed); signal != "" {
		cause = strings.TrimSpace(signal)
	}
	if arithmeticFault.MatchString(cause) {
		cause = "SIGFPE, as from an integer division by zero"
	}
	if reason := reasonLine.FindString(printed); reason != "" {
		cause += ", " + text.Shorten(strings.TrimSpace(reason), 300)
	}
	return &CrashError{Cause: fmt.Sprintf("it crashed (%s)", cause)}
}

// firstBytes keeps the start of what is written to it. The cause of a crash comes before its long stack trace.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	const most = 8 << 10
	*b = append(*b, p[:min(len(p), most-len(*b))]...)
	return len(p), nil
}
