package panel_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/story"
	"github.com/kvreel/kvreel/app/internal/viewertest"
)

func inPlayground(t *testing.T, name string, test func(*testing.T, *viewertest.Page)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, viewertest.Open(t, viewertest.Site{}, "mode=playground")) })
	})
}

func send(p *viewertest.Page, prompt string) {
	p.Fill("^prompt$", prompt)
	p.Click("form", "Send")
}

func reached(p *viewertest.Page, title string) bool {
	return slices.ContainsFunc(p.All(".playground-goals .done"), func(e *viewertest.Element) bool { return strings.HasPrefix(e.Text(), title) })
}

// hints does what each hint says, and no more.
var hints = map[string]func(*viewertest.Page){
	"Send the same prompt again.": func(p *viewertest.Page) { p.Click("form", "Send") },
	"Send new prompts until the pool overflows.": func(p *viewertest.Page) {
		for _, prompt := range []string{"Tell me a joke.", "What is the capital of Peru?"} {
			p.Key("End")
			send(p, prompt)
		}
	},
	"Send a burst: they cannot all start at once.": func(p *viewertest.Page) { p.Click("button", "^Send a burst$") },
	"Send a burst, and let the replies grow.":      func(p *viewertest.Page) { p.Click("button", "^Send a burst$") },
}

func TestEachGoalIsReachedByFollowingItsHint(t *testing.T) {
	follow := func(t *testing.T, p *viewertest.Page, g story.Goal) {
		hints[g.Hint](p)
		p.Key("End")
		if !reached(p, g.Title) {
			t.Errorf("%q does not lead to %q: %s", g.Hint, g.Title, p.Address())
		}
	}
	for dawdle := 0.0; dawdle < 15; dawdle += 1.5 { // by the last, the first request has ended
		for _, g := range story.Goals {
			inPlayground(t, fmt.Sprint(g.Title, " after ", dawdle), func(t *testing.T, p *viewertest.Page) {
				p.Do(action.Seek{Time: p.View.Time + dawdle})
				p.Shows(".playground-score", "^0 of 4")
				follow(t, p, g)
				p.Key("Home")
				p.Shows(".playground-score", "^0 of 4") // nothing has happened by then
			})
		}
	}
	inPlayground(t, "in turn", func(t *testing.T, p *viewertest.Page) {
		for _, g := range story.Goals {
			if !reached(p, g.Title) {
				p.Shows(".playground-goals .next", "^"+g.Title+" "+g.Hint)
				follow(t, p, g)
			}
		}
		p.Shows("#score", "^4 of 4 goals reached$")
	})
}

func TestThePlaygroundOpensOnARequestAndAnnouncesWhatHappens(t *testing.T) {
	inPlayground(t, "first", func(t *testing.T, p *viewertest.Page) {
		if len(p.Current().State().Running) != 1 || !p.View.Playing {
			t.Errorf("it opens at %+v, with %d running", p.View, len(p.Current().State().Running))
		}
		p.Shows("[aria-live=polite]", "^A's prompt is new, so all its 10 tokens are computed")
		p.Click("form", "Send")
		p.PlayFor(1.5)
		p.Shows("[aria-live=polite]", "^B finds 8 of its 10 tokens in the cache")
		p.Shows("#totals", "^8 of 20 tokens hit · 0 evictions · 0 preemptions$")
		p.Click("button", "^One step back$")
		p.Click("button", "^One step back$")
		p.Shows("#caption", "^A's prompt")
		p.Click("option", "^2×")
		p.Click("button", "^Restart$")
		if p.PlayFor(1); p.View.Time < 1.9 || p.View.Time > 2.1 {
			t.Errorf("a second from the start at twice the speed is %v", p.View.Time)
		}
	})
	for title, want := range map[string]string{"How are you": "^C is too short ever to hit", "Another first word": "^C gets no cache hit.*differs in its first block", "Exactly two": "^C finds 4 of its 8.*last token"} {
		inPlayground(t, title, func(_ *testing.T, p *viewertest.Page) {
			p.Key("End")
			p.Click(".playground-goals button", "goals")
			p.Click("dialog button", title)
			p.PlayFor(4)
			p.Shows("#caption", want)
			p.Click(".playground-goals button", "goals")
			p.Click("#story button", "A has finished")
			p.Shows("#caption", "^A has finished")
			p.Shows("#story", `^\(absent\)$`)
		})
	}
}

