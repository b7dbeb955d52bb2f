package panel

import (
	"cmp"

	"github.com/kvreel/kvreel/app/internal/listing"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/paint"
)

// This file makes saved pictures and clips of what the board shows.

// poser is a panel that a saved picture can show. It adds what it has to the Cell that it is in.
type poser interface {
	pose(c *Context, into *paint.PosterPanel)
}

// sitting is the board, ready to be drawn.
type sitting struct {
	poster  *paint.Poster
	frame   *paint.Frame
	leftOut []string // the titles of panels on screen that it lacks
	blank   bool     // it has no picture or panel at all
}

// pose gathers what is on screen. One recording must be.
func (b *Board) pose() sitting {
	m, poster := b.Model, &b.poster
	poster.Title, poster.Cue, poster.Others, poster.Cast, poster.Panels = stageTitle(m), m.Caption(), nil, paint.Cast{}, []paint.PosterPanel{}
	if m.Filming != nil || m.Wanted == model.ClipShot {
		poster.Others = m.Current().Cues
	}
	sat := sitting{poster: poster, frame: (&pane.Context{Model: m, Recording: m.Current(), Palette: b.Palette}).Frame(), blank: true}
	for _, canvas := range b.Canvases() {
		if stage, isStage := canvas.Pane.(*pane.Stage); isStage && m.View.OnStage() {
			canvas.Use(func(c *pane.Context) {
				stage.Pose(c, poster)
				sat.blank, sat.frame = false, stage.Actors.Frame(c)
				// Where tiles lie depends on the canvas's shape. A phone's would leave most of the picture blank.
				if m.View.Zoom > 1 || (c.StagePicture() == slide.Pool && stage.Area.W > 1.5*stage.Area.H) {
					poster.Panels = []paint.PosterPanel{{Picture: pane.Replica(c, stage, stage.Area, b.pixelRatio())}}
				}
			})
		}
	}
	if m.ShowsFleet() { // Current's own time stops at its end
		player := *sat.frame.Player
		player.Time, sat.frame.Player = m.Now(), &player
	}
	b.each(func(s *slot) {
		if s.spec.Place != Cell || m.View.OnStage() {
			return
		}
		panel := paint.PosterPanel{Name: s.spec.Name, Title: s.spec.Title}
		if s.context().collapsed() || !s.poseInto(&panel) {
			sat.leftOut = append(sat.leftOut, panel.Title)
			return
		}
		poster.Panels, sat.blank = append(poster.Panels, panel), false
	})
	return sat
}

// poseInto reports whether the slot's panel, or any that it shows, has added something.
func (s *slot) poseInto(into *paint.PosterPanel) (posed bool) {
	if s.spec.Place == Tab {
		into.Title = s.spec.Title
	}
	if err := s.failure(); err != nil {
		write(into, listing.Paragraph(listing.Muted, "“"+s.spec.Title+"” could not be shown: "+err.Error()+"."))
		return true
	}
	if p, poses := s.panel.(poser); poses {
		s.guard(func() { p.pose(s.context(), into) })
		posed = true
	}
	for _, child := range s.shown {
		posed = child.poseInto(into) || posed
	}
	return posed
}

// write adds lines to a panel's last section.
func write(into *paint.PosterPanel, lines ...listing.Line) {
	if len(into.Sections) == 0 {
		into.Sections = make([]listing.Section, 1)
	}
	last := &into.Sections[len(into.Sections)-1]
	last.Lines = append(last.Lines, lines...)
}

func (b *Board) pixelRatio() float64 { return cmp.Or(b.PixelRatio, 1) }

// hasAllData reports whether the panels that were last rendered are those of the view, and have their answers.
func (b *Board) hasAllData() bool {
	m := b.Model
	ready := m.Settled() && m.Current().StillReading() == nil && b.present() == b.subject
	b.each(func(s *slot) { ready = ready && (!s.asker.Awaits || s.failure() != nil) })
	return ready
}

// drawWhole draws the board on the surface that blank returns, and reports whether the picture lacks nothing.
func (b *Board) drawWhole(blank func() paint.Surface, height float64) bool {
	b.Update()
	if !b.hasAllData() {
		return false
	}
	sat := b.pose()
	sat.poster.Draw(blank(), paint.Rect{W: paint.PosterWidth, H: height}, sat.frame)
	b.Update() // drawing may have found more to ask
	return b.hasAllData() && !sat.poster.Cast.Incomplete
}

// Shoot saves the picture that the user wants, or films a clip's next frame, unless something has yet to arrive. Call it
// at every frame while Model.Shooting.
func (b *Board) Shoot() {
	const pictureScale, mostRows = 2, 16_000 // browsers limit a canvas's rows of pixels
	m := b.Model
	measure := func() float64 {
		sat := b.pose()
		return sat.poster.Height(m.Host.Blank(1, 1, 1), sat.frame)
	}
	switch {
	case m.Filming != nil:
		film, height := m.Host.Film()
		if film != nil && b.drawWhole(func() paint.Surface { return film }, height) {
			b.keepFrame()
		}
	case m.Wanted == model.StillShot:
		height := measure()
		blank := func() paint.Surface {
			return m.Host.Blank(paint.PosterWidth, height, min(pictureScale, mostRows/height))
		}
		if b.drawWhole(blank, height) {
			m.Wanted = model.NoShot
			m.Host.SavePicture(m.PictureStem() + ".png")
			b.Changed()
		}
	case m.Wanted == model.ClipShot:
		plan, err := m.ClipPlan()
		if plan == nil && err == nil {
			return
		}
		if err == nil {
			err = m.Host.StartFilm(paint.PosterWidth, measure())
		}
		if err == nil {
			m.StartClip(plan)
		} else {
			m.Dialog, m.Problem = "", "No clip was made: "+err.Error()+"."
		}
		m.Wanted = model.NoShot
		b.Changed()
	}
}

func (b *Board) keepFrame() {
	m := b.Model
	if m.Host.AddFrame() {
		m.AdvanceClip()
	} else {
		m.StopClip(false)
		m.Problem = "No clip was made: the browser's video encoder failed."
	}
	if m.Filming == nil {
		b.Changed()
	}
}
