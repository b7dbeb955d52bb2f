package panel_test

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/store"
)

// tourScenes simulates the opening loop and the tour, once.
var tourScenes = sync.OnceValues(func() (viewertest.Site, error) {
	site := viewertest.Site{Files: map[string]work.File{}}
	for _, s := range scene.List() {
		var file bytes.Buffer
		w, err := store.NewWriter(&file, s.Header(), store.Options{Compression: store.Zstd})
		if err != nil {
			return site, err
		}
		if err := errors.Join(s.Run(w.Write), w.Close()); err != nil {
			return site, err
		}
		exhibit := shell.Exhibit{Name: s.Name, Title: s.Title, About: s.About, URL: s.Name, Tour: s.Tour > 0}
		if n := len(s.Replicas()); n > 1 {
			exhibit.URL, exhibit.Replicas, exhibit.Stage = "", n, true
		}
		if label, choices, usual := s.Control(); choices != nil {
			exhibit.Control = &shell.Control{Label: label, Choices: choices, Usual: usual}
		}
		site.Config.Gallery, site.Files[s.Name] = append(site.Config.Gallery, exhibit), viewertest.File{Contents: file.Bytes()}
		if s.Name == scene.Opening {
			site.Config.TourRun, site.Files[shell.DefaultFile] = s.Header().RunID, site.Files[s.Name]
		}
	}
	return site, nil
})

func tourSite(t *testing.T) viewertest.Site {
	t.Helper()
	site, err := tourScenes()
	if err != nil {
		t.Fatal(err)
	}
	return site
}

// onTour runs a test on the public site, at a fragment.
func onTour(t *testing.T, fragment string, test func(t *testing.T, p *viewertest.Page)) {
	t.Helper()
	site := tourSite(t)
	synctest.Test(t, func(t *testing.T) { test(t, viewertest.Open(t, site, fragment)) })
}

// tourCanvases gives the least room that the tour's picture has in each window. The browser tests hold the page to it.
var tourCanvases = map[string][2]float64{
	"1280×720": {1220, 470}, "360×640": {344, 370}, "375×553": {359, 285}, "390×844": {374, 540}, "430×740": {414, 470},
}

var writtenNumber = regexp.MustCompile(`\b\d+(?:[,.]\d+)*`)

func TestEveryCaptionPointsAtWhatIsDrawn(t *testing.T) {
	for _, e := range tourSite(t).Config.Gallery {
		choices := []string{""}
		if e.Control != nil {
			choices = e.Control.Choices
		}
		for _, choice := range choices {
			t.Run(e.Name+" "+choice, func(t *testing.T) {
				onTour(t, "mode=tour&t=0&scene="+e.Name+"&choice="+choice, func(t *testing.T, p *viewertest.Page) {
					if len(p.Current().Cues) == 0 {
						t.Fatal("it has no stops: ", p.Problem)
					}
					for i := range p.Current().Cues {
						p.Do(action.GoToCue{Index: i})
						for window, size := range tourCanvases {
							p.Canvas("stage").Resize(size[0], size[1])
							checkStop(t, p, fmt.Sprint("stop ", i+1, " at ", window))
						}
					}
				})
			})
		}
	}
}

func checkStop(t *testing.T, p *viewertest.Page, where string) {
	t.Helper()
	canvas := p.Canvas("stage")
	drawn := strings.Join(canvas.Texts, " | ")
	for _, number := range writtenNumber.FindAllString(p.Text("#caption"), -1) {
		if !slices.Contains(writtenNumber.FindAllString(drawn, -1), number) {
			t.Errorf("%s: %s is not in the picture: %s", where, number, drawn)
		}
	}
	stage, _ := canvas.Pane.(*pane.Stage)
	for spotted := range strings.SplitSeq(p.View.Spot, ",") {
		found := false
		for part, area := range stage.Parts {
			found = found || (slide.Lists(spotted, part) && area.W > 0 && area.H > 0)
		}
		if !found {
			t.Errorf("%s: the spotlight is on %q, which is not drawn", where, spotted)
		}
	}
}

func TestTheTourLeadsThroughEveryStopToThePlayground(t *testing.T) {
	onTour(t, "", func(t *testing.T, p *viewertest.Page) {
		p.ReducedMotion = true // which goes straight to each stop
		p.Click("button", "^Take the tour$")
		scenes, _ := p.Tour()
		for place, e := range scenes {
			for _, cue := range p.Current().Cues {
				p.Shows("#caption", "^"+regexp.QuoteMeta(cue.Title+" "+cue.Caption)+"$")
				if got := p.Value("Scene"); got != e.Name {
					t.Fatalf("scene %d is %s", place+1, got)
				}
				p.Click("button", "^Next$")
			}
		}
		p = p.Reload()
		p.Shows(".recap", "^1. The KV cache .* 10. At production size")
		if got := p.Value("record command") + "\n" + p.Value("view command"); got != "kvreel record -o events.jsonl -- vllm serve MODEL\nkvreel view events.jsonl" {
			t.Errorf("the commands are %q", got)
		}
		p.Click("button", "^Back$")
		p.Shows("#caption", "^The fix")
		p.Click("button", "^Next$")
		p.Click("#next", "^Playground$")
		p.Shows("h1", "^Playground$")
	})
}