func TestARejectedRequestIsNeverCalledFinished(t *testing.T) {
	for _, tokens := range []int{30, 40} { // one outgrows the pool, and the other never fits
		inPlayground(t, fmt.Sprint(tokens), func(t *testing.T, p *viewertest.Page) {
			p.Click("option", "^8 blocks")
			p.Key("End")
			send(p, strings.Repeat("a ", tokens))
			p.Key("End")
			p.Shows("#caption", "^B is rejected as too long")
			texts := p.Canvas("stage").Texts
			if n := strings.Count(strings.Join(texts, " "), "finished"); n > 1 { // A has
				t.Errorf("the picture says %q", texts)
			}
		})
	}
}

func TestNothingSentIsDropped(t *testing.T) {
	arrived := func(p *viewertest.Page) int {
		p.Key("End")
		return p.Current().State().Totals.Requests
	}
	inPlayground(t, "after a pause", func(t *testing.T, p *viewertest.Page) {
		p.Click("button", "^Send twice$")
		p.PlayFor(0.5)
		p.Click("button", "^Pause$")
		p.Shows("#sent", "^3 of 40 prompts sent · 1 to come")
		send(p, "Another one")
		p.Key("Home")
		send(p, "And one before them all")
		if n := arrived(p); n != 5 {
			t.Errorf("%d of 5 arrived", n)
		}
	})
	inPlayground(t, "before the worker answers", func(t *testing.T, p *viewertest.Page) {
		p.Hurried = true
		p.Do(action.SendBurst{})
		p.Do(action.SendPrompt{})
		p.Do(action.ToggleStage{})
		p.Hurried = false
		if n := arrived(p); n != 7 {
			t.Errorf("%d of 7 arrived", n)
		}
	})
	inPlayground(t, "at the limit", func(t *testing.T, p *viewertest.Page) {
		for range 8 {
			p.Do(action.SendBurst{})
		}
		p.Shows("#notice", "^Nothing was sent: the playground holds at most 40 prompts, and has 36")
		if n := arrived(p); n != 36 {
			t.Errorf("%d of 36 arrived", n)
		}
	})
	inPlayground(t, "on starting over, or leaving", func(t *testing.T, p *viewertest.Page) {
		p.Do(action.SendBurst{})
		p.Click("button", "^Start over$")
		fresh := arrived(p)
		p.Travel(-1)
		back := arrived(p)
		p.Do(action.CloseFile{Ref: p.Current().Ref})
		p.Click("button", "^Playground$")
		if again := arrived(p); fresh != 1 || back != 6 || again != 6 {
			t.Errorf("%d arrive after starting over, %d after Back and %d on coming again", fresh, back, again)
		}
	})
}

func TestAnotherPoolShowsTheSameMoment(t *testing.T) {
	inPlayground(t, "paused", func(t *testing.T, p *viewertest.Page) {
		p.Do(action.SendBurst{})
		p.Do(action.SetSpeed{Speed: 2})
		p.Do(action.Seek{Time: 7})
		p.Click("button", "^Pause$")
		p.Click("option", "^16 blocks")
		if v, st := p.View, p.Current().State(); v.Time != 7 || v.Playing || v.Speed != 2 || st.Pool.Capacity() != 16 || st.Totals.Requests != 6 {
			t.Errorf("it shows %+v, with %d blocks and %+v", v, st.Pool.Capacity(), st.Totals)
		}
	})
}

func TestThePlaygroundsLinkReopensWhatWasSent(t *testing.T) {
	const awkward = `<img src=x onerror=alert(1)> &sent=1:x #%zz @ 你好 🙂`
	same := func(t *testing.T, p, again *viewertest.Page) {
		t.Helper()
		p.View.Playing = false
		if !slices.Equal(again.Playground.Sent, p.Playground.Sent) || again.Playground.Blocks != 16 || again.View != p.View ||
			again.Current().State().Totals != p.Current().State().Totals || again.Problem != "" {
			t.Errorf("%s opens %+v at %+v, not %+v at %+v; problem: %s", p.Address(), again.Playground, again.View, p.Playground, p.View, again.Problem)
		}
	}
	inPlayground(t, "shared", func(t *testing.T, p *viewertest.Page) {
		send(p, awkward)
		p.Click("button", "^Send twice$")
		p.Click("option", "^16 blocks")
		p.PlayFor(2)
		p.Fill("^prompt$", "half typ")
		again := p.Reload()
		if same(t, p, again); again.Value("^prompt$") != "half typ" || again.Playground.Sent[1].Prompt != awkward || len(again.All("img")) > 0 {
			t.Errorf("a reload has %+v", again.Playground)
		}
		for range 2 { // on the stage and in the workbench
			p.Do(action.ShowDialog{Name: model.ShareDialog})
			p.Shows("dialog", "The link holds the text that you have typed")
			_, fragment, _ := strings.Cut(p.All("#copy-link")[0].Attrs["data-value"], "#")
			same(t, p, viewertest.Open(t, viewertest.Site{}, fragment))
			p.Do(action.ShowDialog{})
			p.Do(action.ToggleStage{})
		}
	})
	inPlayground(t, "typed over another", func(t *testing.T, p *viewertest.Page) {
		p.Type("mode=playground&sent=1:Hi&t=1.5")
		p.Shows("#caption", "^A is too short")
		if p.Type("mode=playground&t=0"); p.Playground.Sent[0].Prompt != "Hi" {
			t.Errorf("changing the moment by hand leaves %+v", p.Playground)
		}
	})
}

