package panel_test

import (
	"io"
	"log"
	"os"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/panel"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/work"
)

func openBrief(t *testing.T, fragment string) *viewertest.Page {
	t.Helper()
	return viewertest.Open(t, viewertest.SiteOf("brief.jsonl", viewertest.Brief.File(t)), fragment)
}

func addCue(p *viewertest.Page, title string) {
	tab := p.View.Tab
	p.Key("c")
	p.Fill("cue-title", title)
	p.Do(action.ShowTab{Name: tab})
}

// fragile is a tab that panics wherever it is told to.
type fragile struct {
	pane.Base
	where *string
}

func (f *fragile) at(where string) {
	if *f.where == where {
		panic("in " + where)
	}
}

func (f *fragile) Paint(*pane.Context, pane.Canvas)   { f.at("Paint") }
func (f *fragile) Click(*pane.Context, *pane.Gesture) { f.at("Click") }

type fragileTab struct{ picture fragile }

func (f *fragileTab) Update(*panel.Context) { f.picture.at("Update") }

func (f *fragileTab) Render(c *panel.Context) ui.Part {
	f.picture.at("Render")
	return ui.Group{ui.P("", "all is well"), c.Picture("fragile", &f.picture, "")}
}

func TestAPanicCostsOnlyItsPanel(t *testing.T) {
	log.SetOutput(io.Discard)
	defer log.SetOutput(os.Stderr)
	where := ""
	panel.Register(t, panel.Spec{Name: "fragile", Title: "Fragile", Place: panel.Tab, Order: 99, New: func() panel.Panel {
		return &fragileTab{fragile{where: &where}}
	}})
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "step=30")
		addCue(p, "unsaved")
		p.Click("button", "^Fragile$")
		for i, place := range []string{"Update", "Render", "Paint", "Click"} {
			p.Shows("#requests", "all is well")
			where = place
			picture := p.Canvas("fragile")
			picture.Click(picture.At(0.5, 0.5))
			p.Shows("#requests .failure", `“Fragile” could not be shown: kvreel has a bug \(in `+place+`\)`)
			if n := len(p.All(".failure")); n != 1 {
				t.Errorf("a panic in %s has cost %d panels", place, n)
			}
			before := p.Text("#step")
			p.Do(action.Step{By: 5 + i})
			if p.Text("#step") == before {
				t.Errorf("after a panic in %s, the page does not step", place)
			}
			where = ""
			p.Click(".failure button", "Try again")
		}
		p.Shows("#requests", "all is well")
		p.Shows("#caption", "unsaved")
	})
}

func TestAFailedQueryIsSaidAndCanBeRetried(t *testing.T) {
	for _, c := range []struct {
		fragment, method, where, answer string
	}{
		{"tab=table", work.Requests.Name, "#requests", "of 24"},
		{"tab=prefixes", work.Prefixes.Name, "#requests", "blocks"},
		{"tab=events", work.Log.Name, "#requests", "arrives"},
		{"tab=lanes", work.Lanes.Name, "#requests", "prefill"},
		{"block=5", work.Block.Name, "#detail", "filled by"},
		{"req=5", work.Request.Name, "#detail", "first token"},
		{"", work.Summary.Name, "#detail", "TTFT"},
	} {
		synctest.Test(t, func(t *testing.T) {
			site := viewertest.SiteOf("brief.jsonl", viewertest.Brief.File(t))
			calls := 0
			p := viewertest.Start(t, &viewertest.Window{Site: site, Entries: []viewertest.Entry{{Fragment: "step=60&" + c.fragment}}, Fail: func(call work.Call) string {
				if call.Method != c.method {
					return ""
				}
				calls++
				return "the disk is gone"
			}})
			p.Wait()
			p.Shows(c.where, "could not be shown: the disk is gone.*Try again")
			p.Shows("#step", "^step 60 ")
			asked := calls
			p.Wait()
			if calls != asked {
				t.Errorf("%s is asked again and again", c.method)
			}
			p.Fail = nil
			p.Click(".failure button", "Try again")
			p.Shows(".failure", `^\(absent\)$`)
			p.Shows(c.where, c.answer)
		})
	}
}

func TestRetryingAfterTheWorkerHasDiedKeepsTheViewAndTheCues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "step=30")
		addCue(p, "unsaved")
		before := p.View
		p.StopWorker()
		p.Click("button", "^Table$")
		p.Shows("#requests .failure", "the analysis has stopped")
		p.Click(".failure button", "Try again")
		p.Shows(".failure", `^\(absent\)$`)
		p.Shows("#requests", "of 24")
		p.Shows("#caption", "unsaved")
		before.Tab = "table"
		if p.View != before || !p.Current().HasUnsavedCues() || len(p.Asked) > 0 {
			t.Errorf("the view is %+v, not %+v; questions: %q", p.View, before, p.Asked)
		}
	})
}
