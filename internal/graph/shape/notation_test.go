package shape

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// The tests write models in a short notation. Words are separated by spaces, and statements by semicolons:
//
//	opset 11                      19 if not given
//	x = f32[batch,3]              an input; ? is a dimension without a name, and f32[*] has no shape
//	w = i64[2,2]{1,2,3,4}         a weight; i32{1,2} is a vector, {1,2} an int64 vector and 7 an int64 scalar
//	y,z = Split x {1,2} axis=1    a node; an operand is a name, a new input or weight, or _ if omitted
//	declare y f32[batch,1]        value_info
//	function F k=1 ( a -> ... )   a function with the defaults of its attributes, called as local.F
//
// An attribute is 1, 1.5, [1,2], [1.5], text, ['a','b'], a type, a weight, a reference @name, or a body
// ( inputs -> statements ; return outputs ). The results of the last node are the outputs of the model.

var (
	shortTypes = map[string]dtype.Type{
		"f16": dtype.Float16, "bf16": dtype.BFloat16, "f32": dtype.Float32, "f64": dtype.Float64, "f8": dtype.Float8E4M3FN,
		"i4": dtype.Int4, "i8": dtype.Int8, "i16": dtype.Int16, "i32": dtype.Int32, "i64": dtype.Int64,
		"u8": dtype.Uint8, "u32": dtype.Uint32, "u64": dtype.Uint64, "bool": dtype.Bool, "str": dtype.String,
		"untyped": dtype.Undefined,
	}
	shortDomains = map[string]string{
		"ms": "com.microsoft", "nchwc": "com.microsoft.nchwc", "ml": "ai.onnx.ml", "local": "local", "vendor": "vendor",
		"preview": "ai.onnx.preview", "training": "ai.onnx.preview.training",
		"brevitas": "onnx.brevitas", "finn": "finn.custom_op.general", "qonnx": "qonnx.custom_op.general",
	}
)

type notation struct {
	words   []string
	main    *onnxtest.Builder
	results int // of a node that does not name them
}

func parseModel(program string, results int) *onnxpb.Model {
	n := &notation{strings.Fields(strings.ReplaceAll(program, ";", " ; ")), onnxtest.New(19), results}
	n.main.Model.IrVersion = new(int64(10))
	for _, short := range []string{"ms", "nchwc", "local", "vendor"} {
		n.main.Import(shortDomains[short], 1)
	}
	n.main.Import(shortDomains["ml"], 3)
	n.statements(n.main)
	if nodes := n.main.Graph.GetNode(); len(nodes) > 0 {
		n.main.Output(slices.DeleteFunc(slices.Clone(nodes[len(nodes)-1].GetOutput()), func(s string) bool { return s == "" })...)
	}
	return n.main.Model
}

func (n *notation) peek(ahead int) string {
	if ahead >= len(n.words) {
		return ")"
	}
	return n.words[ahead]
}

func (n *notation) next() string {
	word := n.peek(0)
	n.words = n.words[min(1, len(n.words)):]
	return word
}

func (n *notation) more() bool { return n.peek(0) != ";" && n.peek(0) != ")" }

func (n *notation) statements(b *onnxtest.Builder) {
	for n.peek(0) != ")" {
		var names []string
		if n.peek(1) == "=" {
			names = strings.Split(strings.ReplaceAll(n.next(), "_", ""), ",")
			n.next()
		}
		switch word := n.next(); {
		case word == ";":
		case word == "opset":
			b.Model.OpsetImport[0].Version = new(integer(n.next()))
		case word == "declare":
			b.Graph.ValueInfo = append(b.Graph.ValueInfo, declaration(n.next(), n.next()))
		case word == "function":
			n.function()
		case word == "return":
			for n.more() {
				b.Output(n.next())
			}
		case isLiteral(word):
			n.literal(b, names[0], word)
		default:
			n.node(b, word, names)
		}
	}
	n.next()
}

func (n *notation) node(b *onnxtest.Builder, op string, names []string) {
	node := b.Node(op)
	if short, name, found := strings.Cut(op, "."); found {
		node.Domain, node.OpType = new(shortDomains[short]), &name
	}
	if node.Output = names; names == nil {
		for i := range n.results {
			node.Output = append(node.Output, fmt.Sprint("out", i))
		}
	}
	for n.more() {
		word := n.next()
		switch name, value, isAttribute := strings.Cut(word, "="); {
		case isAttribute:
			node.Attribute = append(node.Attribute, n.attribute(b, name, value))
		case isLiteral(word):
			node.Input = append(node.Input, n.literal(b, fmt.Sprint("operand", len(n.words)), word))
		default:
			node.Input = append(node.Input, strings.TrimPrefix(word, "_"))
		}
	}
}

func (n *notation) body(b *onnxtest.Builder) *onnxpb.Graph {
	body := b.Body()
	for word := n.next(); word != "->"; word = n.next() {
		input := &onnxpb.ValueInfo{Name: &word}
		if name, declared, found := strings.Cut(word, ":"); found {
			input = declaration(name, declared)
		}
		body.Graph.Input = append(body.Graph.Input, input)
	}
	n.statements(body)
	return body.Graph
}

