package model

// Handle is the underlying type of onnxio.Model. Its field lets our packages, and no others, reach inside.
type Handle struct{ model *Model }

// NewHandle hides m.
func NewHandle(m *Model) *Handle { return &Handle{m} }

// Of returns what an *onnxio.Model hides.
func Of[H ~struct{ model *Model }](h *H) *Model { return Handle(*h).model }

// PartHandle is the underlying type of onnxio.Part.
type PartHandle struct {
	model *Model
	part  *Part
}

// NewPartHandle hides a part of m.
func NewPartHandle(m *Model, p *Part) *PartHandle { return &PartHandle{m, p} }

// PartOf returns what an *onnxio.Part hides.
func PartOf[H ~struct {
	model *Model
	part  *Part
}](h *H) (*Model, *Part) {
	return PartHandle(*h).model, PartHandle(*h).part
}
