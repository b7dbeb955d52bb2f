package viewertest

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/store"
)

// Camera keeps what a Window has saved, but for text files. Of a picture it keeps only the text.
type Camera struct {
	Pictures []*Canvas
	Clips    [][][]string // the texts of each frame of each
	// Copies has each saved recording as the site that opens it. For a plain copy, only its file matters.
	Copies []Site

	picture, film *Canvas
	frames        [][]string
}

// Blank implements model.Host.
func (c *Camera) Blank(width, height, _ float64) paint.Surface {
	c.picture = &Canvas{Area: paint.Rect{W: width, H: height}}
	return surface{c.picture}
}

// SavePicture implements model.Host.
func (c *Camera) SavePicture(string) { c.Pictures = append(c.Pictures, c.picture) }

// StartFilm implements model.Host.
func (c *Camera) StartFilm(width, height float64) error {
	c.film, c.frames = &Canvas{Area: paint.Rect{W: width, H: height}}, nil
	return nil
}

// Film implements model.Host.
func (c *Camera) Film() (paint.Surface, float64) {
	c.film.Texts = nil
	return surface{c.film}, c.film.Area.H
}

// AddFrame implements model.Host.
func (c *Camera) AddFrame() bool {
	c.frames = append(c.frames, slices.Clone(c.film.Texts))
	return true
}

// SaveFilm implements model.Host.
func (c *Camera) SaveFilm(string) { c.Clips, c.film = append(c.Clips, c.frames), nil }

// DiscardFilm implements model.Host.
func (c *Camera) DiscardFilm() { c.film = nil }

// SaveRecording implements model.Host.
func (w *Window) SaveRecording(bool) {
	m := w.page.Model
	saved, file := Site{Config: m.SavedPage(), Files: map[string]work.File{}}, File{}
	m.Dialog = ""
	library.Call(m.Library, work.Export, m.ExportArgs(), m.Current().Whole(), func(reply library.Reply[store.Contents]) {
		file.Contents = append(file.Contents, reply.Data...)
		if reply.Result != nil {
			listed := &saved.Config.Recordings[len(saved.Files)]
			listed.URL, saved.Files[listed.Name], file = listed.Name, file, File{}
		}
		if reply.Done && reply.Err == nil {
			w.Copies = append(w.Copies, saved)
		}
	})
}
