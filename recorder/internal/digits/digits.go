// Package digits writes numbers for people, so that one figure reads the same everywhere. NaN and the infinities are
// written as "unknown".
package digits

import (
	"math"
	"strconv"
	"strings"
)

// Group puts commas between the thousands of an integer.
func Group(integer string) string {
	for i := len(integer) - 3; i > 0 && integer[i-1] != '-'; i -= 3 {
		integer = integer[:i] + "," + integer[i:]
	}
	return integer
}

const unknown = "unknown"

func known(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// Count writes an integer with commas.
func Count[T ~int | ~int32 | ~int64](n T) string { return Group(strconv.FormatInt(int64(n), 10)) }

// Plural writes a count and its noun, which takes an s.
func Plural[T ~int | ~int32 | ~int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// ThreeDigits writes three significant digits of a number from 1 to 1,000, and two decimals of a smaller one.
func ThreeDigits(v float64) string {
	decimals := 0
	if size := math.Abs(v); size < 9.995 {
		decimals = 2
	} else if size < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

func rounded(v float64) string { return Count(int64(math.Round(v))) }

// Amount writes a count that need not be whole, such as a mean.
func Amount(v float64) string {
	switch {
	case !known(v):
		return unknown
	case v != math.Round(v) && math.Abs(v) < 100:
		return ThreeDigits(v)
	}
	return rounded(v)
}

// Rate writes how often something happens in a second.
func Rate(v float64) string {
	switch {
	case !known(v):
		return unknown
	case math.Abs(v) < 100:
		return ThreeDigits(v) + "/s"
	}
	return rounded(v) + "/s"
}

// Seconds writes a duration in µs, ms or s, whichever suits it.
func Seconds(v float64) string {
	switch size := math.Abs(v); {
	case !known(v):
		return unknown
	case size < 5e-7:
		return "0 s"
	case size < 0.0009995:
		return strconv.FormatFloat(v*1e6, 'f', 0, 64) + " µs"
	case size < 0.9995:
		return ThreeDigits(v*1e3) + " ms"
	case size < 999.5:
		return ThreeDigits(v) + " s"
	}
	return rounded(v) + " s"
}

// Percent writes a share of 1.
func Percent(share float64) string {
	if !known(share) {
		return unknown
	}
	return strconv.FormatFloat(100*share, 'f', 1, 64) + "%"
}

// Plain writes a number for a program: up to nine decimals, no commas, and nothing if it is unknown.
func Plain(v float64) string {
	if !known(v) {
		return ""
	}
	text := strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(v, 'f', 9, 64), "0"), ".")
	if text == "-0" {
		return "0"
	}
	return text
}
