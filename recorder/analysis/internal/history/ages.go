package history

import "math"

// Aged says that some blocks were evicted at a time, all equally long after their last release.
type Aged struct {
	Time   float64
	Blocks int32
	Millis uint32 // or UnknownAge
}

// UnknownAge is the age of a block that was last released out of the recording's sight.
const UnknownAge = math.MaxUint32

// Seconds returns the age, or NaN if it is unknown.
func (a *Aged) Seconds() float64 {
	if a.Millis == UnknownAge {
		return math.NaN()
	}
	return float64(a.Millis) / 1000
}