func TestABadLinkToThePlaygroundIsRefused(t *testing.T) {
	for query, want := range map[string]string{
		strings.Repeat("sent=1:a&", 41):                   "it has 41 prompts, and the most is 40",
		strings.Repeat("sent=1:a&", 5000):                 "it has 5000 prompts",
		"sent=1:" + strings.Repeat("a", 1<<20):            "its prompt 1 has more than 160 characters",
		"sent=1:a&sent=2:b%E4%B":                          "its text is damaged",
		"sent=1:a&sent=2:b%E4%BD":                         "its prompt 2 is damaged",
		"sent=1:a&sent=2":                                 "its prompt 2 is damaged",
		"sent=NaN:a":                                      "its prompt 1 is damaged",
		"sent=-1:a":                                       "its prompt 1 is damaged",
		"sent=1e300:a":                                    "its prompt 1 is damaged",
		"pool=1000000000":                                 `it has no pool of "1000000000" blocks`,
		"sent=1:a&pool=" + url.QueryEscape("<b>many</b>"): `it has no pool of "<b>many</b>" blocks`,
	} {
		inPlayground(t, want, func(t *testing.T, p *viewertest.Page) {
			viewertest.Open(t, viewertest.Site{}, "mode=playground&"+query).Shows("#problem", "was not opened, because "+want)
			p.Do(action.SendBurst{})
			p.Type("mode=playground&" + query)
			if p.Shows("#problem", want); len(p.Playground.Sent) != 6 || !p.InPlayground() {
				t.Errorf("it leaves %+v", p.Playground)
			}
		})
	}
}

func TestABurstAndTwentyQuickSendsOnPhones(t *testing.T) {
	const controls = 270 // pixels of the screen's height that the picture does not get
	for _, screen := range [][2]float64{{360, 640}, {375, 553}, {390, 844}, {430, 740}} {
		for _, theme := range []string{"dark", "light"} {
			inPlayground(t, fmt.Sprint(screen, theme), func(t *testing.T, p *viewertest.Page) {
				p.Type("mode=playground&speed=10&theme=" + theme + "&pool=" + map[string]string{"dark": "24", "light": "12"}[theme])
				stage := p.Canvas("stage")
				stage.Pane.Resize(screen[0]-16, screen[1]-controls)
				p.Click("button", "^Send a burst$")
				p.Hurried = true
				for i := range 20 {
					send(p, fmt.Sprint("Quick question number ", i%7, ", please."))
					p.Frame(0.02)
				}
				p.Hurried = false
				for p.View.Playing {
					p.PlayFor(1)
					if p.Shows(".failure", `^\(absent\)$`); len(stage.Texts) == 0 || p.Problem != "" {
						t.Fatalf("at %v s nothing is drawn; problem: %q", p.View.Time, p.Problem)
					}
				}
				if totals := p.Current().State().Totals; totals.Finished != 26 {
					t.Errorf("it ends with %+v", totals)
				}
			})
		}
	}
}

func TestChangesMadeBeforeTheWorkerAnswersAllCount(t *testing.T) {
	inPlayground(t, "two prompts and a pool", func(t *testing.T, p *viewertest.Page) {
		p.Model.Send(model.Sent{Prompt: "One?"})
		p.ResizePlayground(24)
		p.Model.Send(model.Sent{Prompt: "Two?"})
		p.Wait()
		if got := p.Playground.Script; len(got.Sent) != 3 || got.Blocks != 24 || p.Current().Header().Settings.NumBlocks != 25 {
			t.Errorf("it shows %+v", got)
		}
	})
}

// The worker's program may be many seconds away, so a click must not seem to do nothing.
func TestTheWaitForThePlaygroundShows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, viewertest.SiteOf("run.jsonl", viewertest.Brief.File(t)), "")
		p.Hurried = true
		p.Do(action.OpenPlayground{})
		p.Frame(0)
		p.Shows("#progress", "^Simulating playground")
		p.Wait()
		p.Do(action.SendPrompt{})
		p.Frame(0)
		p.Shows("#progress", "absent")
	})
}
