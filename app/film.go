//go:build js

package app

import (
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/paint"
)

// The size of a saved picture or clip, in CSS pixels.
const posterWidth, posterHeight = 1280, 720

// longestClip is in seconds. A clip is held in memory until it is saved.
const longestClip = 300

// filming is the state of saving pictures.
type filming struct {
	poster   paint.Poster
	film     *browser.Film // nil unless a clip is being made
	filmName string
}

func (h *host) SavePicture() {
	picture := browser.NewCanvas(js.Undefined())
	picture.Resize(posterWidth, posterHeight, 2)
	h.page.board.DrawPoster(&h.poster, picture, picture.Area)
	picture.SavePNG(h.page.model.Current().Stem() + ".png")
}

// StartClip plays the selected range, or all, a frame of the clip at a time.
func (h *host) StartClip() {
	m := h.page.model
	m.Dialog = ""
	if h.film != nil {
		return
	}
	film, err := browser.NewFilm(posterWidth, posterHeight)
	if err != nil {
		m.Problem = err.Error()
		return
	}
	h.film, h.filmName, m.Filming = film, m.Current().Stem()+".webm", true
	m.Rewind()
	m.View.Playing = true
}

// filmFrame adds the present picture to the clip and moves on by one frame, unless something has yet to catch up.
func (h *host) filmFrame() {
	m, film := h.page.model, h.film
	if film.Busy() || !m.Settled() || !m.View.Playing {
		return
	}
	h.page.board.DrawPoster(&h.poster, film.Canvas, film.Area)
	if !film.Add() {
		h.StopClip()
	} else if film.Added == longestClip*browser.FilmRate {
		m.Notice = "A clip ends after five minutes. Select a shorter range, or a higher speed."
		h.StopClip()
	}
	m.Tick(1.0 / browser.FilmRate)
}

func (h *host) StopClip() {
	m, film, name := h.page.model, h.film, h.filmName
	if film == nil {
		return
	}
	h.film, m.Filming = nil, false
	m.Pause()
	h.page.clock.changed()
	go func() {
		if err := film.Save(name); err != nil {
			h.Post(func() { m.Problem = err.Error() })
		}
	}()
}
