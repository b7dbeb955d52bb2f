package pane

import (
	"math"

	"github.com/kvreel/kvreel/app/paint"
)

// Gesture is a press on a canvas, by the mouse or by fingers, until all have let go. Its points are on that canvas.
type Gesture struct {
	Start      paint.Point  // where it began
	Before, At paint.Point  // the latest move
	Other      *paint.Point // where the second finger is, in a pinch
	Shift      bool         // was held at the start
	Dragged    bool

	fingers map[int]paint.Point
}

// Down adds a finger, and reports whether it is the first.
func (g *Gesture) Down(finger int, at paint.Point, shift bool) (first bool) {
	first = len(g.fingers) == 0
	if first {
		*g = Gesture{Start: at, Before: at, At: at, Shift: shift, fingers: map[int]paint.Point{}}
	}
	g.fingers[finger] = at
	return first
}

// Move moves a finger, and reports whether that is part of a drag.
func (g *Gesture) Move(finger int, at paint.Point) bool {
	const slop = 4 // pixels that a click may wander
	before, down := g.fingers[finger]
	if !down || (!g.Dragged && distance(at, g.Start) <= slop) {
		return false
	}
	g.fingers[finger] = at
	g.Before, g.At, g.Other, g.Dragged = before, at, nil, true
	for id, other := range g.fingers {
		if id != finger {
			g.Other = &other
		}
	}
	return true
}

// Up takes a finger away, and reports whether that has ended the gesture.
func (g *Gesture) Up(finger int) (ended bool) {
	delete(g.fingers, finger)
	return len(g.fingers) == 0
}

// Pinch returns the factor by which the latest move has spread two fingers, or 1.
func (g *Gesture) Pinch() float64 {
	if g.Other == nil {
		return 1
	}
	return distance(g.At, *g.Other) / max(distance(g.Before, *g.Other), 1)
}

func distance(a, b paint.Point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }
