package convert

import "github.com/onnxcut/onnxcut/internal/text"

// ToolError says that the tool failed on a segment, for another reason than a limit.
type ToolError struct {
	Segment string
	// Nodes is the shortest run of the segment's nodes on which the tool was seen to fail. Only Options.Bisect sets it,
	// and not if the fault seems to lie elsewhere.
	Nodes []string

	exit    string // how the tool ended, such as "exit status 1"
	message *text.Message
}

func (e *ToolError) Error() string { return e.message.Error() }

// Unwrap returns the message, which the command words with its flags.
func (e *ToolError) Unwrap() error { return e.message }

// add puts a line below the message.
func (e *ToolError) add(line *text.Message) { e.message = text.Messagef("%w\n%w", e.message, line) }
