// Package op is the table of operators: one record for each, keyed by domain and name.
//
// A record says what kind of operator it is. Rules that belong to one algorithm (shapes, tiling, training) stay with
// that algorithm, in a [Rules] table.
//
// # Adding an operator
//
//  1. Give it a record in standard.go or vendors.go. Its traits, listed in traits.go, are all that the meter, fused
//     units, training, host placement and the targets' warnings need. A product also names the operand that holds its
//     weights, and a formula from work.go. FusedConv shows all three steps.
//  2. Give it a shape rule in one of package shape's ops_*.go files, and an example in an examples_*_test.go. A test
//     fails for a rule without an example, and another runs the example in ONNX Runtime.
//  3. If it can be tiled and is not elementwise, give it a rule in package tile. Without one it is left whole.
package op

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// The domains that the table covers.
const (
	Standard  = ""
	ML        = "ai.onnx.ml"
	Preview   = "ai.onnx.preview"
	Training  = "ai.onnx.preview.training"
	Microsoft = "com.microsoft"
	NCHWc     = "com.microsoft.nchwc"
)

// BrevitasDomains are those under which Brevitas, FINN and QONNX have exported the same quantisers.
var BrevitasDomains = []string{"onnx.brevitas", "finn.custom_op.general", "qonnx.custom_op.general"}

// Name identifies an operator.
type Name struct{ Domain, Op string }

func (n Name) String() string {
	if n.Domain == Standard {
		return n.Op
	}
	return n.Domain + "." + n.Op
}

// Operator is what we know of an operator. The zero value stands for one that we do not know.
type Operator struct {
	Known  bool
	Traits Trait
	// Weight is the position of the operand that usually holds a layer's weights: the second factor of a product, or
	// the filters of a convolution. It is 0 for an operator that is no such layer.
	Weight int
	// Work is set for every operator that Multiplies.
	Work Work
}

// Is reports whether the operator has any of the traits.
func (o *Operator) Is(traits Trait) bool { return o.Traits&traits != 0 }

var (
	table        = buildTable()
	standardOnly = Rules[*Operator]{}.Add(Standard, standard)
	unknown      Operator
)

func buildTable() Rules[*Operator] {
	records := Rules[*Operator]{}
	records.Add(Standard, standard, runtimeInStandard)
	records.Add(ML, traditionalML)
	records.Add(Preview, preview)
	records.Add(Training, optimizers)
	records.Add(Microsoft, microsoft)
	records.Add(NCHWc, nchwc)
	for _, domain := range BrevitasDomains {
		records.Add(domain, brevitas)
	}
	for _, record := range records {
		record.Known = true
	}
	return records
}

// Lookup returns the record of an operator, never nil. It must not be changed.
func Lookup(name Name) *Operator {
	if record, ok := table[name]; ok {
		return record
	}
	return &unknown
}

// IsStandard reports whether ONNX itself defines the operator, in its default domain.
func IsStandard(name Name) bool { return standardOnly[name] != nil }

// All lists the known operators, by domain and then by name.
func All() []Name { return table.names() }

// Rules holds one algorithm's rule for each operator that it handles.
type Rules[T any] map[Name]T

// Add enters rules for a domain, and returns r. A group's key names one or more operators, separated by spaces.
func (r Rules[T]) Add(domain string, groups ...map[string]T) Rules[T] {
	for _, group := range groups {
		for names, rule := range group {
			for name := range strings.FieldsSeq(names) {
				r[Name{domain, name}] = rule
			}
		}
	}
	return r
}

// Unknown lists the operators of r that the table lacks. A test of each algorithm wants it empty.
func (r Rules[T]) Unknown() []Name {
	return slices.DeleteFunc(r.names(), func(name Name) bool { return Lookup(name).Known })
}

func (r Rules[T]) names() []Name {
	return slices.SortedFunc(maps.Keys(r), func(a, b Name) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Op, b.Op))
	})
}
