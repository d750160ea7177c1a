package structure_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestAxesFollowFromReaders(t *testing.T) {
	n := net{onnxtest.New(17)}
	want := map[string]structure.Axes{}
	expect := func(channel, head int, x string) string {
		want[x] = structure.Axes{Channel: channel, Head: head}
		return x
	}
	transpose := func(x string, perm ...int64) string { return n.Op("Transpose", x, attr("perm", perm)) }
	const none = structure.NoAxis

	channelsLast := expect(3, none, n.Input("photo", dtype.Float32, 1, 4, 4, 3))
	image := expect(1, none, n.conv(transpose(n.Op("Relu", channelsLast), 0, 3, 1, 2), 3, 8, 1, 1))
	sound := expect(1, none, n.Op("Reshape", image, n.Ints(1, 8, 16)))
	tokens := expect(2, none, transpose(sound, 0, 2, 1))
	heads := func() string { return n.Op("Reshape", expect(2, none, n.linear(tokens, 8, 8)), n.Ints(1, 16, 2, 4)) }
	queries := expect(3, 1, transpose(expect(3, 2, heads()), 0, 2, 1, 3))
	keys := expect(2, 1, transpose(heads(), 0, 2, 3, 1))
	values := expect(3, 1, transpose(heads(), 0, 2, 1, 3))
	scores := expect(3, 1, n.Op("MatMul", queries, keys))
	mixed := n.Op("Reshape", transpose(n.Op("MatMul", n.Op("Softmax", scores), values), 0, 2, 1, 3), n.Ints(1, 16, 8))
	n.Output(expect(2, none, n.linear(mixed, 8, 5)))
	n.Output(n.Op("Sin", expect(none, none, n.Input("unshown", dtype.Float32, 2, 3))))

	m := open(t, n)
	for name, axes := range want {
		v, _ := m.Graph.Lookup(name)
		assert.Equal(t, axes, structure.AxesOf(m, v), name)
	}
}

func TestAxesOfAClip(t *testing.T) {
	m := openStored(t, "vjepa2_small")
	assert.Equal(t, 2, structure.AxesOf(m, m.Graph.Inputs[0]).Channel)
	assert.Equal(t, 2, structure.AxesOf(m, m.Graph.Outputs[0]).Channel)
}

func TestACacheOfGroupedHeadsHasAHeadAxis(t *testing.T) {
	m := openStored(t, "llm_small")
	for _, name := range []string{"past_key_values.0.key", "past_key_values.0.value"} {
		v, _ := m.Graph.Lookup(name)
		assert.Equal(t, structure.Axes{Channel: 3, Head: 1}, structure.AxesOf(m, v), name)
	}
}
