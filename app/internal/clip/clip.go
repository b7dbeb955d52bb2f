// Package clip plans a video clip before it is made. The plan gives both the length that is stated and the moment of
// each frame, so the two cannot differ.
package clip

import (
	"math"
	"sort"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

const (
	// Rate is the frames in a second.
	Rate = 30
	// Longest is in seconds. A clip is held in memory until it is saved.
	Longest = 300
)

// Stop is a cue at which time stands still, so that its caption can be read.
type Stop struct {
	Cue     int // its place in the talk
	Time    float64
	Seconds float64
}

// Moment is what one frame shows.
type Moment struct {
	Time    float64 // on the recording's clock
	Cue     int     // the latest stop's, or -1
	Holding bool
	Held    float64 // seconds since the hold began
}

// Plan is a clip's frames.
type Plan struct {
	From, To float64 // on the recording's clock
	Held     float64 // seconds of the clip that go to stops
	Skipped  float64 // seconds of the recording that are left out as idle
	Whole    float64 // seconds that the clip would last with no limit

	shots []shot
}

// shot is a part of the clip in which the recording's time runs evenly, or stands still.
type shot struct {
	begins      float64 // seconds into the clip
	time, speed float64
	cue         int
}

// New plans to play from one time to another, without the idle stretches, which are in time order. Of the stops it takes
// those in that range, in their order; one that lies before the last is reached by a cut.
func New(from, to, speed float64, idle []analysis.Range, stops []Stop) *Plan {
	p := &Plan{From: from, To: to}
	now, cue := from, -1
	add := func(seconds, speed float64) {
		if seconds > 0 {
			p.shots, p.Whole = append(p.shots, shot{p.Whole, now, speed, cue}), p.Whole+seconds
		}
	}
	playTo := func(end float64) {
		for _, gap := range idle {
			if first, last := max(gap.From, now), min(gap.To, end); first < last {
				add((first-now)/speed, speed)
				now, p.Skipped = last, p.Skipped+last-first
			}
		}
		add((end-now)/speed, speed)
		now = end
	}
	for _, stop := range stops {
		if from <= stop.Time && stop.Time <= to {
			playTo(stop.Time)
			cue, p.Held = stop.Cue, p.Held+stop.Seconds
			add(stop.Seconds, 0)
		}
	}
	playTo(to)
	return p
}

// Frames returns how many frames the clip has, which is at least one.
func (p *Plan) Frames() int { return max(int(math.Round(min(p.Whole, Longest)*Rate)), 1) }

// Seconds returns the clip's length.
func (p *Plan) Seconds() float64 { return float64(p.Frames()) / Rate }

// At returns what a frame shows, counted from 0.
func (p *Plan) At(frame int) Moment {
	if len(p.shots) == 0 {
		return Moment{Time: p.From, Cue: -1}
	}
	at := float64(frame) / Rate
	s := p.shots[sort.Search(len(p.shots), func(i int) bool { return p.shots[i].begins > at })-1]
	if s.speed == 0 {
		return Moment{Time: s.time, Cue: s.cue, Holding: true, Held: at - s.begins}
	}
	return Moment{Time: event.Round(s.time + (at-s.begins)*s.speed), Cue: s.cue}
}
