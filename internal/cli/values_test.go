package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSizesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]int64{
		"16GiB": 16 << 30, "16 gb": 16e9, "1.5G": 1.5e9, " 512mib ": 512 << 20, "1.5 GB": 1.5e9, "8.04GiB": 8632884264,
		"4096": 4096, "9007199254740993": 9007199254740993, "64Ki": 64 << 10,
	} {
		got, err := parseSize(typed)
		assert.NoError(t, err, typed)
		assert.Equal(t, want, got, typed)
	}
	for _, typed := range []string{"1,5GB", "1,000", "", "0", "-1GB", "GiB", "1.2.3G", "16 gigs", "99EiB", "NaN"} {
		_, err := parseSize(typed)
		assert.Error(t, err, typed)
	}

	caps, err := parseSizes("8GiB, 4GiB,4096")
	assert.NoError(t, err)
	assert.Equal(t, []int64{8 << 30, 4 << 30, 4096}, caps)
	_, err = parseSizes("8GB,1,5GB")
	assert.ErrorContains(t, err, "ambiguous")
}

func TestShapesAsPeopleTypeThem(t *testing.T) {
	for _, typed := range []string{"1x3x224x224", "1,3,224,224", "[1, 3, 224, 224]", "(1, 3, 224, 224,)", "1 3 224 224", "1X3×224 x 224"} {
		got, err := parseShape(typed)
		assert.NoError(t, err, typed)
		assert.Equal(t, []int64{1, 3, 224, 224}, got, typed)
	}
	scalar, err := parseShape("[]")
	assert.NoError(t, err)
	assert.Equal(t, []int64{}, scalar)
	for _, typed := range []string{"", "1xx3", "1x-1", "[1,3", "batchx3", "1.5"} {
		_, err := parseShape(typed)
		assert.Error(t, err, typed)
	}
}
