package lists

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestResultsKeepTheOrderAndLeaveTheItems(t *testing.T) {
	items := []int{3, 2, 3, 1, 2}
	assert.Equal(t, []string{"3", "2", "3", "1", "2"}, Map(items, strconv.Itoa))
	assert.Equal(t, []int{3, 3, 1}, Filter(items, func(n int) bool { return n%2 == 1 }))
	assert.Equal(t, 27, Sum(items, func(n int) int { return n * n }))
	assert.Equal(t, map[int]bool{1: true, 2: true, 3: true}, Set(items))
	assert.Equal(t, []int{3, 2, 1}, Distinct(items))
	assert.Equal(t, []int{3, 2, 3, 1, 2}, items)
}

// JSON tells an empty list from nil.
func TestEmptyResultsAreNotNil(t *testing.T) {
	assert.Equal(t, []string{}, Map(nil, strconv.Itoa))
	assert.Equal(t, []int{}, Distinct([]int{}))
}

func TestRangeLeavesOutItsEnd(t *testing.T) {
	assert.Equal(t, []int64{2, 3, 4}, Range[int64](2, 5))
	assert.Empty(t, Range(5, 2))
}
