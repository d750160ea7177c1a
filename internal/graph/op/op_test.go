package op

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachOperatorHasOneRecord(t *testing.T) {
	for _, families := range [][]family{{standard, runtimeInStandard}, {traditionalML}, {microsoft}, {nchwc}, {brevitas}} {
		seen := map[string]bool{}
		for _, f := range families {
			for names := range f {
				for name := range strings.FieldsSeq(names) {
					assert.False(t, seen[name], "%s is listed twice", name)
					seen[name] = true
				}
			}
		}
	}
}

func TestTheDomainIsPartOfTheName(t *testing.T) {
	assert.True(t, Lookup(Name{Microsoft, "FusedConv"}).Is(Convolution))
	assert.True(t, Lookup(Name{Standard, "Conv"}).Is(Product|Convolution))
	assert.Equal(t, &Operator{}, Lookup(Name{"com.example", "Conv"}))
}

func TestRulesReportOperatorsThatTheTableLacks(t *testing.T) {
	rules := Rules[int]{}.Add(Standard, map[string]int{"Relu  Rleu": 1, "Add": 2})
	assert.Equal(t, 1, rules[Name{Standard, "Relu"}])
	assert.Equal(t, []Name{{Standard, "Rleu"}}, rules.Unknown())
}
