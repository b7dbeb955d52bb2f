package paint

import (
	"math"

	"github.com/kvreel/kvreel/app/view"
)

// lens shows, in an area, the part of a picture that the view's zoom and centre pick.
type lens struct {
	area       Rect
	picture    Rect    // all of it, as zoomed
	zoom, most float64 // the zoom in effect, and the highest
}

// newLens takes the picture's size at a zoom of 1, and the size of a block in that.
func newLens(area Rect, w, h, cell float64, v *view.View) lens {
	l := lens{area: area, most: clamp(largestCell/cell, 1, view.MaxZoom)}
	l.zoom = clamp(v.Zoom, 1, l.most)
	place := func(start, room, size, centre float64) float64 {
		if size <= room {
			return start + math.Round((room-size)/2)
		}
		return start + clamp(room/2-centre*size, room-size, 0)
	}
	w, h = w*l.zoom, h*l.zoom
	l.picture = Rect{place(area.X, area.W, w, v.X), place(area.Y, area.H, h, v.Y), w, h}
	return l
}

// move zooms v by a factor about a point, and then shifts the picture.
func (l *lens) move(v *view.View, factor float64, about, shift Point) {
	if l.zoom == 0 { // nothing has been drawn
		return
	}
	v.Zoom = tidy(clamp(l.zoom*factor, 1, l.most))
	grow, middle := v.Zoom/l.zoom, l.area.centre()
	w, h := l.picture.W*grow, l.picture.H*grow
	centre := func(about, origin, shift, middle, size, room float64) float64 {
		half := min(room/2/size, 0.5)
		return tidy(clamp((middle-(about-(about-origin)*grow+shift))/size, half, 1-half))
	}
	v.X = centre(about.X, l.picture.X, shift.X, middle.X, w, l.area.W)
	v.Y = centre(about.Y, l.picture.Y, shift.Y, middle.Y, h, l.area.H)
}

// centreOn zooms v by a factor, and brings a point to the middle.
func (l *lens) centreOn(v *view.View, factor float64, at Point) {
	middle := l.area.centre()
	l.move(v, factor, at, Point{middle.X - at.X, middle.Y - at.Y})
}

// tidy keeps links short, and is still finer than a pixel at the closest zoom.
func tidy(v float64) float64 { return math.Round(v*1e5) / 1e5 }
