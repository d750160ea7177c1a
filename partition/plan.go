package partition

// Plan is a model cut into segments. As JSON it is the plan.json of a folder.
type Plan struct {
	Format int `json:"format"`
	// Model is the path of the original; in a folder, it is relative to the folder.
	Model string `json:"model"`
	// Dims and Shapes are those that the model was opened with.
	Dims   map[string]int64   `json:"dims,omitempty"`
	Shapes map[string][]int64 `json:"shapes,omitempty"`

	Target    string    `json:"target,omitempty"`
	Measure   string    `json:"measure"`
	MaxMemory int64     `json:"max_memory_bytes,omitempty"`
	Inputs    []Tensor  `json:"inputs"`
	Outputs   []Tensor  `json:"outputs"`
	Segments  []Segment `json:"segments"` // in running order
	Warnings  []string  `json:"warnings"`
}

// Segment is one sub-model. The shapes and sizes of a tiled segment are those of one run.
type Segment struct {
	Name     string `json:"name"`
	File     string `json:"file"`
	DataFile string `json:"data_file,omitempty"` // holds the weights of a segment over 2 GB
	// Host marks a segment that no vendor tool gets.
	Host bool `json:"host,omitempty"`
	// Runs is the number of slices that a tiled segment runs on, and 0 for any other.
	Runs int `json:"runs,omitempty"`

	Inputs  []Tensor `json:"inputs"`
	Outputs []Tensor `json:"outputs"`
	// StartNodes read the inputs. EndNodes make the outputs, in their order.
	StartNodes []string `json:"start_node_names"`
	EndNodes   []string `json:"end_node_names"`

	WeightBytes          int64 `json:"weight_bytes"`
	PeakActivationBytes  int64 `json:"peak_activation_bytes"`
	TotalActivationBytes int64 `json:"total_activation_bytes"`
	// MemoryBytes is the figure that the cap applies to.
	MemoryBytes int64 `json:"memory_bytes"`

	// Calibration is the path, in the folder, of the segment's calibration set, if it has one.
	Calibration string     `json:"calibration,omitempty"`
	Commands    [][]string `json:"commands"`
}

// Tensor is an input or output of the model or of a segment.
type Tensor struct {
	Name  string  `json:"name"`
	DType string  `json:"dtype"`
	Shape []int64 `json:"shape"`
	// Axis is set in a tiled segment: an input is divided along it into Runs slices, and an output is joined along it.
	Axis *int `json:"axis,omitempty"`
	// Bounded marks a model output whose Shape is only a bound, since its size depends on data.
	Bounded bool `json:"bounded,omitempty"`
}
