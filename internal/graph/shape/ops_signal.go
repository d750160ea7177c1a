package shape

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// signalOps work on audio and on text.
var signalOps = family{
	"BlackmanWindow HammingWindow HannWindow": {infer: func(c *call) { c.setTyped(0, signalType(c), c.int(0)) }},

	"MelWeightMatrix": {infer: func(c *call) { c.setTyped(0, signalType(c), c.int(1)/2+1, c.int(0)) }},
	"DFT":             {infer: dft},
	"STFT":            {infer: stft},

	"RegexFullMatch":   {infer: typed(dtype.Bool, same)},
	"StringConcat":     {infer: broadcastAll},
	"StringNormalizer": {infer: dataDependent(dtype.String)},
	"StringSplit":      {infer: dataDependent(dtype.String, dtype.Int64)},
	"TfIdfVectorizer":  {infer: typed(dtype.Float32, tfIdf)},
}

func signalType(c *call) dtype.Type { return c.attrType("output_datatype", dtype.Float32) }

func dft(c *call) {
	x, along := c.atLeast(0, 2), c.attrInt("axis", 1)
	if c.has(2) {
		along = c.int(2)
	} else if c.opset() >= 20 {
		along = -2
	}
	axis := c.axis(along, len(x))
	length, parts, toReal := x[axis], int64(2), c.flag("onesided") && c.flag("inverse")
	if toReal {
		length = c.mul(2, length-1)
		parts = 1
	}
	if c.has(1) {
		length = c.int(1)
	}
	if c.flag("onesided") && !toReal {
		length = length/2 + 1
	}
	c.set(0, withLast(dims.With(x, axis, length), parts)...)
}

func stft(c *call) {
	x, step := c.atLeast(0, 2), c.int(1)
	var frame int64
	if c.has(2) {
		frame = c.ranked(2, 1)[0]
	} else {
		frame = c.int(3)
	}
	bins := frame
	if c.attrInt("onesided", 1) != 0 {
		bins = frame/2 + 1
	}
	if c.require(step > 0 && frame > 0 && frame <= x[1], "the frames do not fit the signal") {
		c.set(0, x[0], (x[1]-frame)/step+1, bins, 2)
	}
}

func tfIdf(c *call) {
	if x, indexes := c.atLeast(0, 1), c.attrInts("ngram_indexes"); c.require(len(indexes) > 0, "it has no n-grams") {
		c.set(0, withLast(x, c.add(slices.Max(indexes), 1))...)
	}
}
