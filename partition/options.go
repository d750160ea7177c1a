package partition

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Options say what plan is wanted. Something must say where to cut: a cap, Segments, a named cut, work for the host,
// or a Target.
type Options struct {
	// MaxMemory caps the MemoryBytes of each segment. 0 means no cap. With a Target, it spares host segments.
	MaxMemory int64 `json:"max_memory_bytes,omitempty"`
	// Measure is what the cap counts.
	Measure cost.Measure `json:"measure,omitempty"`
	// Estimate, if set, gives MemoryBytes in place of the measure. It must not fall when a term of its argument rises.
	Estimate func(cost.Usage) int64 `json:"-"`
	// Segments asks for exactly this many segments. 0 means as few as fit.
	Segments int `json:"segments,omitempty"`
	// SegmentCaps has one cap for each segment, in order. Trailing ones may go unused.
	SegmentCaps []int64 `json:"segment_caps,omitempty"`

	// MaxDeviceMemory is a second cap, on weights and peak with floats counted at DeviceBits. It spares host segments.
	MaxDeviceMemory int64 `json:"max_device_memory_bytes,omitempty"`
	// DeviceBits is 0 to count floats as they are stored.
	DeviceBits int `json:"device_bits,omitempty"`

	// Balance is what Segments evens out.
	Balance Balance `json:"balance,omitempty"`
	// DeviceTOPS is each chip's speed, in 10^12 operations a second, for BalanceCompute. One value serves all chips.
	DeviceTOPS []float64 `json:"device_tops,omitempty"`
	// LinkSpeed is the bytes a second to and from a chip, for BalanceCompute. 0 means that traffic takes no time.
	LinkSpeed int64 `json:"link_speed,omitempty"`

	// Cuts is the finest level at which a cut may fall.
	Cuts Level `json:"cuts,omitempty"`
	// CutAt names tensors, nodes, modules or blocks. A cut follows each.
	CutAt []string `json:"cut_at,omitempty"`
	// CutThrough takes the same names, but makes one cut. The part before it holds just what these need.
	CutThrough []string `json:"cut_through,omitempty"`
	// EndNodes is like CutThrough, with all after the cut on the host. Outputs follow the order given.
	EndNodes []string `json:"end_node_names,omitempty"`
	// StartNodes makes one cut before these nodes, with all before it on the host. Inputs follow the order given.
	StartNodes []string `json:"start_node_names,omitempty"`
	// CutsFrom asks for the cuts and host segments of another plan, and no others. Plan.Outlines gives it.
	CutsFrom []Outline `json:"cuts_from,omitempty"`
	// KeepTogether holds regular expressions. No cut falls among the nodes whose name or module path matches one.
	KeepTogether []string `json:"keep_together,omitempty"`

	// HostOps names operators whose nodes go to the host, in segments of their own.
	HostOps []string `json:"host_ops,omitempty"`
	// HostNodes holds regular expressions. Nodes whose name or module path matches one go to the host.
	HostNodes []string `json:"host_nodes,omitempty"`
	// HostTail sends a detector's decoding to the host.
	HostTail bool `json:"host_tail,omitempty"`
	// DeviceOps, unless empty, names the operators that the chip has, in any letter case. The rest go to the host.
	DeviceOps []string `json:"device_ops,omitempty"`

	// Tile allows segments that run several times on equal slices, if no plan without them meets the cap.
	Tile bool `json:"tile,omitempty"`
	// TileGrid is like Tile, and also allows overlapping windows, several axes and lengths that do not divide.
	TileGrid bool `json:"tile_grid,omitempty"`

	// Adapt rewrites the model first, with the Target's passes or else the general ones. What the Target is known to
	// refuse after that goes to the host, and a weight that alone exceeds a cap is divided.
	Adapt bool `json:"adapt,omitempty"`
	// Passes are run on the model before it is cut. With Adapt, they run beside the others.
	Passes []onnxio.Pass `json:"-"`
	// SetInputs makes constants of inputs. A value is written as on the command line, such as "false" or "16000".
	SetInputs map[string]string `json:"set_inputs,omitempty"`

	// Target adds a vendor's commands and warnings. Package targets sets it, with the vendor's defaults.
	Target Target `json:"-"`
	// Keep lists segments that must stay as they are, from an earlier plan of the same model with the same named cuts
	// and host nodes. The caps apply to the others, and Write leaves the files of these alone. Unless Keep is nil, the
	// segments of CutsFrom may be divided further, and the cuts go by memory whatever the Balance.
	Keep []Segment `json:"-"`
}

// Balance says what Options.Segments evens out.
type Balance string

// The balances. The zero value means BalanceMemory.
const (
	// BalanceMemory gives the smallest largest segment.
	BalanceMemory Balance = "memory"
	// BalanceCompute gives the quickest slowest segment.
	BalanceCompute Balance = "compute"
)

// Target is a vendor's tool, as far as a plan needs to know it.
type Target interface {
	// Equip sets the plan's Target and each segment's Commands and Results, and returns the files that go with them.
	// It uses only what plan.json holds.
	Equip(plan *Plan) []File
	// Warnings lists what the tool is known or likely to refuse.
	Warnings(model *onnxio.Model, plan *Plan) []string
}

// Level says where cuts may fall. Each level includes the ones before it.
type Level string

// The levels. The zero value means Auto.
const (
	// Auto cuts at Block. A stretch that alone exceeds the cap opens the next level inside it, up to Safe.
	// With Segments, it is the coarsest level whose plan is within 1.2 times the best that Safe gives.
	Auto Level = "auto"
	// Block cuts fall between repeated blocks, and where they meet the stem and the head.
	Block Level = "block"
	// Sublayer cuts fall where one main activation carries everything on.
	Sublayer Level = "sublayer"
	// Safe cuts fall anywhere outside a fused unit, such as attention or a spelled-out LayerNorm.
	Safe Level = "safe"
	// Any cuts fall between any two nodes.
	Any Level = "any"
)

// levels gives the finest cuts that each Level can come to.
var levels = map[Level]structure.Level{
	"": structure.SafeLevel, Auto: structure.SafeLevel,
	Block: structure.BlockLevel, Sublayer: structure.SublayerLevel, Safe: structure.SafeLevel, Any: structure.AnyLevel,
}
