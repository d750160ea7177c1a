package model

// NameError reports a name that the model lacks.
type NameError struct {
	Name    string
	Nearest []string
	Message string
}

func (e *NameError) Error() string { return e.Message }
