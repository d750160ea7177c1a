// Package tile proves along which axes a run of steps can be computed slice by slice.
package tile

// Tiler analyses one timeline.
type Tiler struct{}
