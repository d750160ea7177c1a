package training

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRulesNameOnlyKnownOperators(t *testing.T) {
	assert.Empty(t, rules.Unknown())
	assert.Empty(t, viewKinds.Unknown())
	assert.Empty(t, differentiableOperands.Unknown())
	assert.Empty(t, gates.Unknown())
}