func (n *notation) function() {
	f := &onnxpb.Function{Name: new(n.next()), Domain: new("local"), OpsetImport: n.main.Model.GetOpsetImport()}
	for word := n.next(); word != "("; word = n.next() {
		if name, value, found := strings.Cut(word, "="); found {
			f.AttributeProto = append(f.AttributeProto, n.attribute(n.main, name, value))
		} else {
			f.Attribute = append(f.Attribute, name)
		}
	}
	g := n.body(n.main)
	f.Node, f.ValueInfo = g.GetNode(), g.GetValueInfo()
	for _, v := range g.GetInput() {
		f.Input = append(f.Input, v.GetName())
	}
	for _, v := range g.GetOutput() {
		f.Output = append(f.Output, v.GetName())
	}
	n.main.Model.Functions = append(n.main.Model.Functions, f)
}

func (n *notation) attribute(b *onnxtest.Builder, name, value string) *onnxpb.Attribute {
	t, isType := shortTypes[value]
	_, notNumber := strconv.ParseFloat(value, 64)
	switch isFloat := strings.Contains(value, "."); {
	case value == "(":
		return onnxtest.Attr(name, n.body(b))
	case value[0] == '@':
		return &onnxpb.Attribute{Name: &name, RefAttrName: new(value[1:]), Type: new(onnxpb.AttributeInt)}
	case strings.HasPrefix(value, "['"):
		return &onnxpb.Attribute{Name: &name, Type: new(onnxpb.AttributeStrings), Strings: listOf(value, func(s string) []byte { return []byte(s) })}
	case value[0] == '[' && isFloat:
		return onnxtest.Attr(name, listOf(value, func(s string) float32 { return float32(number(s)) }))
	case value[0] == '[':
		return onnxtest.Attr(name, listOf(value, integer))
	case isType:
		return onnxtest.Attr(name, t)
	case notNumber == nil && isFloat:
		return onnxtest.Attr(name, number(value))
	case notNumber == nil:
		return onnxtest.Attr(name, integer(value))
	case strings.Contains(value, "{"):
		return onnxtest.Attr(name, weight(value))
	}
	return onnxtest.Attr(name, value)
}

func isLiteral(word string) bool {
	return strings.ContainsAny(word, "[{") || strings.Trim(word, "-0123456789") == ""
}

func (n *notation) literal(b *onnxtest.Builder, name, word string) string {
	if strings.HasSuffix(word, "]") {
		n.main.Graph.Input = append(n.main.Graph.Input, declaration(name, word))
		return name
	}
	t := weight(word)
	t.Name = &name
	return b.Initializer(t)
}

// declaration reads f32[2,3], and also seq:f32[2,3] and opt:f32[2,3].
func declaration(name, word string) *onnxpb.ValueInfo {
	if kind, item, found := strings.Cut(word, ":"); found {
		container := &onnxpb.ContainerType{ElemType: declaration(name, item).GetType()}
		if kind == "seq" {
			return &onnxpb.ValueInfo{Name: &name, Type: &onnxpb.Type{SequenceType: container}}
		}
		return &onnxpb.ValueInfo{Name: &name, Type: &onnxpb.Type{OptionalType: container}}
	}
	short, dims, _ := strings.Cut(word, "[")
	declared := onnxtest.Declare(name, shortTypes[short], listOf(dims, func(s string) any {
		if size, err := strconv.ParseInt(s, 10, 64); err == nil {
			return size
		} else if s == "?" {
			return nil
		}
		return s
	})...)
	if dims == "*]" {
		declared.Type.TensorType.Shape = nil
	}
	return declared
}

// weight repeats the listed elements until they fill the shape.
func weight(word string) *onnxpb.Tensor {
	head, list, found := strings.Cut(word, "{")
	if !found {
		return onnxtest.IntTensor(nil, integer(word))
	}
	elements := listOf(list, func(s string) string { return s })
	t, lengths := dtype.Int64, []int64{int64(len(elements))}
	if short, given, shaped := strings.Cut(head, "["); shaped {
		t, lengths = shortTypes[short], listOf(given, integer)
	} else if head != "" {
		t = shortTypes[head]
	}
	var raw []byte
	for i := range int(dims.Count(lengths)) {
		raw = append(raw, binary.LittleEndian.AppendUint64(nil, encode(t, elements[i%len(elements)]))[:t.Bits()/8]...)
	}
	return &onnxpb.Tensor{DataType: new(int32(t)), Dims: lengths, RawData: raw}
}

// encode takes the elements of 16-bit floats as their bits.
func encode(t dtype.Type, element string) uint64 {
	switch t {
	case dtype.Float32:
		return uint64(math.Float32bits(float32(number(element))))
	case dtype.Float64:
		return math.Float64bits(number(element))
	}
	return uint64(integer(element))
}

func listOf[T any](list string, parse func(string) T) (parsed []T) {
	for _, s := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune("[]{},'", r) }) {
		parsed = append(parsed, parse(s))
	}
	return parsed
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func number(s string) float64 { return must(strconv.ParseFloat(s, 64)) }

func integer(s string) int64 {
	if limit, named := map[string]int64{"max": math.MaxInt64, "min": math.MinInt64}[s]; named {
		return limit
	}
	return must(strconv.ParseInt(s, 0, 64))
}
