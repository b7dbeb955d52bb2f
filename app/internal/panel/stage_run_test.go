package panel_test

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
)

func onStage(p *viewertest.Page) string { return strings.Join(p.Canvas("stage").Texts, " ") }

func stagePart(p *viewertest.Page, name string) (area paint.Rect) {
	for part, r := range p.Canvas("stage").Pane.(*pane.Stage).Parts {
		if part == name {
			area = r
		}
	}
	return area
}

func draws(t *testing.T, drawn, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(drawn) {
		t.Errorf("/%s/ is not in %q", pattern, drawn)
	}
}

// namedRun is a few chats on three replicas, which have names.
func namedRun(t *testing.T) viewertest.Site {
	run := viewertest.Scattered
	run.Edit = func(h *event.Header) { h.Replica.Name = []string{"oslo", "<b>bern", "lima"}[h.Rank] }
	return viewertest.SiteOfRun(run.Files(t)...)
}

func TestTheRoutingSceneShowsAMissAndItsFix(t *testing.T) {
	site := tourSite(t)
	site.Config.Gallery = slices.DeleteFunc(slices.Clone(site.Config.Gallery), func(e shell.Exhibit) bool { return e.Name != "routing" })
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, site, "mode=gallery")
		draws(t, strings.Join(p.Canvas("thumbnail").Texts, " "), "replica 0.*replica 1.*replica 2")
		p.ReducedMotion = true
		p.Click(".exhibit button", "^Routing$")
		p.Shows("#caption", "^Each replica has a cache")
		p.Click("button", "^Next$")
		draws(t, onStage(p), "Ann2 sent to replica 1.*16 of its tokens were cached on replica 0.*replica 0 (Ann1 ){4}.*4 of 5 blocks.*sent here · 0 of 5")
		if stagePart(p, slide.Sent) != stagePart(p, slide.Replica(1)) || stagePart(p, slide.Holder) != stagePart(p, slide.Replica(0)) {
			t.Error("the spotlight is on other cards than those that the caption names")
		}
		p.Click(".tour-control button", "^cache_aware$")
		for _, page := range []*viewertest.Page{p, p.Reload()} {
			page.Shows("#caption", "^The turn goes where its chat is cached")
			draws(t, onStage(page), "Ann2 sent to replica 0.*16 of 23 tokens hit")
			draws(t, page.Address(), "^mode=stage&scene=routing&choice=cache_aware&t=")
		}
		p.Do(action.SelectRange{From: 9.9, To: 10.1})
		p.Click("button", "^Share$")
		p.Click("dialog button", "^Record a clip$")
		for p.Filming != nil {
			p.Frame(0)
			p.Deliver(1 << 20)
		}
		frames := p.Clips[0]
		draws(t, strings.Join(frames[len(frames)/2], " "), "The turn goes where.*Ann2 sent to replica 0.*replica 2")
		p.Click("button", "^Workbench$")
		p.Shows(".engine", "^3 replicas · cache_aware")
	})
}

func TestATalkOnARunGoesFromReplicaToReplicaAndIsSavedWhole(t *testing.T) {
	site := namedRun(t)
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, site, "t=1")
		p.ReducedMotion = true
		p.Key("s", "c")
		p.Fill("cue-title", "all")
		p.Key("c")
		p.Fill("cue-title", "miss")
		p.Click(".side-editor option", " on lima, TTFT")
		missed := p.View.Req
		p.Key("c")
		p.Fill("cue-title", "one")
		p.Click("option", "^The whole pool")
		p.Click(".side-editor option", "^<b>bern$")
		p.Fill("The talk's title", "Three")

		tell := func(p *viewertest.Page, second, third string) {
			t.Helper()
			p.ReducedMotion = true
			wantOn(t, p, "all", 1)
			draws(t, onStage(p), "All prompt tokens of the run.*3 replicas")
			p.Key("PageDown")
			wantOn(t, p, "miss", 1)
			if draws(t, onStage(p), "sent to "+third); p.View.Req != missed {
				t.Errorf("the cue selects request %d, not %d", p.View.Req, missed)
			}
			p.Key("PageDown")
			p.Shows("h1", "^"+second+" · Three$")
			if draws(t, onStage(p), "GPU memory"); p.Prompter().Talk != "Three" || p.Prompter().Place != "Cue 3 of 3" {
				t.Errorf("the presenter sees %+v", p.Prompter())
			}
		}
		p.Key("e")
		p.Do(action.GoToCue{})
		tell(p, "<b>bern", "lima")

		p.Click("button", "^Share$")
		p.Shows("#copy-contents", "the run's 3 files.*what you called the engines")
		p.Click("dialog button", "^Strip text and ids$")
		p.Click("dialog button", "^Save as one HTML file$")
		saved := p.Copies[0]
		tell(viewertest.Open(t, saved, ""), "replica 1", "replica 2")
		for rank, listed := range saved.Config.Recordings {
			text := unpack(t, saved.Files[listed.URL].(viewertest.File))
			cues := regexp.MustCompile(`"type":"cue".*`).FindAllString(text, -1)
			if leak := regexp.MustCompile(`oslo|bern|lima|"id":"req-|replica=`).FindString(text); leak != "" || len(cues) != 1 ||
				listed.Name != fmt.Sprintf("recording.rank%d.jsonl.zst", rank) {
				t.Errorf("%s has %q, and the cues %q", listed.Name, leak, cues)
			}
		}

		alone := viewertest.Open(t, viewertest.SiteOfRun(saved.Files[saved.Config.Recordings[2].URL].(viewertest.File)), "mode=stage&autoplay=0")
		wantOn(t, alone, "miss", 1)
		if draws(t, onStage(alone), "GPU memory"); alone.View.Req != missed {
			t.Errorf("opened alone, the file's cue selects request %d, not %d", alone.View.Req, missed)
		}
	})
}

