package model

// NameError reports a name that the model lacks.
type NameError struct {
	Name    string
	Nearest []string
	message string
}

// NewNameError makes a NameError, whose message is not part of the public API.
func NewNameError(name string, nearest []string, message string) *NameError {
	return &NameError{name, nearest, message}
}

func (e *NameError) Error() string { return e.message }
