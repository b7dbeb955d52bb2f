package panel_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/viewertest"
)

func TestATalkMayGoBackInTime(t *testing.T) {
	cues := []string{`0.3 "title":"last","place":4`, `0.6 "title":"first","place":1`, `0.6 "title":"chart","view":"picture=chart","place":3`, `0.9 "title":"second","place":2`}
	inTalk(t, "mode=stage&autoplay=0", cues, func(t *testing.T, p *viewertest.Page) {
		wantOn(t, p, "first", 0.6)
		p.Key("PageDown")
		p.PlayFor(1)
		wantOn(t, p, "second", 0.9)
		p.Key("PageDown")
		wantOn(t, p, "chart", 0.6)
		wantOn(t, p.Reload(), "chart", 0.6)
		p.Key(".", "PageDown") // a clicker's key for blanking steps, and the talk keeps its place
		wantOn(t, p, "last", 0.3)
		p.Key("PageUp", "PageUp", "PageUp", "PageUp")
		wantOn(t, p, "first", 0.6)

		p.Key(" ")
		var seen []int
		for p.View.Playing {
			p.PlayFor(0.1)
			seen = slices.Compact(append(seen, p.CueIndex()))
		}
		if fmt.Sprint(seen) != "[0 1 2 3]" {
			t.Errorf("playing goes through the cues %v", seen)
		}

		p.Key("e", "Shift+ArrowUp", "Shift+ArrowUp", "Shift+ArrowUp", "Shift+ArrowUp")
		wantTitles(t, p, "last first second chart")
		p.Fill("cue-notes", "Mine")
		p.Fill("talk-title", "Backwards")
		p.Click("#cues button", "one HTML file")
		copied := viewertest.Open(t, p.Copies[0], "")
		wantTitles(t, copied, "last first second chart")
		wantOn(t, copied, "last", 0.3)
		if got := copied.Prompter(); got.Talk != "Backwards" || got.Notes != "Mine" {
			t.Errorf("the copy has %+v", got)
		}
	})
}

func TestACueAtTheStartIsNotSkipped(t *testing.T) {
	cues := []string{`0 "title":"zero","view":"picture=chart"`, `0.2 "title":"next"`}
	inTalk(t, "mode=stage&autoplay=0", cues, func(t *testing.T, p *viewertest.Page) {
		wantOn(t, p, "zero", 0)
		if p.View.Picture != "chart" {
			t.Error("the cue's picture is not shown")
		}
		p.Key("PageDown", "Home", "PageDown")
		wantOn(t, p, "zero", 0)
	})
	inTalk(t, "autoplay=0", cues, func(t *testing.T, p *viewertest.Page) {
		p.Key("PageDown")
		wantOn(t, p, "zero", 0)
	})
	inTalk(t, "mode=stage&autoplay=1", cues, func(t *testing.T, p *viewertest.Page) {
		p.PlayFor(1)
		if p.CueIndex() != 0 || p.View.Time != 0 || p.View.Picture != "chart" {
			t.Errorf("after a second, playing is at %v with the picture %q", p.View.Time, p.View.Picture)
		}
	})
}

func TestPausingOnTheWayToACueEndsTheHurry(t *testing.T) {
	for _, pause := range []action.Action{action.TogglePlaying{}, action.Step{By: 1}, action.ShowDialog{Name: model.ShareDialog}} {
		inTalk(t, "mode=stage&t=0.1&speed=0.05", threeCues[2:], func(t *testing.T, p *viewertest.Page) {
			p.Key("PageDown")
			p.PlayFor(1)
			p.Do(pause)
			before := p.View.Time
			p.Do(action.TogglePlaying{})
			p.PlayFor(1)
			if played := p.View.Time - before; before < 0.2 || played < 0.049 || played > 0.051 {
				t.Errorf("after %T at %v, a second at 0.05× plays %v s", pause, before, played)
			}
		})
	}
}

func TestAClickerDoesNoHarm(t *testing.T) {
	cues := []string{`0.3 "title":"one","req":2,"view":"picture=time"`, `0.6 "title":"two"`}
	inTalk(t, "mode=stage&autoplay=0", cues, func(t *testing.T, p *viewertest.Page) {
		before := p.View
		if !p.Board.Key("F5", nil) {
			t.Error("F5 is left to the browser, which reloads")
		}
		p.Key("Escape", "PageUp", "ArrowLeft", "b")
		p.Find("#blank", "blank")
		p.Key("PageDown") // which only shows the screen again
		p.Shows("#blank", "absent")
		if p.View != before {
			t.Errorf("the view has become\n%+v, from\n%+v", p.View, before)
		}
		p.Key("ArrowDown", "PageDown", "ArrowRight")
		p.PlayFor(1)
		wantOn(t, p, "two", 0.6) // the last cue does not play on

		p.Key("s")
		if p.Board.Key("F5", nil) || p.Board.Key("b", nil) || p.Board.Key("ArrowDown", nil) {
			t.Error("the workbench takes a clicker's key")
		}
	})
}

func TestThePresentersWindow(t *testing.T) {
	inTalk(t, "t=0.3&tab=cues", threeCues, func(t *testing.T, p *viewertest.Page) {
		p.NoPopups = true
		p.Key("p")
		p.Shows("#problem", "blocked.*Allow pop-ups")
		p.NoPopups = false
		p.Key("e")
		p.Click(".theatre button", "^Presenter$")
		p.Shows("#cues", "absent")
		time.Sleep(61500 * time.Millisecond)
		want := model.Prompter{Talk: p.Current().Header().Title, Place: "Cue 1 of 3", Timer: "01:01", Title: "one", Notes: "Say hello", NextTitle: "two", NextText: "The second"}
		if got := p.Prompter(); got != want || !p.HasPresenter {
			t.Errorf("it shows %+v, not %+v", got, want)
		}
		for range 4 {
			p.Do(action.ForPresenterKey("ArrowRight"))
		}
		p.Do(action.ResetTimer{})
		if got := p.Prompter(); got.Place != "Cue 3 of 3" || got.NextTitle != "The end of the talk" || got.Timer != "00:00" {
			t.Errorf("at the end it shows %+v", got)
		}
	})
}
