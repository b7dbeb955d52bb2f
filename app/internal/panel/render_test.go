package panel_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/work"
)

// Every screen is rendered before its panels have asked anything, and again once they have their answers.
func TestRenderingChangesNothingAndAsksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "step=60")
		calls := 0
		p.Fail = func(work.Call) string {
			calls++
			return ""
		}
		render := func(after action.Action) {
			state := func() string { return fmt.Sprintf("%+v %+v %v %d", *p.Model, *p.Current(), p.Entries, calls) }
			before := state()
			p.Render()
			if state() != before {
				t.Errorf("rendering after %s has changed\n%s, which is now\n%s", action.Encode(after), before, state())
			}
		}
		var screens []action.Action
		for _, tab := range p.All("#requests .tabs button") {
			screens = append(screens, p.ActionOf(tab))
		}
		screens = append(screens, action.SelectRequest(5), action.Select{Block: 5}, action.SelectRange{From: 0.1, To: 0.5},
			action.ShowDialog{Name: model.OpenDialog}, action.ShowDialog{Name: model.HelpDialog}, action.ShowDialog{Name: model.ShareDialog},
			action.EditCue{Index: -1}, action.OpenWhatIf{}, action.SubmitWhatIf{}, action.ShowFile{Ref: p.Current().Ref}, action.ToggleStage{}, action.OpenPlayground{})
		for _, a := range screens {
			p.Board.Do(a)
			render(a)
			p.Wait()
			render(a)
			p.Shows(".failure", `^\(absent\)$`)
		}
		if calls == 0 {
			t.Error("no call was counted")
		}
	})
}

func TestAPanelIsShownOnlyIfTheViewHasIt(t *testing.T) {
	for panels, want := range map[string]string{
		"":                  "[timeline pool scheduler requests detail]",
		"nosuch":            "[timeline pool scheduler requests detail]",
		"pool,log":          "[pool log]",
		"detail":            "[detail]",
		"requests,log,pool": "[pool requests log]",
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := cells(openBrief(t, "t=1&panels="+panels)); got != want {
				t.Errorf("panels=%s shows %s, not %s", panels, got, want)
			}
		})
	}
}

// cells lists the workbench's open panels.
func cells(p *viewertest.Page) string {
	var open []string
	for _, e := range p.All(".columns section") {
		if len(e.All(".expand")) == 0 {
			open = append(open, e.Attrs["id"])
		}
	}
	return fmt.Sprint(open)
}

func TestTheGuidesPanelWorks(t *testing.T) {
	source, errSource := os.ReadFile("guide_test.go")
	guide, errGuide := os.ReadFile("../../../docs/internals/contributing.md")
	_, example, found := strings.Cut(string(source), "guide's example.\n\n")
	if err := errors.Join(errSource, errGuide); err != nil || !found || !strings.Contains(string(guide), example) {
		t.Errorf("the guide's example is not that of guide_test.go: %v", err)
	}
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=1")
		p.Click("button", "^Longest$")
		name := p.Shows("#requests .scroll", `^\d+ tokens: (\S+)`)[1]
		p.Click("#requests button", "^"+name+"$")
		p.Reload().Shows("#requests .scroll", name)
		p.Shows("#detail h2", "^"+name+"$")
	})
}
