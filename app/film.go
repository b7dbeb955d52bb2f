//go:build js

package app

import (
	"slices"
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/recorder/event"
)

// The size of a saved picture or clip, in CSS pixels.
const posterWidth, posterHeight = 1280, 720

// longestClip is in seconds. A clip is held in memory until it is saved.
const longestClip = 300

// filming is the state of saving pictures.
type filming struct {
	poster paint.Poster
	film   *browser.Film // nil unless a clip is being made
	name   string
}

func (p *page) savePicture(s *session) {
	picture := browser.NewCanvas(js.Undefined())
	picture.Resize(posterWidth, posterHeight, 2)
	p.drawPoster(picture, s)
	picture.SavePNG(stem(s) + ".png")
}

func (p *page) drawPoster(c *browser.Canvas, s *session) {
	o := &p.filming.poster
	o.Title, o.Cue, o.Lanes, o.Pool.Heat = s.title(), nil, nil, s.pool.Heat
	if len(s.cues) > 0 { // the caption's room is kept, so that a clip does not jump
		o.Cue = new(event.Cue)
		if i := p.cueIndex(s); i >= 0 {
			o.Cue = &s.cues[i].Cue
		}
	}
	if p.view.OnStage() {
		o.Cast = p.cast(s)
	} else if i := slices.IndexFunc(p.panes, func(c *pane) bool { return c.kind == "lanes" }); i >= 0 {
		o.Lanes, o.From, o.To = p.lanes(s, p.panes[i].Area)
		o.FirstRow = p.firstRow
	}
	o.Draw(c, c.Area, p.frame(s))
}

// startFilm plays the selected range, or all, a frame of the clip at a time.
func (p *page) startFilm(s *session) {
	if p.dialog = ""; p.filming.film != nil {
		return
	}
	film, err := browser.NewFilm(posterWidth, posterHeight)
	if err != nil {
		p.problem = err.Error()
		return
	}
	p.filming.film, p.filming.name = film, stem(s)+".webm"
	start, _ := p.span()
	p.seekTo(start)
	p.view.Playing = true
}

// filmFrame adds the present picture to the clip and moves on by one frame, unless something has yet to catch up.
func (p *page) filmFrame() {
	film := p.filming.film
	if film.Busy() || !p.settled || !p.view.Playing {
		p.moveBy(0)
		return
	}
	p.drawPoster(film.Canvas, p.current())
	if !film.Add() {
		p.stopFilm()
	} else if film.Added == longestClip*browser.FilmRate {
		p.notice = "A clip ends after five minutes. Select a shorter range, or a higher speed."
		p.stopFilm()
	}
	p.moveBy(1.0 / browser.FilmRate)
}

func (p *page) stopFilm() {
	film, name := p.filming.film, p.filming.name
	if film == nil {
		return
	}
	p.filming.film, p.view.Playing = nil, false
	p.changed()
	go func() {
		if err := film.Save(name); err != nil {
			p.post(func() {
				p.problem = err.Error()
				p.refresh()
			})
		}
	}()
}
