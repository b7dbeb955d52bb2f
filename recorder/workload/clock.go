package workload

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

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
	// layout is that of dates written as one number, such as 20231116181559, and midnight begins the first of them.
	layout   string
	midnight time.Time
	// rounded counts the Unix times that have too few digits, and firstRounded is the first of them as written.
	rounded      int
	unixTimes    int // all that were read
	firstRounded string
}

func (k *clock) seconds(c input.Cell) (float64, error) {
	if k.unit == "" {
		if err := k.recogniseDigits(c); err != nil {
			return 0, err
		}
	}
	if k.layout != "" {
		t, ok := parseDigits(c, k.layout)
		if !ok {
			return 0, c.Errorf("is not a date and time")
		}
		return t.Sub(k.midnight).Seconds(), nil
	}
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
	const year2100 = 4102444800
	if k.unit == "" && t/perSecond[unit] > year2100 {
		return 0, c.Errorf("is %w: it is too large for a Unix time; write dates as 2024-05-12 18:15:59, or pass --time-unit", input.ErrAmbiguous)
	}
	if t/perSecond[unit] >= 1e9 {
		k.noteRounding(c.Text(), unit)
	}
	if !k.started && k.rebase && t/perSecond[unit] >= 1e9 {
		k.base = t
	}
	k.unit, k.started, k.fractions = unit, true, k.fractions || t != math.Trunc(t)
	return (t - k.base) / perSecond[unit], nil
}

// noteRounding counts a Unix time with an exponent whose last digit stands for more than a minute.
func (k *clock) noteRounding(text, unit string) {
	k.unixTimes++
	i := strings.IndexAny(text, "eE")
	if i < 0 {
		return
	}
	exponent, err := strconv.Atoi(strings.TrimSpace(text[i+1:]))
	if mark := strings.IndexAny(text[:i], ".,"); mark >= 0 {
		exponent -= i - mark - 1
	}
	if err == nil && math.Pow10(exponent)/perSecond[unit] > 60 {
		k.rounded++
		k.firstRounded = cmp.Or(k.firstRounded, text)
	}
}

// checkRounding refuses times of which most were rounded. A few may be exact: Go and R drop a number's last zeros.
func (k *clock) checkRounding() error {
	if k.unixTimes < 2 || 2*k.rounded <= k.unixTimes {
		return nil
	}
	return fmt.Errorf("its Unix times were rounded to a few digits, such as %s, as a spreadsheet does; "+
		"use the original file, or draw new arrivals with --request-rate", input.Quote(k.firstRounded))
}

// recogniseDigits looks at the first time for a date without punctuation, which would pass for a Unix time.
func (k *clock) recogniseDigits(c input.Cell) error {
	layouts := []string{"20060102150405", "200601021504"}
	if k.usual == unitDate {
		layouts = append(layouts, "20060102") // elsewhere it is a likely number of seconds
	}
	for _, layout := range []string{"060102150405", "2006010215"} {
		if _, ok := parseDigits(c, layout); ok {
			return c.Errorf("is %w: it may be a date without punctuation; write dates as 2024-05-12 18:15:59, or pass --time-unit", input.ErrAmbiguous)
		}
	}
	for _, layout := range layouts {
		if t, ok := parseDigits(c, layout); ok {
			k.unit, k.started, k.layout, k.midnight = unitDate, true, layout, t.Truncate(24*time.Hour)
		}
	}
	return nil
}

// parseDigits reads a date from 2010 to 2099. After seconds, a fraction may follow with or without its mark.
func parseDigits(c input.Cell, layout string) (time.Time, bool) {
	text := strings.TrimSpace(c.Label())
	if n := len("20060102150405"); len(layout) == n && len(text) >= n+3 && !strings.ContainsAny(text, ".,") {
		text = text[:n] + "." + text[n:]
	}
	t, err := time.Parse(layout, text)
	return t, err == nil && t.Year() >= 2010 && t.Year() < 2100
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
