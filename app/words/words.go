// Package words writes numbers the way that the viewer shows them. Counts, durations and shares read as they do in the
// analysis's sentences and in reports.
package words

import (
	"math"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// Count writes a whole number with thousands separators.
func Count(n int) string { return analysis.Number(n).Format(analysis.UnitCount) }

// Plural writes a count and its noun, which takes an s.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Number writes about three significant digits, and no exponent.
func Number(v float64) string {
	switch size := math.Abs(v); {
	case size >= 99.95:
		return Count(int(math.Round(v)))
	case size >= 9.995:
		return trimmed(v, 1)
	case size >= 0.1:
		return trimmed(v, 2)
	}
	return trimmed(v, 4)
}

func trimmed(v float64, decimals int) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(v, 'f', decimals, 64), "0"), ".")
}

// Duration writes seconds in the unit that suits them.
func Duration(seconds float64) string { return analysis.Number(seconds).Format(analysis.UnitSeconds) }

// Clock writes seconds as [h:]mm:ss with that many decimals, from 0 to 6.
func Clock(seconds float64, decimals int) string {
	unit := int64(math.Pow10(decimals))
	ticks := int64(math.Round(math.Abs(seconds) * float64(unit)))
	whole := ticks / unit
	pad := func(n, unit int64) string { return strconv.FormatInt(unit+n, 10)[1:] }
	text := pad(whole/60%60, 100) + ":" + pad(whole%60, 100)
	if whole >= 3600 {
		text = strconv.FormatInt(whole/3600, 10) + ":" + text
	}
	if decimals > 0 {
		text += "." + pad(ticks%unit, unit)
	}
	if seconds < 0 && ticks > 0 {
		return "-" + text
	}
	return text
}

// Percent writes part as a share of whole, or a dash if there is no whole.
func Percent(part, whole float64) string {
	if whole <= 0 {
		return "–"
	}
	return analysis.Number(part / whole).Format(analysis.UnitShare)
}

// Bytes writes a size in decimal units.
func Bytes(n int64) string {
	if n < 1e6 {
		return Number(float64(n)/1e3) + " kB"
	}
	return Number(float64(n)/1e6) + " MB"
}

// Short fits a name in limit characters by dropping its middle: engines' ids tell requests apart at either end.
func Short(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	runes := []rune(name)
	if len(runes) <= limit {
		return name
	}
	if limit < 3 {
		return ""
	}
	tail := (limit - 1) / 3
	return string(runes[:limit-1-tail]) + "…" + string(runes[len(runes)-tail:])
}
