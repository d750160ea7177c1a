package text

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// Message is an error or a warning that names options. A Go caller reads them as fields, and the shell as flags.
type Message struct {
	inGo    error
	inFlags string
	kinds   []error
}

// Messagef is like fmt.Errorf. An argument that is an option.Option, or that holds a Message, is worded both ways.
func Messagef(format string, args ...any) *Message {
	flagArgs := slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case option.Option:
			flagArgs[i] = arg.Flag
		case error:
			flagArgs[i] = errors.New(InFlags(arg))
		}
	}
	return &Message{inGo: fmt.Errorf(format, args...), inFlags: fmt.Errorf(format, flagArgs...).Error()}
}

// JoinMessages puts a separator between messages, as strings.Join does.
func JoinMessages(messages []*Message, separator string) *Message {
	inGo := lists.Map(messages, (*Message).Error)
	inFlags := lists.Map(messages, (*Message).flagWords)
	return &Message{inGo: errors.New(strings.Join(inGo, separator)), inFlags: strings.Join(inFlags, separator)}
}

// Error words the message for a Go caller.
func (m *Message) Error() string { return m.inGo.Error() }

func (m *Message) flagWords() string { return m.inFlags }

// Unwrap leads to the errors that were given for %w, or to Matching.
func (m *Message) Unwrap() []error { return append([]error{m.inGo}, m.kinds...) }

// Matching makes errors.Is and errors.As match m with kind, whose own words are not shown.
func (m *Message) Matching(kind error) *Message {
	return &Message{inGo: m.inGo, inFlags: m.inFlags, kinds: []error{kind}}
}

// InFlags words an error for the shell. Only the messages that it wraps change, so a name in it stays as it is.
func InFlags(err error) string {
	var wrapped []error
	switch err := err.(type) { //nolint:errorlint // this is the walk through the wrapped errors
	case *Message:
		return err.inFlags
	case interface{ Unwrap() error }:
		wrapped = []error{err.Unwrap()}
	case interface{ Unwrap() []error }:
		wrapped = err.Unwrap()
	}
	words := err.Error()
	for _, inner := range wrapped {
		if inner != nil {
			words = strings.Replace(words, inner.Error(), InFlags(inner), 1)
		}
	}
	return words
}

type shellKey struct{}

// ForShell marks the calls that the command makes. Their warnings, which are plain strings, then name flags.
func ForShell(ctx context.Context) context.Context { return context.WithValue(ctx, shellKey{}, true) }

// Worded gives messages as the caller of ctx reads them. The result is never nil.
func Worded(ctx context.Context, messages ...*Message) []string {
	if ctx.Value(shellKey{}) == nil {
		return lists.Map(messages, (*Message).Error)
	}
	return lists.Map(messages, (*Message).flagWords)
}

// Remedies lists what would help, for the end of a message.
func Remedies(help []*Message) *Message {
	if len(help) == 0 {
		return Messagef("")
	}
	return Messagef("\nWhat would help:\n  - %s", JoinMessages(help, "\n  - "))
}
