//go:build js

package app

import (
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/paint"
)

// camera holds the canvases that are not on the page.
type camera struct {
	picture *browser.Canvas // nil until Blank is called
	film    *browser.Film   // nil unless a clip is being made
}

func (c *camera) Blank(width, height, scale float64) paint.Surface {
	if c.picture == nil {
		c.picture = browser.NewCanvas(js.Undefined())
	}
	c.picture.Resize(width, height, scale)
	return c.picture
}

func (c *camera) SavePicture(name string) {
	c.picture.SavePNG(name)
	c.picture = nil
}

func (c *camera) StartFilm(width, height float64) (err error) {
	c.film, err = browser.NewFilm(width, height)
	return err
}

func (c *camera) Film() (paint.Surface, float64) {
	if c.film.Busy() {
		return nil, 0
	}
	return c.film.Canvas, c.film.Area.H
}

func (c *camera) AddFrame() bool { return c.film.Add() }

func (c *camera) DiscardFilm() {
	c.film.Discard()
	c.film = nil
}

func (h *host) SaveFilm(name string) {
	m, film := h.page.model, h.film
	h.film = nil
	go func() {
		err := film.Save(name)
		h.Post(func() {
			if err != nil {
				m.Problem = "No clip was made: " + err.Error() + "."
			} else {
				m.Notice = "Saved " + name + "."
			}
		})
	}()
}
