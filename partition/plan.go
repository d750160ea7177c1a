package partition

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Plan is a model cut into segments. As JSON it is the plan.json of a folder.
type Plan struct {
	Format int `json:"format"`
	// Model is the path of the original; in a folder, it is relative to the folder.
	Model string `json:"model"`
	// Dims and Shapes are those that the model was opened with.
	Dims   map[string]int64   `json:"dims,omitempty"`
	Shapes map[string][]int64 `json:"shapes,omitempty"`

	Target    string       `json:"target,omitempty"`
	Measure   cost.Measure `json:"measure"`
	MaxMemory int64        `json:"max_memory_bytes,omitempty"`
	// ChannelsLast means that the target wants its calibration sets in the layout of Hailo's tools.
	ChannelsLast bool `json:"channels_last,omitempty"`
	// MACs is the number of multiply-adds of the model, uncut.
	MACs int64 `json:"macs"`
	// Estimated means that MemoryBytes comes from Options.Estimate, such as a target's, and not from the measure alone.
	Estimated bool `json:"estimated,omitempty"`
	// Options are those that the plan was made with. Its functions and segments are not stored in a folder.
	Options Options `json:"options"`
	// Passes lists the rewrites between the original and the model that was cut, in the order in which they ran.
	Passes []AppliedPass `json:"passes,omitempty"`

	// ModelScript is the path, in the folder, of the user's model script for segments without their own.
	ModelScript string `json:"model_script,omitempty"`

	Inputs   []Tensor  `json:"inputs"`
	Outputs  []Tensor  `json:"outputs"`
	Segments []Segment `json:"segments"` // in running order
	// Pipeline is set if the plan was balanced by compute.
	Pipeline *Pipeline `json:"pipeline,omitempty"`
	// Files names what goes into the folder besides the segments and plan.json.
	Files    []string `json:"files,omitempty"`
	Warnings []string `json:"warnings"`

	source *source // nil if the plan was read from a folder
}

// AppliedPass records one pass, so that it can be run again on the original.
type AppliedPass = onnxio.AppliedPass

// source is what it takes to write a plan's segments.
type source struct {
	model *model.Model
	parts map[string]*model.Part // by segment name; a kept segment has none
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
	// Grid is set if the runs take Windows and not equal slices. It has their number along each of its dimensions.
	Grid []int `json:"grid,omitempty"`

	Inputs  []Tensor `json:"inputs"`
	Outputs []Tensor `json:"outputs"`
	// StartNodes read the inputs. EndNodes make the outputs, in their order.
	StartNodes []string `json:"start_node_names"`
	EndNodes   []string `json:"end_node_names"`

	// Nodes is the number of nodes in the segment.
	Nodes int `json:"nodes"`
	// Span is where the segment lies in the model. It is nil for one that only makes constants for tiled segments.
	Span *Span `json:"span,omitempty"`
	// Blocks gives the repeated blocks that the segment holds some of, counted from 0.
	Blocks []int `json:"blocks,omitempty"`
	// Cut is the cut that ends the segment, and nil for the last one.
	Cut *Cut `json:"cut,omitempty"`

	WeightBytes          int64 `json:"weight_bytes"`
	PeakActivationBytes  int64 `json:"peak_activation_bytes"`
	TotalActivationBytes int64 `json:"total_activation_bytes"`
	// Unsized marks a host segment that holds maps or strings, which the figures leave out.
	Unsized bool `json:"unsized,omitempty"`
	// MACs is the number of multiply-adds.
	MACs int64 `json:"macs"`
	// InputBytes and OutputBytes are the sizes of Inputs and Outputs, which a chip moves over its link.
	InputBytes  int64 `json:"input_bytes"`
	OutputBytes int64 `json:"output_bytes"`
	// MemoryBytes is the figure that the cap applies to.
	MemoryBytes int64 `json:"memory_bytes"`
	// MaxMemory is the segment's own cap, if the plan has Options.SegmentCaps.
	MaxMemory int64 `json:"max_memory_bytes,omitempty"`
	// DeviceBytes is set if the plan has a device cap.
	DeviceBytes int64 `json:"device_bytes,omitempty"`

	// ModelScript is the path, in the folder, of the model script that the vendor's optimizer gets.
	ModelScript string `json:"model_script,omitempty"`
	// Precision is what the vendor's tool builds the segment in, such as "w8a8". It is empty until one is chosen.
	Precision string `json:"precision,omitempty"`
	// Calibration is the path, in the folder, of the segment's calibration set, if it has one.
	Calibration string `json:"calibration,omitempty"`
	// CalibratedFor is a digest of the bytes that the calibration set was made for.
	CalibratedFor string     `json:"calibrated_for,omitempty"`
	Commands      [][]string `json:"commands"`
	// CommandDirs gives the working directory of each command, relative to the folder. It is nil if that is "." for all.
	CommandDirs []string `json:"command_dirs,omitempty"`
	// Results names the files and subfolders that the commands leave in the folder. They go when the segment changes.
	Results []string `json:"results,omitempty"`
}

