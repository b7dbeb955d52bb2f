// Package stretch works out which stretch of time the timeline, the lanes and the charts show, and moves it.
// The stretch is kept in a view's Span and Left. Times are seconds on the view's clock.
package stretch

import (
	"math"

	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
)

// Shortest is the fewest seconds that can be shown.
const Shortest = 1e-3

// Stretch is the time from one moment to a later one.
type Stretch struct{ From, To float64 }

// Span returns the length in seconds.
func (s Stretch) Span() float64 { return s.To - s.From }

// Has reports whether t is inside, or at either end.
func (s Stretch) Has(t float64) bool { return s.From <= t && t <= s.To }

// Clamp returns the time inside that is nearest to t.
func (s Stretch) Clamp(t float64) float64 { return min(max(t, s.From), s.To) }

// Shift returns the same stretch on a clock that is ahead by some seconds.
func (s Stretch) Shift(seconds float64) Stretch { return Stretch{s.From + seconds, s.To + seconds} }

// Zoomed reports whether a view shows less than the whole of a recording.
func Zoomed(v *view.View, whole Stretch) bool {
	return v.Span > 0 && max(v.Span, Shortest) < whole.Span()
}

// Visible returns what a view shows of a recording. It lies within whole, unless that is shorter than Shortest.
func Visible(v *view.View, whole Stretch) Stretch { return visibleAt(v, whole, v.Time) }

func visibleAt(v *view.View, whole Stretch, playhead float64) Stretch {
	if !Zoomed(v, whole) {
		return Stretch{whole.From, max(whole.To, whole.From+Shortest)}
	}
	span := max(v.Span, Shortest)
	if math.IsInf(v.Left, -1) {
		return Page(whole, playhead, span)
	}
	return within(whole, v.Left, span)
}

// Page returns a stretch around t, for a span that is shorter than whole. It moves by half its span at a time.
func Page(whole Stretch, t, span float64) Stretch {
	return within(whole, whole.From+math.Floor((t-whole.From)/span*2-0.5)*span/2, span)
}

// within returns the stretch of that span which starts as near to left as whole allows.
func within(whole Stretch, left, span float64) Stretch {
	if left+span >= whole.To {
		return Stretch{whole.To - span, whole.To}
	}
	left = max(left, whole.From)
	return Stretch{left, left + span}
}

// Show makes a view show a stretch, or the nearest of that length which the recording has.
func Show(v *view.View, whole, wanted Stretch) {
	span := event.Round(max(wanted.Span(), Shortest)) // so that links are short
	if span >= event.Round(whole.Span()) {
		v.Span, v.Left = 0, math.Inf(-1)
		return
	}
	v.Span, v.Left = span, event.Round(within(whole, wanted.From, span).From)
}

// Zoom magnifies by a factor, and leaves the time about where it is on the screen.
func Zoom(v *view.View, whole Stretch, factor, about float64) {
	now := Visible(v, whole)
	about = now.Clamp(about)
	span := max(now.Span()/factor, Shortest)
	left := about - (about-now.From)*span/now.Span()
	Show(v, whole, Stretch{left, left + span})
}

// ZoomAtPlayhead is Zoom for a key or a button: about the playhead if that is in sight, or else about the middle.
func ZoomAtPlayhead(v *view.View, whole Stretch, factor float64) {
	now, about := Visible(v, whole), whole.Clamp(v.Time)
	if !now.Has(about) {
		about = now.From + now.Span()/2
	}
	Zoom(v, whole, factor, about)
}

// Pan moves the stretch later by a share of its span, or earlier if that is negative.
func Pan(v *view.View, whole Stretch, share float64) {
	now := Visible(v, whole)
	Show(v, whole, now.Shift(share*now.Span()))
}

// Reveal brings the playhead into sight after it has jumped from the time before. A stretch that has it stays put.
func Reveal(v *view.View, whole Stretch, before float64) { turn(v, whole, before, 0.5) }

// Follow keeps the playhead in sight after it has played on from the time before, by turning the stretch like a page:
// still pictures then need no painting between turns. A playhead that the user has panned away from is let go.
func Follow(v *view.View, whole Stretch, before float64) {
	if visibleAt(v, whole, before).Has(whole.Clamp(before)) {
		turn(v, whole, before, 0.1)
	}
}

// turn puts a playhead that is out of sight at a share of the stretch.
func turn(v *view.View, whole Stretch, before, share float64) {
	if !Zoomed(v, whole) {
		return
	}
	was, t := visibleAt(v, whole, before), whole.Clamp(v.Time)
	switch {
	case !was.Has(t):
		// Left is not clamped to the end, so that a recording which is still growing has a page to grow into.
		v.Left = event.Round(max(t-share*was.Span(), whole.From))
	case math.IsInf(v.Left, -1):
		v.Left = was.From // a link gave only the span: a drag must not move the axis under the pointer
	}
}
