package model

// Handle is the underlying type of onnxio.Model. Converting to it lets our packages, and no others, reach inside.
type Handle struct{ model *Model }

// NewHandle hides m.
func NewHandle(m *Model) *Handle { return &Handle{m} }

// Of returns what h hides.
func Of(h *Handle) *Model { return h.model }

// PartHandle is the underlying type of onnxio.Part.
type PartHandle struct {
	model *Model
	part  *Part
}

// NewPartHandle hides a part of m.
func NewPartHandle(m *Model, p *Part) *PartHandle { return &PartHandle{m, p} }

// PartOf returns what h hides.
func PartOf(h *PartHandle) (*Model, *Part) { return h.model, h.part }
