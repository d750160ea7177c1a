package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

const quantizedSuffix = "_qdq.onnx"

// JoinOptions say what Folder.Join joins. By default that is the segments themselves.
type JoinOptions struct {
	// Quantized takes SEGMENT_qdq.onnx for each segment that was built in integers. On an x86 CPU without VNNI,
	// ONNX Runtime overflows in w8a8 layers unless the session has the setting session.x64quantprecision=1.
	Quantized bool
	// Converted takes Qualcomm's compiled context for each segment that is not the host's.
	Converted bool
	onnxio.WriteOptions
}

// Joined is what Folder.Join wrote.
type Joined struct {
	File string `json:"file"`
	// Binaries names the files of the compiled contexts, which must stay beside it.
	Binaries []string `json:"binaries"`
	// Sources names the file that was taken for each segment.
	Sources []string `json:"sources"`
}

// Join writes the segments to path as one model, with the plan's inputs and outputs. It loads no weights, and
// writes as onnxio.Part.WriteFile does, but never over the original or a file of the folder. opts may be nil.
func (f *Folder) Join(ctx context.Context, path string, opts *JoinOptions) (*Joined, error) {
	opts = cmp.Or(opts, &JoinOptions{})
	sources, err := f.joinSources(ctx, opts)
	if err = cmp.Or(err, f.checkNotOwn(path)); err != nil {
		return nil, err
	}
	parts := make([]*model.Model, len(sources))
	for i, name := range sources {
		if parts[i], err = model.Read(stage.Locate(f.dir, name)); err != nil {
			return nil, err
		}
		defer parts[i].File.Close()
	}
	whole, err := rewrite.Join(ctx, parts, declare(f.plan.Inputs), tensorNames(f.plan.Outputs))
	if err == nil && opts.Quantized {
		whole, err = withoutFusions(whole)
	}
	if err != nil {
		return nil, err
	}
	joined := &Joined{File: path, Sources: sources, Binaries: []string{}}
	_ = os.MkdirAll(filepath.Dir(path), 0o777) // two stages lead there; if it fails, they say why
	staged, err := stage.Begin(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer staged.Discard()
	if err := f.stageBinaries(ctx, whole, staged, joined); err != nil {
		return nil, err
	}
	if err := (*onnxio.Part)(model.NewPartHandle(whole, whole.Whole())).WriteFile(ctx, path, &opts.WriteOptions); err != nil {
		return nil, err
	}
	return joined, staged.Commit(joined.Binaries)
}

// withoutFusions spells out what the quantiser fused for Qualcomm's compiler, since other runtimes lack those operators.
func withoutFusions(whole *model.Model) (*model.Model, error) {
	unfuse, _ := passes.Lookup("unfuse")
	plain, err := (*onnxio.Model)(model.NewHandle(whole)).Apply(unfuse)
	if err != nil {
		return nil, err
	}
	return model.Of(plain), nil
}

func declare(tensors []Tensor) (declared []*onnxpb.ValueInfo) {
	for _, t := range tensors {
		kind := onnxpb.StaticType(int32(dtype.Parse(t.DType)), t.Shape)
		if t.Shape == nil {
			kind.TensorType.Shape = nil
			kind = &onnxpb.Type{SequenceType: &onnxpb.ContainerType{ElemType: kind}}
		}
		declared = append(declared, &onnxpb.ValueInfo{Name: &t.Name, Type: kind})
	}
	return declared
}

func (f *Folder) joinSources(ctx context.Context, opts *JoinOptions) (sources []string, err error) {
	if opts.Converted && opts.Quantized {
		return nil, invalid("give %s or %s, not both", option.JoinConverted, option.JoinQuantized)
	}
	if opts.Converted && !strings.HasPrefix(f.plan.Target, "qnn-htp") {
		return nil, invalid("%s needs a folder for a qnn-htp target, since only its results are ONNX models", option.JoinConverted)
	}
	hasResults := false
	for _, s := range f.plan.Segments {
		source, quantized := s.File, s.Name+quantizedSuffix
		switch {
		case s.Runs > 1:
			return nil, text.Messagef("segment %s is tiled, and a host must run it %d times; split the model without %s or %s",
				s.Name, s.Runs, option.Tile, option.TileGrid)
		case s.Host:
		case opts.Converted:
			source = s.Name + "_ctx.onnx"
		case opts.Quantized && (dtype.InIntegers(s.Precision) || s.Precision == "" && len(existing(f.dir, []string{quantized})) > 0):
			source = quantized
		}
		if source != s.File {
			hasResults = true
			if err := f.checkResult(ctx, &s, source); err != nil {
				return nil, err
			}
		}
		sources = append(sources, source)
	}
	if opts.Quantized && !hasResults {
		return nil, errors.New("no segment has a quantised graph; run `onnxcut convert --precision` on a folder for a qnn-htp target")
	}
	return sources, nil
}

// checkResult fails if a result is missing, or if convert's record does not vouch for it.
func (f *Folder) checkResult(ctx context.Context, s *Segment, name string) error {
	if len(existing(f.dir, []string{name})) == 0 {
		return fmt.Errorf("%s: %w; run `onnxcut convert` first", text.Safe(stage.Locate(f.dir, name)), fs.ErrNotExist)
	}
	var set string
	var commands [][]string
	if slices.Contains(s.Results, name) { // the target made it, and not the user's own command
		commands = s.Commands
	}
	if dtype.InIntegers(s.Precision) {
		set = s.Calibration
	}
	if err := stage.CheckRecord(ctx, f.dir, s.Name, s.ownFiles(), set, commands); err != nil {
		return fmt.Errorf("segment %s: %w", s.Name, err)
	}
	return nil
}

// checkNotOwn fails if path is the original or its data, or a file that the folder has or is yet to get.
func (f *Folder) checkNotOwn(path string) error {
	if original, err := model.Read(stage.Locate(f.dir, f.plan.Model)); err == nil {
		defer original.File.Close()
		if original.File.Uses(path) || original.File.Uses(path+".data") { // a large model's weights go there
			return fmt.Errorf("%s is the original, or would replace its data; choose another name for the output", text.Safe(path))
		}
	}
	own := append([]string{stage.Index, f.plan.Model}, f.plan.Files...)
	for _, s := range f.plan.Segments {
		own = slices.Concat(own, s.ownFiles(), s.derivedFiles(), []string{s.Name + quantizedSuffix})
	}
	inFolder := stage.IsAmong(filepath.Dir(path), []string{f.dir})
	for _, name := range own {
		if inFolder && name == filepath.Base(path) || stage.IsAmong(path, []string{stage.Locate(f.dir, name)}) {
			return fmt.Errorf("%s is the original, or belongs to the folder; choose another name for the output", text.Safe(path))
		}
	}
	return nil
}

// stageBinaries copies those of the contexts, since a runtime looks only beside the model. They are named by their
// content, so that no later convert or join changes one, and models that share weights share the files too.
func (f *Folder) stageBinaries(ctx context.Context, whole *model.Model, staged *stage.Stage, joined *Joined) error {
	spill := new(int64) // every context asks for the largest buffer, which they share
	for _, n := range whole.Graph.Nodes {
		if size := n.Attribute("max_size"); n.Op == "EPContext" && size != nil {
			*spill, size.I = max(*spill, size.GetI()), spill
		}
		binary := n.Attribute("ep_cache_context")
		if len(binary.GetS()) == 0 || n.Int("embed_mode", 1) == 1 {
			continue
		}
		source, err := os.OpenInRoot(f.dir, string(binary.GetS()))
		if err != nil {
			return fmt.Errorf("%w; run `onnxcut convert` again", err)
		}
		defer source.Close()
		digest, err := stage.Digest(ctx, f.dir, string(binary.GetS()))
		if err != nil {
			return err
		}
		name := "context_" + digest[:12] + ".bin"
		binary.S, joined.Binaries = []byte(name), append(joined.Binaries, name)
		if err := staged.Create(name, func(file *os.File) error { _, err := file.ReadFrom(source); return err }); err != nil {
			return err
		}
	}
	return nil
}
