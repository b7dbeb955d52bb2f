package panel_test

import (
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
)

func TestTheLayoutAndThemeOutliveAReloadAndStayOutOfLinks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=1")
		p.Do(action.Resize{Panel: "detail", Share: 0.4})
		p.Do(action.ForDividerKey("timeline", "ArrowDown"))
		p.Do(action.ForDividerKey("requests", "End"))
		p.Click("button", "^Collapse Scheduler$")
		p.Click("button", "^Fill the window with Block pool$")
		if got := cells(p); got != "[pool]" || p.Address() != "t=1" {
			t.Errorf("the window has %s, at #%s", got, p.Address())
		}
		p.Key("t")
		p.Type("t=1")

		p = p.Reload()
		if got := cells(p); got != "[timeline pool requests detail]" || p.Theme() != "dark" {
			t.Errorf("after a reload it has %s, and is %s", got, p.Theme())
		}
		for name, want := range map[string]string{"detail": "40", "timeline": "18", "requests": "15"} {
			if got := p.All("[data-divider=" + name + "]")[0].Attrs["aria-valuenow"]; got != want {
				t.Errorf("%s has %s%%, not %s%%", name, got, want)
			}
		}
		p.Key("?")
		p.Click("dialog button", "Reset the layout")
		if got := cells(p.Reload()); got != "[timeline pool scheduler requests detail]" {
			t.Errorf("after a reset it has %s", got)
		}
	})
}

func TestSelectingBringsBackTheInspector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "step=60")
		p.Click("button", "^Collapse Inspector$")
		p.Click("#running button", "")
		p.Shows("#detail", "first token")
	})
}

func TestACollapsedTimelineStillPlaysAndSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "step=60")
		p.Click("button", "^Collapse Timeline$")
		p.Click("#timeline button", "^One step on$")
		p.Shows("#timeline", "step 61 of")
		p.Click("#timeline button", "^Play$")
		if !p.View.Playing || len(p.Canvases("overview")) != 0 {
			t.Errorf("playing is %v, under %d timelines", p.View.Playing, len(p.Canvases("overview")))
		}
	})
}

func TestDamagedPreferencesGiveTheUsualLayout(t *testing.T) {
	for _, stored := range []string{"", "{", "[1]", `{"layout":{"shares":{"detail":"wide"}}}`, `{"layout":{"collapsed":["nosuch"]},"theme":"sepia"}`} {
		synctest.Test(t, func(t *testing.T) {
			site := viewertest.SiteOf("brief.jsonl", viewertest.Brief.File(t))
			p := viewertest.Start(t, &viewertest.Window{Site: site, Entries: []viewertest.Entry{{Fragment: "t=1"}}, Stored: stored})
			p.Wait()
			if got := cells(p); got != "[timeline pool scheduler requests detail]" || p.Theme() != "light" {
				t.Errorf("%s gives %s, in %s", stored, got, p.Theme())
			}
		})
	}
}

func TestAnEmbedIgnoresTheRememberedLayout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=1")
		p.Click("button", "^Collapse Block pool$")
		p.Type("t=1&embed=1&panels=pool")
		if got := cells(p.Reload()); got != "[pool]" {
			t.Errorf("the embed has %s", got)
		}
	})
}
