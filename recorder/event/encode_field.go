package event

import "math"

// intField writes key, the value and a comma, or nothing for zero.
func intField(dst []byte, key string, v int) []byte {
	if v == 0 {
		return dst
	}
	return append(appendNumber(append(dst, key...), int64(v)), ',')
}

// stringField writes key, the value and a comma, or nothing for "".
func stringField(dst []byte, key, v string) []byte {
	if v == "" {
		return dst
	}
	return append(appendString(append(dst, key...), v), ',')
}

// blocksField writes key, the list and a comma, or nothing if it is empty. So does idsField.
func blocksField(dst []byte, key string, blocks Blocks) []byte {
	if len(blocks) == 0 {
		return dst
	}
	return append(blocks.appendJSON(append(dst, key...)), ',')
}

func idsField(dst []byte, key string, ids IDs) []byte {
	if len(ids) == 0 {
		return dst
	}
	return append(ids.appendJSON(append(dst, key...)), ',')
}

// listField writes key, the items and a comma, or nothing if there are none.
func listField[T any](dst []byte, key string, items []T, write func(*T, []byte) []byte) []byte {
	if len(items) == 0 {
		return dst
	}
	dst = append(append(dst, key...), '[')
	for i := range items {
		dst = append(write(&items[i], dst), ',')
	}
	return append(closeWith(dst, ']'), ',')
}

// secondsField writes key, the time and a comma. encoding/json gives an exponent to a tiny or huge one, and refuses NaN.
func secondsField(dst []byte, key string, t float64) ([]byte, error) {
	if size := math.Abs(t); size >= 1e-6 && size <= MaxTimeSeconds {
		return append(appendSeconds(append(dst, key...), t), ','), nil
	}
	return valueField(dst, key, t)
}

// valueField writes key, what encoding/json makes of v, and a comma.
func valueField(dst []byte, key string, v any) ([]byte, error) {
	dst, err := appendValue(append(dst, key...), v)
	return append(dst, ','), err
}

// boolField writes key, true and a comma, or nothing for false.
func boolField(dst []byte, key string, v bool) []byte {
	if !v {
		return dst
	}
	return append(append(dst, key...), "true,"...)
}

// closeWith ends a list whose elements were each followed by a comma.
func closeWith(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}
