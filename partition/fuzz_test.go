package partition

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

// FuzzFile takes any bytes through the reader and, if they open, through the planner and the writer.
// Nothing may panic, and a segment that is written must decode.
// Run it with -fuzzminimizetime 10x, or it spends most of its time shrinking its inputs.
func FuzzFile(f *testing.F) {
	seeds := []*onnxtest.Builder{chain("MatMul", "Add", "Softmax", "MatMul"), chain("Sin"), onnxtest.Deep(15)}
	seeds[1].Output(seeds[1].Initializer(&onnxpb.Tensor{DataType: new(int32(7)), Dims: []int64{1100}, Int64Data: make([]int64, 1100)}))
	seeds[1].Output(seeds[1].Initializer(&onnxpb.Tensor{
		DataType: new(int32(1)), Dims: []int64{2}, DataLocation: new(onnxpb.LocationExternal),
		ExternalData: []*onnxpb.Entry{{Key: new("location"), Value: new("fuzz.onnx")}, {Key: new("offset"), Value: new("1")}},
	}))
	for seed := range uint64(8) {
		seeds = append(seeds, onnxtest.Random(seed, 6))
	}
	for _, b := range seeds {
		encoded, err := proto.Marshal(b.Model)
		require.NoError(f, err)
		f.Add(encoded)
	}
	path := filepath.Join(f.TempDir(), "fuzz.onnx")
	f.Fuzz(func(t *testing.T, content []byte) {
		require.NoError(t, os.WriteFile(path, content, 0o644))
		m, err := onnxio.Open(path, nil)
		if err != nil {
			return
		}
		defer m.Close()
		cost.Of(m)
		Blocks(m)
		if part, err := m.Extract(onnxio.Ends{}); err == nil {
			_, _ = part.WriteTo(io.Discard)
		}
		for _, opts := range []Options{{Segments: 2, Cuts: Any}, {MaxMemory: 600, Tile: true}} {
			if plan, err := Split(t.Context(), m, opts); err == nil {
				require.NoError(t, plan.validate())
				requireDecodable(t, plan)
			}
		}
	})
}

func requireDecodable(t *testing.T, plan *Plan) {
	for i := range plan.Segments {
		var written bytes.Buffer
		if _, err := plan.Part(i).WriteTo(&written); err == nil {
			require.NoError(t, proto.Unmarshal(written.Bytes(), new(onnxpb.Model)))
		}
	}
}
