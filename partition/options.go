package partition

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Options say what plan is wanted. At least one of the caps, Segments, CutAt, HostOps and Target must be set.
type Options struct {
	// MaxMemory caps the MemoryBytes of each segment. 0 means no cap.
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

	// Cuts is the finest level at which a cut may fall.
	Cuts Level `json:"cuts,omitempty"`
	// CutAt names tensors; a cut follows the node that makes each.
	CutAt []string `json:"cut_at,omitempty"`
	// KeepTogether holds regular expressions; no cut falls among the nodes whose names match one of them.
	KeepTogether []string `json:"keep_together,omitempty"`
	// HostOps names operators whose nodes go into segments of their own.
	HostOps []string `json:"host_ops,omitempty"`
	// Tile allows segments that run several times on slices, if no plan without them meets the cap.
	Tile bool `json:"tile,omitempty"`

	// Target adds a vendor's commands and warnings. Package targets sets it, with the vendor's defaults.
	Target Target `json:"-"`
	// Keep lists segments of an earlier plan of the same model, made with the same HostOps, that must stay as they are.
	// The caps apply to the others, and Write leaves the files of these alone.
	Keep []Segment `json:"-"`
}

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
	// With Segments, it is the coarsest level, up to Safe, that can give so many.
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

var levels = map[Level]structure.Level{
	Block: structure.BlockLevel, Sublayer: structure.SublayerLevel, Safe: structure.SafeLevel, Any: structure.AnyLevel,
}

// ErrOptions is matched by the errors for options that make no sense for any model.
var ErrOptions = errors.New("invalid options")

type optionsError string

func (e optionsError) Error() string        { return string(e) }
func (e optionsError) Is(target error) bool { return target == ErrOptions }

func invalid(format string, args ...any) error { return optionsError(fmt.Sprintf(format, args...)) }

// Check fails, with an error that matches ErrOptions, if Split would refuse the options whatever the model.
func (o Options) Check() error {
	if o.MaxMemory == 0 && o.MaxDeviceMemory == 0 && o.Segments == 0 && o.Target == nil &&
		len(o.SegmentCaps)+len(o.CutAt)+len(o.HostOps) == 0 {
		return invalid("nothing says where to cut; give --max-memory, --segments, --cut-at or --target")
	}
	return o.checkValues()
}

func (o Options) checkValues() error {
	if _, known := levels[o.Cuts]; !known && !o.isAuto() {
		return invalid("there is no cut level %s; use auto, block, sublayer, safe or any", text.Quote(string(o.Cuts)))
	}
	if measure, _ := cost.ParseMeasure(string(o.Measure)); o.Measure != measure {
		return invalid("there is no measure %s; use weights, peak or total", text.Quote(string(o.Measure)))
	}
	for _, pattern := range o.KeepTogether {
		if _, err := regexp.Compile(pattern); err != nil {
			return invalid("--keep-together takes a regular expression: %s", text.Safe(err.Error()))
		}
	}
	switch {
	case o.MaxMemory < 0 || o.MaxDeviceMemory < 0 || slices.ContainsFunc(o.SegmentCaps, func(c int64) bool { return c <= 0 }):
		return invalid("a cap must be a positive size")
	case o.Segments < 0:
		return invalid("the number of segments must be at least 1")
	case o.DeviceBits < 0 || o.DeviceBits > 64:
		return invalid("--device-bits must be between 1 and 64")
	case len(o.SegmentCaps) > 0 && o.Segments > len(o.SegmentCaps):
		return invalid("%d segments need as many caps, but --segment-caps has %d", o.Segments, len(o.SegmentCaps))
	}
	return nil
}

func (o Options) isAuto() bool { return o.Cuts == "" || o.Cuts == Auto }
