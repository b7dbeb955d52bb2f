package panel_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/recorder/event"
)

// With async scheduling, the simulator schedules a step and the one after it at the same time.
func openAsync(t *testing.T, fragment string) *viewertest.Page {
	t.Helper()
	return viewertest.Open(t, viewertest.SiteOf("run.jsonl", namedByID.File(t)), fragment)
}

func TestKeysTellStepsThatShareATimeApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openAsync(t, "step=2")
		second := p.View.Time
		p.Key("ArrowLeft")
		if p.View.Time != second {
			t.Fatalf("steps 1 and 2 are at %g and %g", p.View.Time, second)
		}
		for _, move := range []struct{ key, step string }{
			{"ArrowLeft", "1"}, {"ArrowLeft", "1"}, {"ArrowRight", "2"}, {"ArrowRight", "3"}, {"Home", "1"}, {"ArrowRight", "2"}, {"Home", "1"},
		} {
			p.Key(move.key)
			p.Shows("#step", "^step "+move.step+" of")
			p.Reload().Shows("#step", "^step "+move.step+" of")
		}
	})
}

func TestALinkToAPrefillLandsOnAStepThatPrefills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openAsync(t, "t=0")
		p.Do(action.Unfold{Name: "ttft", Open: true})
		for req := 1; req <= 60; req += 7 {
			p.Do(action.SelectRequest(req))
			p.Click("#ttft button", "^prefill")
			for _, page := range []*viewertest.Page{p, p.Reload()} {
				step := page.Current().State().Last
				if !slices.ContainsFunc(step.Grants, func(g event.Grant) bool { return g.Req == req && !g.Decode }) {
					t.Errorf("%s: step %d does not prefill it", page.Address(), step.Step)
				}
			}
		}
	})
}
