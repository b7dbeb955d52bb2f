// Package trigger decides when an always-on recorder saves its window. An Engine measures one engine against the
// Limits, and the Machine makes one Incident of each storm. Neither reads a clock or touches a file.
//
// Times are seconds on the recording's clock.
package trigger

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The kinds of trigger, as flags, file names and headers spell them.
const (
	TTFT        = "ttft"
	ITL         = "itl"
	Preemptions = "preemptions"
	Death       = "death"
	Signal      = "signal"
)

// maxPreemptions bounds the times that an Engine remembers.
const maxPreemptions = 100_000

// Limits holds a limit for some of TTFT, ITL and Preemptions. Death and Signal always count.
type Limits map[string]Limit

// Limit is passed by a wait of more than Seconds, or by more than Count preemptions within Seconds.
type Limit struct {
	Text    string // as the user gave it
	Seconds float64
	Count   int
}

// Parse reads triggers such as "ttft=2s", "preemptions=20/m" and "death", for a window of that length.
func Parse(triggers []string, keep time.Duration) (Limits, error) {
	limits := Limits{}
	for _, text := range triggers {
		text = strings.TrimSpace(text)
		kind, value, _ := strings.Cut(text, "=")
		var limit Limit
		var err error
		switch {
		case text == Death || text == Signal:
			continue
		case limits[kind].Text != "":
			err = fmt.Errorf("%s has a limit already: give one", kind)
		case kind == TTFT || kind == ITL:
			limit, err = parseWait(kind, value, keep)
		case kind == Preemptions:
			limit, err = parseRate(value)
		default:
			err = errors.New("give ttft=2s, itl=500ms, preemptions=20/m, death or signal")
		}
		if err != nil {
			return nil, fmt.Errorf("%.60q: %w", text, err)
		}
		limit.Text = text
		limits[kind] = limit
	}
	return limits, nil
}

func parseWait(kind, value string, keep time.Duration) (Limit, error) {
	wait, err := time.ParseDuration(value)
	switch {
	case err != nil || wait <= 0:
		return Limit{}, fmt.Errorf("give a time above zero with its unit, as in %[1]s=2s or %[1]s=500ms", kind)
	case wait > keep/2:
		return Limit{}, fmt.Errorf("the window must hold the whole wait and what follows: make --keep at least twice %v", wait)
	}
	return Limit{Seconds: wait.Seconds()}, nil
}

func parseRate(value string) (Limit, error) {
	number, unit, _ := strings.Cut(value, "/")
	count, err := strconv.Atoi(number)
	seconds := map[string]float64{"s": 1, "m": 60, "h": 3600}[unit]
	if err != nil || count < 0 || count > maxPreemptions || seconds == 0 {
		return Limit{}, fmt.Errorf("give a whole number up to %d per s, m or h, as in preemptions=20/m", maxPreemptions)
	}
	return Limit{Seconds: seconds, Count: count}, nil
}

// Kinds returns the triggers that can fire.
func (l Limits) Kinds() []string {
	kinds := []string{Death, Signal}
	for kind := range l {
		kinds = append(kinds, kind)
	}
	return kinds
}
