package partition

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// ErrOptions is matched by the errors for options that make no sense for any model.
var ErrOptions = errors.New("invalid options")

func invalid(format string, args ...any) error {
	return text.Messagef(format, args...).Matching(ErrOptions)
}

// Check fails, with an error that matches ErrOptions, if Split would refuse the options whatever the model.
func (o Options) Check() error {
	if err := o.checkValues(); err != nil {
		return err
	}
	hasCap := o.MaxMemory > 0 || o.MaxDeviceMemory > 0 || len(o.SegmentCaps) > 0
	namesCuts := len(o.CutAt)+len(o.CutThrough)+len(o.StartNodes)+len(o.EndNodes)+len(o.CutsFrom) > 0
	namesHostWork := o.HostTail || len(o.HostOps)+len(o.HostNodes)+len(o.DeviceOps) > 0
	if !hasCap && o.Segments == 0 && o.Target == nil && !namesCuts && !namesHostWork {
		return invalid("nothing says where to cut; give %s, %s, %s or %s", option.MaxMemory, option.Segments, option.CutAt, option.Target)
	}
	return nil
}

func (o Options) checkValues() error {
	return cmp.Or(o.checkSizes(), o.checkCuts(), o.checkBalance(),
		checkPatterns(option.KeepTogether, o.KeepTogether), checkPatterns(option.HostNodes, o.HostNodes))
}

func (o Options) checkSizes() error {
	measure, _ := cost.ParseMeasure(string(o.Measure))
	switch {
	case o.Measure != measure:
		return invalid("there is no measure %s; use weights, peak or total", text.Quote(string(o.Measure)))
	case o.MaxMemory < 0 || o.MaxDeviceMemory < 0 || slices.ContainsFunc(o.SegmentCaps, func(c int64) bool { return c <= 0 }):
		return invalid("a cap must be a positive size")
	case o.Segments < 0:
		return invalid("the number of segments must be at least 1")
	case o.DeviceBits < 0 || o.DeviceBits > 64:
		return invalid("%s must be between 1 and 64", option.DeviceBits)
	case len(o.SegmentCaps) > 0 && o.Segments > len(o.SegmentCaps):
		return invalid("%d segments need as many caps, but %s has %d", o.Segments, option.SegmentCaps, len(o.SegmentCaps))
	}
	return nil
}

func (o Options) checkCuts() error {
	_, known := levels[o.Cuts]
	switch {
	case !known:
		return invalid("there is no cut level %s; use auto, block, sublayer, safe or any", text.Quote(string(o.Cuts)))
	case len(o.CutsFrom) == 0:
		return nil
	case len(o.CutThrough)+len(o.StartNodes)+len(o.EndNodes) > 0:
		return invalid("%s brings its own cuts; leave out %s, %s and %s", option.CutsFrom, option.CutThrough, option.StartNodes, option.EndNodes)
	case o.Segments > 0 && o.Segments < len(o.CutsFrom):
		return invalid("%s has %d segments; leave out %s", option.CutsFrom, len(o.CutsFrom), option.Segments)
	}
	return nil
}

func (o Options) checkBalance() error {
	isNoSpeed := func(tops float64) bool { return tops <= 0 || math.IsNaN(tops) || math.IsInf(tops, 0) }
	switch {
	case o.Balance != "" && o.Balance != BalanceMemory && o.Balance != BalanceCompute:
		return invalid("there is no balance %s; use memory or compute", text.Quote(string(o.Balance)))
	case o.LinkSpeed < 0 || slices.ContainsFunc(o.DeviceTOPS, isNoSpeed):
		return invalid("%s and %s must be positive", option.DeviceTOPS, option.LinkSpeed)
	case slices.ContainsFunc(o.DeviceTOPS, func(tops float64) bool { return tops < 1e-100 || tops > 1e100 }): // times would overflow
		return invalid("%s is out of range; give each chip's speed in 10^12 operations a second, such as 26", option.DeviceTOPS)
	case o.Balance != BalanceCompute && (len(o.DeviceTOPS) > 0 || o.LinkSpeed > 0):
		return invalid("%s and %s count only with %s compute; add that", option.DeviceTOPS, option.LinkSpeed, option.Balance)
	case o.LinkSpeed > 0 && len(o.DeviceTOPS) == 0:
		return invalid("%s needs %s, to weigh traffic against compute; add that", option.LinkSpeed, option.DeviceTOPS)
	}
	return nil
}

func checkPatterns(from option.Option, patterns []string) error {
	for _, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return invalid("%s takes a regular expression: %s", from, text.Safe(err.Error()))
		}
	}
	return nil
}
