package model

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
)

// Preview is a recording of the gallery, stopped at a moment that shows what it is about.
type Preview struct {
	playback.Playback       // it has no recording until that has been read
	Err               error // why it never will

	files []*library.Recording // several, if it is a run
}

// InGallery reports whether the gallery's page is shown. No recording is open then.
func (m *Model) InGallery() bool { return m.namesGallery(&m.View) && len(m.Recordings) == 0 }

func (m *Model) namesGallery(v *view.View) bool {
	return v.Mode == view.Gallery && len(m.Config.Gallery) > 0
}

// OpenGallery goes to the gallery's page.
func (m *Model) OpenGallery() {
	m.ShowDialog("")
	o := &opening{view: view.Default(), jump: !m.InGallery()}
	o.view.Mode = view.Gallery
	m.open(o)
}

// Preview returns that of a recording of the gallery, or nil if its turn to be read has not come.
func (m *Model) Preview(name string) *Preview { return m.previews[name] }

// keepPreviews reads the gallery's recordings while its page is shown. It reads one at a time, and starts none while the
// visitor waits for another, so that a click is answered at once.
func (m *Model) keepPreviews() {
	if !m.InGallery() {
		m.previews = nil
		return
	}
	if m.previews == nil {
		m.previews = map[string]*Preview{}
	}
	mayStart := !m.Opening()
	for _, e := range m.Config.Gallery {
		p := m.previews[e.Name]
		if p == nil && !mayStart {
			return
		}
		if p == nil {
			p = new(Preview)
			m.previews[e.Name] = p
			p.files, p.Err = m.resolve(m.sceneRefs(e.Name, ""))
			for _, r := range p.files {
				m.Library.Start(r)
			}
		}
		p.advance()
		mayStart = mayStart && (p.Err != nil || p.read())
	}
}

func (p *Preview) read() bool {
	return !slices.ContainsFunc(p.files, func(r *library.Recording) bool { return !r.Done })
}

func (p *Preview) advance() {
	if p.Err != nil || !p.read() {
		return
	}
	for _, r := range p.files {
		if p.Err = r.Err; p.Err != nil {
			return
		}
	}
	if len(p.Recordings) == 0 {
		p.pose()
	}
	_, p.Err = p.Settle()
}

// pose stops at a late cue, when the recording has come to its point, or with no cues in the middle.
func (p *Preview) pose() {
	library.Group(p.files)
	r := p.files[0]
	p.View, p.Recordings, p.ReducedMotion = view.Default(), p.files, true
	p.View.Mode = view.Stage
	p.SeekTo((r.Index().Start + r.Index().End) / 2)
	for i := range slices.Backward(r.Cues[:(2*len(r.Cues)+2)/3]) {
		shown := view.Default()
		if shown.Apply(r.Cues[i].View); shown.Picture != slide.Change { // which would run a simulation
			p.GoToCue(i)
			break
		}
	}
	p.View.Spot, p.View.Hide = "", ""
	r.Cues = nil // or the stage would get ready for the others
}

func (m *Model) previewed() (recordings []*library.Recording) {
	for _, p := range m.previews {
		recordings = append(recordings, p.files...)
	}
	return recordings
}
