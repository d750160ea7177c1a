package partition

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/text"
)

// ErrOptions is matched by the errors for options that make no sense for any model.
var ErrOptions = errors.New("invalid options")

type optionsError string

func (e optionsError) Error() string        { return string(e) }
func (e optionsError) Is(target error) bool { return target == ErrOptions }

func invalid(format string, args ...any) error { return optionsError(fmt.Sprintf(format, args...)) }

// Check fails, with an error that matches ErrOptions, if Split would refuse the options whatever the model.
func (o Options) Check() error {
	if err := o.checkValues(); err != nil {
		return err
	}
	hasCap := o.MaxMemory > 0 || o.MaxDeviceMemory > 0 || len(o.SegmentCaps) > 0
	if !hasCap && o.Segments == 0 && o.Target == nil && !o.namesCuts() && !o.namesHostWork() {
		return invalid("nothing says where to cut; give Options.MaxMemory, Options.Segments, Options.CutAt or Options.Target")
	}
	return nil
}

func (o Options) namesCuts() bool {
	return len(o.CutAt)+len(o.CutThrough)+len(o.StartNodes)+len(o.EndNodes)+len(o.CutsFrom) > 0
}

func (o Options) namesHostWork() bool {
	return o.HostTail || len(o.HostOps)+len(o.HostNodes)+len(o.DeviceOps) > 0
}

func (o Options) isAuto() bool { return o.Cuts == "" || o.Cuts == Auto }

func (o Options) checkValues() error {
	return cmp.Or(o.checkSizes(), o.checkCuts(), o.checkBalance(),
		checkPatterns("Options.KeepTogether", o.KeepTogether), checkPatterns("Options.HostNodes", o.HostNodes))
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
		return invalid("Options.DeviceBits must be between 1 and 64")
	case len(o.SegmentCaps) > 0 && o.Segments > len(o.SegmentCaps):
		return invalid("%d segments need as many caps, but Options.SegmentCaps has %d", o.Segments, len(o.SegmentCaps))
	}
	return nil
}

func (o Options) checkCuts() error {
	_, known := levels[o.Cuts]
	switch {
	case !known && !o.isAuto():
		return invalid("there is no cut level %s; use auto, block, sublayer, safe or any", text.Quote(string(o.Cuts)))
	case len(o.CutsFrom) == 0:
		return nil
	case len(o.CutThrough)+len(o.StartNodes)+len(o.EndNodes) > 0:
		return invalid("Options.CutsFrom brings its own cuts; leave out Options.CutThrough, Options.StartNodes and Options.EndNodes")
	case o.Segments > 0 && o.Segments < len(o.CutsFrom):
		return invalid("Options.CutsFrom has %d segments; leave out Options.Segments", len(o.CutsFrom))
	}
	return nil
}

func (o Options) checkBalance() error {
	isNoSpeed := func(tops float64) bool { return tops <= 0 || math.IsNaN(tops) || math.IsInf(tops, 0) }
	switch {
	case o.Balance != "" && o.Balance != BalanceMemory && o.Balance != BalanceCompute:
		return invalid("there is no balance %s; use memory or compute", text.Quote(string(o.Balance)))
	case o.LinkSpeed < 0 || slices.ContainsFunc(o.DeviceTOPS, isNoSpeed):
		return invalid("Options.DeviceTOPS and Options.LinkSpeed must be positive")
	case o.Balance != BalanceCompute && (len(o.DeviceTOPS) > 0 || o.LinkSpeed > 0):
		return invalid("Options.DeviceTOPS and Options.LinkSpeed count only with Options.Balance compute; add that")
	case o.LinkSpeed > 0 && len(o.DeviceTOPS) == 0:
		return invalid("Options.LinkSpeed needs Options.DeviceTOPS, to weigh traffic against compute; add that")
	}
	return nil
}

func checkPatterns(option string, patterns []string) error {
	for _, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return invalid("%s takes a regular expression: %s", option, text.Safe(err.Error()))
		}
	}
	return nil
}
