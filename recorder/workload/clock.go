package workload

import (
	"math"

	"github.com/kvreel/kvreel/recorder/input"
)

// Values of Workload.TimeUnit that are not among TimeUnits.
const (
	unitDate = "date"
	unitStep = "step"
)

// TimeUnits lists the names that Options.TimeUnit accepts.
func TimeUnits() []string { return []string{"s", "ms", "us", "ns", "days"} }

// perSecond is divided by, since 1001/1000 is exactly the float 1.001 and 1001*0.001 is not.
var perSecond = map[string]float64{"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9, "days": 1.0 / 86400}

// clock reads a trace's time column. The first usable value settles its unit.
type clock struct {
	unit, usual string
	started     bool
	// rebase makes Unix times count from the first, which is base: as seconds since 1970 they would lose their last digits.
	rebase    bool
	base      float64
	fractions bool // some number was not whole
}

func (k *clock) seconds(c input.Cell) (float64, error) {
	if k.unit == unitDate || !k.started && c.IsDate() {
		t, err := c.Seconds()
		if err == nil {
			k.unit, k.started = unitDate, true
		}
		return t, err
	}
	t, err := c.Float()
	if err != nil {
		return 0, err
	}
	if t < 0 {
		return 0, c.Errorf("is negative")
	}
	unit := k.unit
	if unit == "" {
		unit = k.guessUnit(t)
	}
	const latest = 1e11 // seconds: thousands of years after any epoch
	if t/perSecond[unit] > latest {
		return 0, c.Errorf("is out of range")
	}
	if !k.started && k.rebase && t/perSecond[unit] >= 1e9 {
		k.base = t
	}
	k.unit, k.started, k.fractions = unit, true, k.fractions || t != math.Trunc(t)
	return (t - k.base) / perSecond[unit], nil
}

// guessUnit knows a Unix time by its size, and a spreadsheet's serial day where a date is expected.
func (k *clock) guessUnit(t float64) string {
	for _, unit := range []string{"ns", "us", "ms"} {
		if t/perSecond[unit] >= 1e9 {
			return unit
		}
	}
	switch {
	case k.usual == unitDate && t > 40_000 && t < 60_000:
		return "days"
	case k.usual == unitDate, t > 1.5e9 && t < 2.5e9:
		return "s"
	}
	return k.usual
}