func TestAControlRerunsTheSceneAtTheSameStop(t *testing.T) {
	onTour(t, "mode=tour&scene=preemption&t=10.5", func(t *testing.T, p *viewertest.Page) {
		p.Shows("#caption", "^Preemption")
		p.Click(".tour-choices button", "^12$")
		for _, p := range []*viewertest.Page{p, p.Reload()} {
			p.Shows("#caption", "^No preemption")
			p.Shows(".tour-choices [aria-pressed=true]", "^12$")
			if blocks := p.Current().State().Pool.Capacity(); blocks != 12 || !strings.Contains(p.Address(), "choice=12") {
				t.Errorf("%s has %d blocks", p.Address(), blocks)
			}
		}
		p.Click(".tour-choices button", "^8$")
		if p.Shows("#caption", "^Preemption"); strings.Contains(p.Address(), "choice") {
			t.Errorf("the usual choice has the address %s", p.Address())
		}
		p.Travel(-1)
		p.Shows("#caption", "^No preemption")
		p.Type("mode=tour&scene=preemption&t=10.5")
		p.Shows("#caption", "^Preemption")
	})
}

// The finale's captions speak of "many seconds", "under a second" and "far sooner".
func TestTheFinalesFixHelps(t *testing.T) {
	onTour(t, "mode=tour&scene=production&t=0", func(t *testing.T, p *viewertest.Page) {
		for _, stop := range []struct {
			choice string
			index  int
			drawn  string
		}{
			{"full", 2, `peak \|? ?9\.\d\d s`},
			{"full", 5, `TTFT, mean .*9\d\.\d% lower, better.*Hit rate .*1\d\.\d points higher, better`},
			{"half", 2, `peak \|? ?\d+ ms`},
			{"half", 5, `TTFT, mean \| \d\d\.\d times as high, worse`},
		} {
			p.Do(action.Choose{Choice: stop.choice})
			p.Do(action.GoToCue{Index: stop.index})
			if drawn := strings.Join(p.Canvas("stage").Texts, " | "); !regexp.MustCompile(stop.drawn).MatchString(drawn) {
				t.Errorf("under %s, stop %d shows %s", stop.choice, stop.index+1, drawn)
			}
		}
	})
}

func TestTheSpotlightGoesWhileTimeRuns(t *testing.T) {
	onTour(t, "", func(t *testing.T, p *viewertest.Page) {
		if p.View.Time != p.Current().Cues[0].Time {
			t.Errorf("the opening loop starts at %v s, with nothing to see", p.View.Time)
		}
		if p.View.Spot != "" || !slide.Lists(p.View.Hide, slide.Null) {
			t.Errorf("the opening loop spotlights %q and hides %q", p.View.Spot, p.View.Hide)
		}
		p.Do(action.OpenExhibit{Name: "paging"})
		spots := []string{p.View.Spot}
		p.Click("button", "^Next$")
		p.PlayFor(0.2)
		spots = append(spots, p.View.Spot)
		p.PlayFor(3)
		if spots = append(spots, p.View.Spot); !slices.Equal(spots, []string{"memory", "", "table:1,blocks:1"}) {
			t.Errorf("the spotlight was on %q", spots)
		}
	})
}

func TestAnAddressThatNamesNoSceneSaysSo(t *testing.T) {
	onTour(t, "scene=nosuch", func(_ *testing.T, p *viewertest.Page) {
		p.Shows("#problem", `the scene "nosuch", which this site does not have`)
		p.Type("scene=paging&choice=5")
		p.Shows("#problem", `the choice "5", which the scene "paging" does not have`)
	})
	own := viewertest.SiteOf("mine.jsonl", tourSite(t).Files["paging"])
	synctest.Test(t, func(t *testing.T) {
		viewertest.Open(t, own, "scene=nosuch").Shows("#notice", `"nosuch", but this site has no scenes`)
	})
}

func TestASceneThatHangsShowsThatItIsLoading(t *testing.T) {
	public := tourSite(t)
	hung, _ := public.Files["slabs"].(viewertest.File)
	hung.Delay = 10 * time.Minute
	site := viewertest.Site{Config: public.Config, Files: map[string]work.File{"kv-cache": public.Files["kv-cache"], "slabs": hung}}
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, site, "mode=tour&scene=kv-cache&speed=100")
		p.PlayFor(60) // which reaches the end, and turns the scene
		p.Shows("#progress", "^Reading slabs")
		p.Click("#progress button", "^Cancel$")
		p.PlayFor(1)
		if p.Shows("#progress", "absent"); p.View.Scene != "kv-cache" {
			t.Errorf("it has gone on to %q", p.View.Scene)
		}
	})
}

func TestTheTourRemembersTheTheme(t *testing.T) {
	onTour(t, "", func(t *testing.T, p *viewertest.Page) {
		p.Do(action.ToggleTheme{})
		p.Click("button", "^Take the tour$")
		later := viewertest.Start(t, &viewertest.Window{Site: p.Site, Entries: []viewertest.Entry{{}}, Stored: p.Stored})
		if later.Wait(); p.Theme() != "dark" || later.Theme() != "dark" {
			t.Errorf("the tour is %s, and a later visit %s", p.Theme(), later.Theme())
		}
	})
}