// work is the multiply-adds of all the segment's runs.
func (s *Segment) work() float64 { return float64(s.MACs) * float64(max(s.Runs, 1)) }

// Span is some consecutive nodes in one of the model's orders.
type Span struct {
	// Order is "file", or "branches" if nodes were reordered to keep parallel branches together.
	Order     string `json:"order"`
	FirstNode string `json:"first_node"`
	LastNode  string `json:"last_node"`
}

// Cut is the border between two segments.
type Cut struct {
	// Level is the coarsest level that has this cut.
	Level Level `json:"level"`
	// Bytes is the size of all that is computed before the cut and needed after it.
	Bytes int64 `json:"bytes"`
}

// Tensor is an input or output of the model or of a segment.
type Tensor struct {
	Name  string  `json:"name"`
	DType string  `json:"dtype"`
	Shape []int64 `json:"shape"` // nil only for a sequence, which can be an input or output of the model alone
	// Axis is set in a tiled segment: an input is divided along it into Runs slices, and an output is joined along it.
	Axis *int `json:"axis,omitempty"`
	// WholeShape and Windows take the place of Axis in a segment with a Grid. Shape is then that of one window.
	WholeShape []int64  `json:"whole_shape,omitempty"`
	Windows    []Window `json:"windows,omitempty"`
	// Bounded marks a model output whose Shape is only a bound, since its size depends on data.
	Bounded bool `json:"bounded,omitempty"`
	// ChannelAxis is the axis of the channels or features, if the tensor's readers show one or, for an output, its maker.
	ChannelAxis *int `json:"channel_axis,omitempty"`
	// HeadAxis is the axis that counts the heads of an attention, if the tensor has one matrix for each.
	HeadAxis *int `json:"head_axis,omitempty"`
	// Layout has a letter for each axis, as a target that wants channels last reads it: N for the batch, C, H, W,
	// D for depth or time, and G for heads. It is empty for any other target.
	Layout string `json:"layout,omitempty"`
	// Quantization is set if the model quantises the tensor with one scale.
	Quantization *Quantization `json:"quantization,omitempty"`
}

// Window says where the runs of a segment lie on one axis of a tensor.
type Window struct {
	Axis int `json:"axis"`
	// Along is the dimension of the segment's Grid that moves the window.
	Along int `json:"along"`
	// Starts gives, for each place along that dimension, where the run's tensor begins in the whole one.
	Starts []int64 `json:"starts"`
	// Keep gives, for an output, the range [from, to) of each run's own result that is right.
	Keep [][2]int64 `json:"keep,omitempty"`
}

// Quantization relates the integers q of a tensor to real numbers, as (q - ZeroPoint) * Scale.
type Quantization struct {
	Scale     float64 `json:"scale"`
	ZeroPoint int64   `json:"zero_point"`
}

// File is a file to write beside the segments.
type File struct {
	Name       string
	Content    []byte
	Executable bool
}

// Part returns the sub-model of the segment at an index. It is nil if the plan was read from a folder, and for a
// segment in Options.Keep.
func (p *Plan) Part(index int) *onnxio.Part {
	if p.source == nil || p.source.parts[p.Segments[index].Name] == nil {
		return nil
	}
	return (*onnxio.Part)(model.NewPartHandle(p.source.model, p.source.parts[p.Segments[index].Name]))
}

// Outline is what it takes to find one segment of a plan again, in the same model at other sizes or in its sibling.
type Outline struct {
	Host    bool     `json:"host,omitempty"`
	Outputs []string `json:"outputs"`
	// EndsBlock is the number of the repeated block that the segment ends with, or nil if it ends elsewhere.
	EndsBlock *int `json:"ends_block,omitempty"`

	passes []AppliedPass // of its plan: Outputs may be parts of a layer that one of them divided
}

// Outlines describes the plan's segments for Options.CutsFrom.
func (p *Plan) Outlines() []Outline {
	var outlines []Outline
	for _, s := range p.Segments {
		if s.Span == nil {
			continue
		}
		outline := Outline{Host: s.Host, Outputs: tensorNames(s.Outputs), passes: p.Passes}
		if len(s.Blocks) > 0 && s.Cut != nil && s.Cut.Level == Block {
			outline.EndsBlock = new(s.Blocks[len(s.Blocks)-1])
		}
		outlines = append(outlines, outline)
	}
	return outlines
}

func tensorNames(tensors []Tensor) []string {
	return lists.Map(tensors, func(t Tensor) string { return t.Name })
}
