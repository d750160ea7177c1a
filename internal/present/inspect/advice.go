package inspect

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// Advice is a split that is known to plan.
type Advice struct {
	Measure   cost.Measure
	MaxMemory int64
	Segments  int
	Command   []string
	// NeedsData means that the model's data file is absent or short, so that only planning would work.
	NeedsData bool
}

// Without a cap from the user, the advice aims at a block for each segment, within these counts.
const (
	fewSegments  = 4
	manySegments = 48
)

// judgedMeasure is the measure that the user chose, or else the one that shows what dominates.
func (f *Findings) judgedMeasure() cost.Measure {
	switch {
	case f.Measure != "":
		return f.Measure
	case f.MaxMemory == 0 && f.activationsDominate():
		return cost.Total
	}
	return cost.Peak
}

// Judged is the model under the measure that the verdict and the advice go by.
func (f *Findings) Judged() Measured {
	measure := f.judgedMeasure()
	return f.Measures[slices.IndexFunc(f.Measures, func(m Measured) bool { return m.Measure == measure })]
}

func (f *Findings) advise(ctx context.Context) *Advice {
	judged := f.Judged()
	if judged.SmallestCap == cost.Unknown || f.Fit != "" || f.Training != "" || f.MaxMemory > 0 && judged.Whole <= f.MaxMemory {
		return nil
	}
	limit := f.MaxMemory
	if limit < judged.SmallestCap {
		limit = f.suggestCap(judged)
	}
	plan, err := partition.Split(ctx, f.Model, partition.Options{Measure: judged.Measure, MaxMemory: limit})
	if err != nil || len(plan.Segments) < 2 {
		return nil
	}
	advice := &Advice{Measure: judged.Measure, MaxMemory: limit, Segments: len(plan.Segments), NeedsData: f.core.File.CheckData() != nil}
	advice.Command = slices.Concat([]string{"onnxcut", "split", text.PathArgument(f.Model.Path())}, text.SizeFlags(f.Dims, f.core.GivenShapes),
		[]string{"--measure", string(judged.Measure), "--max-memory", exactSize(limit), "-o", freeFolder(f.Model.Path())})
	return advice
}

func (f *Findings) suggestCap(judged Measured) int64 {
	if f.MaxMemory > 0 { // it is out of reach, so come as near as cutting can
		if rounded := roundUp(judged.SmallestCap); rounded < judged.Whole {
			return rounded
		}
		return judged.SmallestCap
	}
	aim := judged.Whole / fewSegments
	if len(f.Blocks) >= fewSegments {
		aim = judged.Whole / manySegments
	}
	for _, b := range f.Blocks {
		aim = max(aim, judged.Measure.Bytes(b.Usage))
	}
	// Where every segment repeats most of the model, a cap just above the smallest would take a segment for each step.
	leastUseful := judged.SmallestCap + (judged.Whole-judged.SmallestCap)/(2*manySegments)
	return roundUp(max(aim, leastUseful))
}

// roundUp gives a whole number of the largest unit that leaves two digits or more.
func roundUp(bytes int64) int64 {
	unit := int64(1)
	for bytes/unit >= 10*cost.KiB {
		unit *= cost.KiB
	}
	step := unit
	if bytes/unit >= cost.KiB {
		step *= cost.KiB / 2
	}
	return max(bytes, (bytes+step-1)/step*step)
}

// exactSize words a size so that it is read back as the same number.
func exactSize(bytes int64) string {
	halves, unit := 2*uint64(bytes), ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if halves%1024 != 0 || halves < 2048 {
			break
		}
		halves, unit = halves/1024, larger
	}
	if halves%2 == 1 {
		unit = ".5" + unit
	}
	return strconv.FormatUint(halves/2, 10) + unit
}

// freeFolder names a folder, after the model, that is not yet in the working directory.
func freeFolder(modelPath string) string {
	stem := text.PathArgument(strings.TrimSuffix(filepath.Base(modelPath), filepath.Ext(modelPath)))
	for name, n := stem+"_split", 2; ; name, n = fmt.Sprint(stem, "_split", n), n+1 {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}
