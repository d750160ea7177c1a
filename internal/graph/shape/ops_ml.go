package shape

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// mlOps are the ai.onnx.ml domain, which scikit-learn and the boosting libraries export to.
var mlOps = family{
	"Binarizer Imputer":           {infer: same},
	"Normalizer Scaler":           {infer: typed(dtype.Float32, same)},
	"CategoryMapper LabelEncoder": {infer: encodeLabels},
	"OneHotEncoder":               {infer: typed(dtype.Float32, oneHotEncoder)},
	"ArrayFeatureExtractor":       {infer: extractFeatures},
	"FeatureVectorizer":           {infer: regressor(func(c *call) int64 { return c.add(c.attrInts("inputdimensions")...) })},

	"LinearRegressor":       {infer: regressor(func(c *call) int64 { return c.attrInt("targets", 1) })},
	"SVMRegressor":          {infer: regressor(func(*call) int64 { return 1 })},
	"TreeEnsembleRegressor": {infer: regressor(targets)},
	"TreeEnsemble":          {infer: typedAs(0, regressor(targets))},

	"LinearClassifier TreeEnsembleClassifier": {infer: classifier(labels)},
	"SVMClassifier": {infer: classifier(svmScores)},

	"CastMap DictVectorizer ZipMap": {infer: func(c *call) {
		c.forgetTypes()
		c.unknown(Unsized, "it involves maps, which have no fixed size")
	}},
}

// entries counts what is in the first of these list attributes that has any.
func (c *call) entries(names ...string) (n int64) {
	for _, name := range names {
		n = cmp.Or(n, int64(len(c.attr(name).GetInts())+len(c.attr(name).GetStrings())+len(c.attr(name).GetFloats())))
	}
	return n
}

// samples is the number of rows of the first operand, in which a vector is one sample.
func samples(c *call) int64 {
	if x := c.dims(0); len(x) > 1 {
		return x[0]
	}
	return 1
}

func regressor(columns func(*call) int64) rule {
	return func(c *call) { c.setTyped(0, dtype.Float32, samples(c), columns(c)) }
}

func targets(c *call) int64 { return c.positive("n_targets") }

func classifier(scores func(*call) int64) rule {
	return func(c *call) {
		c.setTyped(0, dtype.Int64, samples(c))
		if c.entries("classlabels_strings") > 0 {
			c.setType(0, dtype.String)
		}
		c.setTyped(1, dtype.Float32, samples(c), scores(c))
	}
}

func labels(c *call) int64 {
	return c.entries("classlabels_strings", "classlabels_ints", "classlabels_int64s")
}

// svmScores is one score for each pair of classes, unless there are probabilities or only two classes.
func svmScores(c *call) int64 {
	n := labels(c)
	if n > 2 && c.entries("vectors_per_class") > 0 && c.entries("prob_a") == 0 {
		return n * (n - 1) / 2
	}
	return n
}

func encodeLabels(c *call) {
	t := dtype.String
	switch {
	case c.attr("values_tensor") != nil:
		t = dtype.Type(c.attr("values_tensor").GetT().GetDataType())
	case c.attr("values_floats") != nil:
		t = dtype.Float32
	case c.attr("values_int64s") != nil, c.attr("values_strings") == nil && c.typeOf(0) == dtype.String:
		t = dtype.Int64
	}
	c.setTyped(0, t, c.dims(0)...)
}

func oneHotEncoder(c *call) {
	c.set(0, slices.Concat(c.dims(0), []int64{c.entries("cats_int64s", "cats_strings")})...)
}

func extractFeatures(c *call) {
	x := c.atLeast(0, 1)
	if len(x) == 1 {
		x = []int64{1, x[0]}
	}
	c.set(0, withLast(x, c.mul(c.dims(1)...))...)
}
