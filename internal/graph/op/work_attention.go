package op

import "strings"

// attend counts both products of attention: each element of the queries, and each of the result, meets every key.
func attend(queryElements, resultElements, keys int64) int64 {
	return Times(Plus(queryElements, resultElements), keys)
}

// sequenceLength is that of [batch, heads, sequence, head size], or else of [batch, sequence, ...].
func sequenceLength(dims []int64) int64 {
	if len(dims) == 4 {
		return dims[2]
	}
	return size(dims, 1)
}

func attentionWork(u Use) int64 {
	const key, pastKey = 1, 4
	return attend(elements(u.In(0)), elements(u.Out(0)), Plus(sequenceLength(u.In(key)), sequenceLength(u.In(pastKey))))
}

// multiHeadWork takes the past for the whole cache if an operand says how much of it is filled.
func multiHeadWork(past, filled int) Work {
	return func(u Use) int64 {
		queries, keys := elements(u.In(0)), sequenceLength(u.In(1))
		if u.In(1) == nil { // the first operand holds queries, keys and values
			queries /= 3
			keys = size(u.In(0), 1)
		}
		if u.In(past) != nil && u.In(filled) != nil {
			keys = 0
		}
		return attend(queries, elements(u.Out(0)), Plus(keys, sequenceLength(u.In(past))))
	}
}

// projectingWork is for attention that makes its own queries, keys and values.
func projectingWork(keys func(Use) int64) Work {
	return func(u Use) int64 {
		count, weights := tokens(u.In(0)), u.In(1)
		queryWidth := (size(weights, -1) - size(u.Out(0), -1)) / 2
		return Plus(Times(count, elements(weights)), attend(Times(count, queryWidth), elements(u.Out(0)), keys(u)))
	}
}

// keysWithPast counts the keys where the cache is one tensor of [2, batch, heads, sequence, head size].
func keysWithPast(past int) func(Use) int64 {
	return func(u Use) int64 {
		if u.In(past) != nil && u.Int("past_present_share_buffer", 0) != 0 {
			return size(u.In(past), 3)
		}
		return Plus(size(u.In(0), 1), size(u.In(past), 3))
	}
}

// keysWhenPacked takes every sequence to be as long as the longest, which the tokens' offsets tell.
func keysWhenPacked(offsets int) func(Use) int64 {
	return func(u Use) int64 { return size(u.In(offsets), 1) }
}

func keysInWindow(u Use) int64 { return min(Plus(Times(2, u.Int("window", 0)), 1), size(u.In(0), 1)) }

// keysInCache is the length of the cache that the node returns.
func keysInCache(u Use) int64 { return max(sequenceLength(u.Out(1)), size(u.In(0), 1)) }

func keysInPages(u Use) int64 {
	const cache, blockTable = 3, 7
	return Times(size(u.In(cache), 1), size(u.In(blockTable), 1))
}

// equalHeadsWork is for attention whose queries are as wide as its result.
func equalHeadsWork(keys func(Use) int64) Work {
	return func(u Use) int64 { return attend(elements(u.Out(0)), elements(u.Out(0)), keys(u)) }
}

// linearAttentionWork writes each value into a state and reads the result out of it. A delta rule reads it once more.
func linearAttentionWork(u Use) int64 {
	keyWidth := size(u.In(0), -1) / max(u.Int("q_num_heads", 1), 1)
	values := elements(u.In(2))
	if strings.HasSuffix(u.Text("update_rule", "gated_delta"), "delta") {
		values = Times(values, 2)
	}
	return Times(keyWidth, Plus(values, elements(u.Out(0))))
}
