package rewrite

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRuleTablesNameOnlyKnownOperators(t *testing.T) {
	assert.Empty(t, amplifiers.Unknown())
	for version := int64(OldestOpset + 1); version <= newestOpset; version++ {
		assert.NotEmpty(t, history[version], version)
		assert.Empty(t, history[version].Unknown(), version)
	}
}
