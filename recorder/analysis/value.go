package analysis

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Number is a figure that may be unknown. Unknown is NaN in Go and null in JSON.
type Number float64

// Unknown returns the Number that is not known.
func Unknown() Number { return Number(math.NaN()) }

// Known reports whether n has a value.
func (n Number) Known() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// MarshalJSON implements json.Marshaler. It keeps nine decimals, which hides the noise of subtracting times.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Known() {
		return []byte("null"), nil
	}
	return []byte(n.plain()), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		*n = Unknown()
		return nil
	}
	v, err := strconv.ParseFloat(string(text), 64)
	*n = Number(v)
	return err
}

func (n Number) plain() string {
	if !n.Known() {
		return ""
	}
	s := strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(float64(n), 'f', 9, 64), "0"), ".")
	if s == "-0" {
		return "0"
	}
	return s
}

// Units of figures.
const (
	UnitSeconds = "s"
	UnitShare   = "share" // of 1
	UnitCount   = "count"
	UnitRate    = "1/s"
)

// Format writes n for a reader, as a figure in that unit, or as "unknown".
func (n Number) Format(unit string) string {
	v := float64(n)
	switch {
	case !n.Known():
		return "unknown"
	case unit == UnitSeconds:
		return seconds(v)
	case unit == UnitShare:
		return percent(v)
	case unit == UnitRate && math.Abs(v) < 100:
		return threeDigits(v) + "/s"
	case unit == UnitRate:
		return count(int(math.Round(v))) + "/s"
	case v != math.Round(v) && math.Abs(v) < 100:
		return threeDigits(v)
	}
	return count(int(math.Round(v)))
}

// known turns a count that is negative when unknown into a Number.
func known(n int32) Number {
	if n < 0 {
		return Unknown()
	}
	return Number(n)
}

// ratio is unknown when the whole is zero.
func ratio[T ~int | ~float64](part, whole T) Number {
	if whole == 0 {
		return Unknown()
	}
	return Number(float64(part) / float64(whole))
}

func seconds(v float64) string {
	switch size := math.Abs(v); {
	case size < 5e-7:
		return "0 s"
	case size < 0.0009995:
		return strconv.FormatFloat(v*1e6, 'f', 0, 64) + " µs"
	case size < 0.9995:
		return threeDigits(v*1e3) + " ms"
	case size < 999.5:
		return threeDigits(v) + " s"
	}
	return count(int(math.Round(v))) + " s"
}

func threeDigits(v float64) string {
	decimals := 0
	if size := math.Abs(v); size < 9.995 {
		decimals = 2
	} else if size < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) + "%" }

// count writes an integer with commas.
func count[T ~int | ~int32](n T) string { return digits.Group(strconv.Itoa(int(n))) }

func plural[T ~int | ~int32](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%s %ss", count(n), noun)
}

// Range is a stretch of the recording's clock, with both ends. The zero Range is the whole recording.
// A request belongs to the range in which it arrived, and a step to the one in which it was scheduled.
type Range struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

func (r Range) whole() bool { return r == Range{} }

func (r Range) has(t float64) bool { return r.whole() || (r.From <= t && t <= r.To) }

// clip returns the part of the range that the recording covers.
func (a *Analysis) clip(r Range) Range {
	from, to := a.Extent()
	if r.whole() {
		return Range{from, to}
	}
	return Range{min(max(r.From, from), to), max(min(r.To, to), min(max(r.From, from), to))}
}

// Link is a moment to go to, and what to select there.
type Link struct {
	Time  float64 `json:"time"`
	Step  *int    `json:"step,omitempty"`  // the latest scheduled by then; nil if there is none
	Req   int     `json:"req,omitempty"`   // a handle
	Block *int32  `json:"block,omitempty"` // nil if none
}

func (a *Analysis) link(t float64, id ref) Link { return a.linkStep(t, a.stepAt(t), id) }

func (a *Analysis) linkStep(t float64, index int32, id ref) Link {
	l := Link{Time: t, Req: a.request(id).handle}
	if index >= 0 {
		l.Step = new(int(a.steps.at(index).number))
	}
	return l
}

// Party is a request that a sentence is about.
type Party struct {
	Req  int    `json:"req"`
	Name string `json:"name"`
}

func (a *Analysis) party(id ref) *Party {
	if id == 0 {
		return nil
	}
	return &Party{a.request(id).handle, a.name(id)}
}
