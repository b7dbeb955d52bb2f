package panel

import "strconv"

// when returns value if the condition holds, and otherwise its type's zero value.
func when[T any](condition bool, value T) (result T) {
	if condition {
		return value
	}
	return result
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func itoa(n int) string     { return strconv.Itoa(n) }
func ftoa(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// onTheWay stands in for an answer that the worker has yet to give.
const onTheWay = "The analysis is on the way."
