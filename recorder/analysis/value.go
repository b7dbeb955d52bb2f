package analysis

import (
	"math"
	"strconv"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Number is a figure that may be unknown. Unknown is NaN in Go and null in JSON.
type Number float64

// Unknown returns the Number that is not known.
func Unknown() Number { return Number(math.NaN()) }

// Known reports whether n has a value.
func (n Number) Known() bool { return query.Known(float64(n)) }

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

// raise makes n at least v, unless v is unknown.
func (n *Number) raise(v Number) {
	if v.Known() && !(*n >= v) {
		*n = v
	}
}

func (n Number) plain() string { return digits.Plain(float64(n)) }

// Units of figures.
const (
	UnitSeconds = "s"
	UnitShare   = "share" // of 1
	UnitCount   = "count"
	UnitRate    = "1/s"
)

// Format writes n for a reader, as a figure in that unit, or as "unknown".
func (n Number) Format(unit string) string {
	switch unit {
	case UnitSeconds:
		return digits.Seconds(float64(n))
	case UnitShare:
		return digits.Percent(float64(n))
	case UnitRate:
		return digits.Rate(float64(n))
	}
	return digits.Amount(float64(n))
}

// known turns a count that is negative when unknown into a Number.
func known(n int32) Number { return Number(query.CountOrNaN(n)) }

// ratio is unknown when the whole is zero.
func ratio[T ~int | ~float64](part, whole T) Number { return Number(query.Ratio(part, whole)) }

// Range is a stretch of the recording's clock, with both ends. The zero Range is the whole recording.
// A request belongs to the range in which it arrived, and a step to the one in which it was scheduled.
type Range struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// Party is a request that a sentence is about.
type Party struct {
	Req  int    `json:"req"`
	Name string `json:"name"`
}

func partyOf(h *history.History, id history.Ref) *Party {
	if id <= 0 {
		return nil
	}
	return &Party{h.Request(id).Handle, wording.Name(h, id)}
}

// Name returns what sentences call a request: its id if that is short, or else "r-" and its handle.
// An id that is a bare number would read as a count, so it gets "req-" before it.
func Name(handle int, id string) string { return history.Name(handle, id) }