func unpack(t *testing.T, file viewertest.File) string {
	f, err := input.NewReader("copy", bytes.NewReader(file.Contents))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	text, err := io.ReadAll(f)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheStageKeepsTheSubjectOfTheScreenThatItCameFrom(t *testing.T) {
	site := namedRun(t)
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, site, "mode=workbench&file=2&t=1")
		p.Key("s")
		p.Shows("h1", "^lima · ")
		p.Click(".chooser option", "^oslo$")
		p.Shows("h1", "^oslo · ")
		p.Click(".chooser button", "^Fleet$")
		p.Click(".chooser option", " on .*: ")
		p.Click("button", "^Go to its miss$")
		draws(t, onStage(p), `tokens were cached on .*sent here`)
		p.Click(".chooser button", "^Time$")
		draws(t, onStage(p), `cached on (oslo|<b>bern|lima)`)
		p.Click(".chooser button", "^Fleet$")
		if p.Key("s"); p.View.Mode != view.Fleet || p.View.Req == 0 {
			t.Errorf("from the picture Fleet, S leads to %+v", p.View)
		}

		p.Click("button", "^Share$")
		p.Shows("#left-out", "^$")
		p.Click("dialog button", "^Save as PNG$")
		draws(t, strings.Join(p.Pictures[0].Texts, " "), `oslo.*<b>bern.*lima.*’s prefix|’s prefix.*oslo.*<b>bern.*lima`)
		draws(t, strings.Join(p.Pictures[0].Texts, " "), `tokens were cached on`)
	})
}

func TestADraftOfARunTellsOfItsRouting(t *testing.T) {
	healthy := viewertest.Run{Workload: "gen:chat,sessions=4,turns=1,rate=1,output=6", Settings: "num_blocks=900 max_model_len=4000 replicas=2"}
	for want, run := range map[string]viewertest.Run{
		`^fleet The setting: 3 replicas\|fleet The symptom: misses that another.*\|fleet The cause: the router scatters.*\|change A fix.*: vllm-router --policy`: viewertest.Scattered,
		`^fleet The setting: 2 replicas\|fleet No findings$`: healthy,
	} {
		files := run.Files(t)
		synctest.Test(t, func(t *testing.T) {
			p := viewertest.Open(t, viewertest.SiteOfRun(files...), "mode=stage&t=0&file=1")
			p.Do(action.DraftTalk{})
			var told []string
			for i, cue := range p.Current().Cues {
				p.Do(action.GoToCue{Index: i})
				checkDraftedCue(t, p)
				told = append(told, p.View.Picture+" "+cue.Title)
			}
			draws(t, strings.Join(told, "|")+p.Problem, want)
		})
	}
}

func TestTheStageTellsApartReplicasWhoseLongNamesDifferAtTheEnd(t *testing.T) {
	pods := viewertest.Scattered
	pods.Edit = func(h *event.Header) {
		h.Replica.Name = fmt.Sprint("prod-eu-west-1-vllm-qwen3-32b-decode-7d9f8b6c5d-pod", h.Rank)
	}
	withFleet(t, pods.Files, "t=0", func(t *testing.T, p *viewertest.Page) {
		p.Click("[data-kind=scattered_routing] button", "^Worst case")
		sent, holder := p.Shows("#sent-to", `pod\d$`)[0], p.Shows("#elsewhere", `pod\d`)[0]
		p.Key("s")
		draws(t, strings.Join(p.Canvas("stage").Texts, "|"), `\|sent to [^|]*`+sent+`\|.*cached.on.[^|]*`+holder+`,.which`)
	})
}
