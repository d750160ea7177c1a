// Package option lists the settings that errors and warnings name. text.Messagef takes them as arguments.
package option

// Option is one setting, as a Go program and as a command line spell it.
type Option struct {
	Field string
	Flag  string
}

func (o Option) String() string { return o.Field }

// Of onnxio.
var (
	Dims       = Option{"Options.Dims", "--dim"}
	Shapes     = Option{"Options.Shapes", "--shape"}
	EndsInputs = Option{"Ends.Inputs", "--inputs"}
	Force      = Option{"WriteOptions.Force", "--force"}
)

// Of cost.
var (
	FitMaxMemory = Option{"FitOptions.MaxMemory", "--max-memory"}
)

// Of partition.
var (
	MaxMemory       = Option{"Options.MaxMemory", "--max-memory"}
	Measure         = Option{"Options.Measure", "--measure"}
	Segments        = Option{"Options.Segments", "--segments"}
	SegmentCaps     = Option{"Options.SegmentCaps", "--segment-caps"}
	MaxDeviceMemory = Option{"Options.MaxDeviceMemory", "--max-device-memory"}
	DeviceBits      = Option{"Options.DeviceBits", "--device-bits"}
	Balance         = Option{"Options.Balance", "--balance"}
	DeviceTOPS      = Option{"Options.DeviceTOPS", "--device-tops"}
	LinkSpeed       = Option{"Options.LinkSpeed", "--link-speed"}
	Cuts            = Option{"Options.Cuts", "--cuts"}
	CutAt           = Option{"Options.CutAt", "--cut-at"}
	CutThrough      = Option{"Options.CutThrough", "--cut-through"}
	EndNodes        = Option{"Options.EndNodes", "--end-node-names"}
	StartNodes      = Option{"Options.StartNodes", "--start-node-names"}
	CutsFrom        = Option{"Options.CutsFrom", "--cuts-from"}
	KeepTogether    = Option{"Options.KeepTogether", "--keep-together"}
	HostOps         = Option{"Options.HostOps", "--host-op"}
	HostNodes       = Option{"Options.HostNodes", "--host-node"}
	HostTail        = Option{"Options.HostTail", "--host-tail"}
	DeviceOps       = Option{"Options.DeviceOps", "--device-ops"}
	Tile            = Option{"Options.Tile", "--tile"}
	TileGrid        = Option{"Options.TileGrid", "--tile-grid"}
	Adapt           = Option{"Options.Adapt", "--adapt"}
	Passes          = Option{"Options.Passes", "--pass"}
	SetInputs       = Option{"Options.SetInputs", "--set-input"}
	Target          = Option{"Options.Target", "--target"}
	JoinConverted   = Option{"JoinOptions.Converted", "--converted"}
	JoinQuantized   = Option{"JoinOptions.Quantized", "--quantized"}
)

// Of chain.
var (
	InputFiles      = Option{"Inputs.Files", "--input"}
	RunOutput       = Option{"RunOptions.Output", "--output"}
	Until           = Option{"RunOptions.Until", "--until"}
	VerifyModel     = Option{"VerifyOptions.Model", "--model"}
	ChainOnly       = Option{"VerifyOptions.ChainOnly", "--chain-only"}
	CutBits         = Option{"VerifyOptions.CutBits", "--cut-bits"}
	Converted       = Option{"VerifyOptions.Converted", "--converted"}
	MinCosine       = Option{"VerifyOptions.MinCosine", "--min-cosine"}
	VerifyMaxMemory = Option{"VerifyOptions.MaxMemory", "--max-memory"}
)

// Of convert.
var (
	ConvertModel     = Option{"Options.Model", "--model"}
	Precision        = Option{"Options.Precision", "--precision"}
	ConvertMinCosine = Option{"Options.MinCosine", "--min-cosine"}
	Bisect           = Option{"Options.Bisect", "--bisect"}
	ShareWeights     = Option{"Options.ShareWeights", "--share-weights"}
	Jobs             = Option{"Options.Jobs", "--jobs"}
	ToolMemory       = Option{"Options.ToolMemory", "--tool-memory"}
	ToolTime         = Option{"Options.ToolTime", "--tool-time"}
	Command          = Option{"Options.Command", "the command after --, as in `-- mytool {file}`"}
	TargetOrCommand  = Option{"Options.Target or Options.Command", Command.Flag}
)
