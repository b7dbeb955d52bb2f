package panel_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/experiment"
)

var numberInText = regexp.MustCompile(`\d+(?:[.,:]\d+)*`)

// notForAnAudience finds abbreviations, figures' labels, and the names that generated requests have.
var notForAnAudience = regexp.MustCompile(`TTFT|TPOT|ITL|, mean|, p\d|req-\d`)

// checkDraftedCue holds the present cue's numbers and spotlight to what the stage has drawn.
func checkDraftedCue(t *testing.T, p *viewertest.Page) {
	t.Helper()
	const longestCaption = 170 // characters: two lines of the stage
	cue, stage := p.Current().Cues[p.CueIndex()], p.Canvas("stage")
	t.Logf("%.2f %s\n\t%s\n\t%s", cue.Time, cue.Title, cue.Caption, cue.View)
	drawn := numberInText.FindAllString(strings.Join(stage.Texts, " "), -1)
	title, flags, _ := strings.Cut(cue.Title, ": --") // which are held to the advice instead
	advice := "Use --" + flags + "."
	if before, router, found := strings.Cut(cue.Title, ": vllm-router"); found {
		title, flags, advice = before, router, router
	}
	if (flags != "") != (p.View.Picture == slide.Change) || (flags != "" && !strings.Contains(cue.Notes, advice)) {
		t.Errorf("%q shows %s, and its notes advise %q", cue.Title, p.View.Picture, cue.Notes)
	}
	if jargon := notForAnAudience.FindString(cue.Title + " " + cue.Caption); jargon != "" {
		t.Errorf("%q, %q says %q", cue.Title, cue.Caption, jargon)
	}
	for _, number := range numberInText.FindAllString(title+" "+strings.ReplaceAll(cue.Caption, "fp8", ""), -1) {
		if !slices.Contains(drawn, number) {
			t.Errorf("%q, %q cites %s, which is not among %q", cue.Title, cue.Caption, number, stage.Texts)
		}
	}
	var parts []string
	for name := range stage.Pane.(*pane.Stage).Parts {
		parts = append(parts, name)
	}
	for part := range strings.SplitSeq(p.View.Spot, ",") {
		if part != "" && !slices.Contains(parts, part) {
			t.Errorf("%q spotlights %s, which is not drawn", cue.Title, part)
		}
	}
	if cue.Caption == "" || len(cue.Caption) > longestCaption || cue.Notes == "" {
		t.Errorf("%q has the caption %q and the notes %q", cue.Title, cue.Caption, cue.Notes)
	}
}

func TestADraftTellsEachFindingWithNumbersThatAreDrawn(t *testing.T) {
	for _, c := range []struct {
		run  viewertest.Run
		want string // the pictures and titles
	}{
		{crowded, `^pool The setting.*chart The symptom.*pool The cause: too few may run.*time The worst case.*change A fix, at a price: --max-num-seqs`},
		{viewertest.Run{Workload: "gen:chat,sessions=24,turns=3,input=600,rate=6,think=4,output=20", Settings: "num_blocks=500 max_model_len=6000"},
			`symptom: prompts miss the cache.*cause: the cache forgets.*change A fix: --kv-offloading-size`},
		{viewertest.Run{Workload: "gen:chat,sessions=24,turns=3,input=600,rate=6,think=4,output=20", Settings: "num_blocks=500 max_model_len=6000 rules=0.34"},
			`symptom: prompts miss the cache.*cause: the cache forgets.*change A fix: --num-gpu-blocks-override`},
		{viewertest.Run{Workload: "gen:chat,sessions=16,turns=1,rate=50,output=300", Settings: "num_blocks=150 max_model_len=2000"}, `outgrow the pool`},
		{viewertest.Run{Workload: "gen:chat,sessions=8,turns=3,rate=5,think=1,output=20", Settings: "enable_prefix_caching=false"}, `prefix caching is off.*change A fix`},
		{viewertest.Run{Workload: "gen:documents,requests=24,documents=24,length=6000,output=60,rate=12", Settings: "max_num_batched_tokens=2048"}, `The cause`},
		{viewertest.Run{Workload: "gen:chat,sessions=3,turns=1,rate=1,output=10"}, `^pool The setting[^|]*\|chart No findings\|time The slowest request[^|]*$`},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := viewertest.Open(t, viewertest.SiteOf("run.jsonl", c.run.File(t)), "mode=stage&t=0&from=0.1&to=0.2")
			p.Key("e")
			p.Click("button", "^Draft a talk$")
			var told []string
			for i, cue := range p.Current().Cues {
				p.Do(action.GoToCue{Index: i})
				checkDraftedCue(t, p)
				told = append(told, p.View.Picture+" "+cue.Title)
			}
			if got := strings.Join(told, "|"); !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("%s gives %q, not /%s/; problem: %s", c.run.Workload, got, c.want, p.Problem)
			}
			passed := []string{""}
			if advice := p.Current().Trials.Advice; advice != nil {
				for _, f := range advice.Findings {
					if f.Status == experiment.AdviceHelps {
						passed = append(passed, slide.Try(f.Prediction.Settings), slide.Try(advice.Combined.Settings))
					}
				}
			}
			for _, cue := range p.Current().Cues {
				if try := playback.ViewOf(&cue).Try; !slices.Contains(passed, try) {
					t.Errorf("%s has passed no trial", try)
				}
			}
		})
	}
}

func TestADraftShowsEachChangeOnceAndSaysWhatItsTrialLeavesOut(t *testing.T) {
	run := viewertest.Run{Workload: "gen:chat,sessions=50,turns=3,system=512,input=1200,output=150,rate=3,think=4", Settings: "gpu=l4 max_model_len=16000 rules=0.34"}
	// Under these rules no CPU tier is tried, and for a real engine with an unknown model FP8 is tried only as a larger pool.
	file := run.File(t)
	file.Contents = bytes.Replace(file.Contents, []byte(`"model":"llama-3.1-8b"`), []byte(`"model":"our-own-tune"`), 1)
	file.Contents = bytes.Replace(file.Contents, []byte(`"source":"simulated"`), []byte(`"source":"recorded"`), 1)
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, viewertest.SiteOf("run.jsonl", file), "mode=stage&t=0")
		p.Do(action.DraftTalk{})
		var tries []string
		told := ""
		for i, cue := range p.Current().Cues {
			p.Do(action.GoToCue{Index: i})
			checkDraftedCue(t, p)
			told += cue.Title + " | " + cue.Caption + " | " + cue.View + " | " + strings.ReplaceAll(cue.Notes, "\n", " ") + "\n"
			if try := p.View.Try; try != "" && slices.Contains(tries, try) {
				t.Errorf("%s has two slides", try)
			}
			tries = append(tries, p.View.Try)
			if strings.Contains(cue.Title, "fp8") && !strings.Contains(cue.Caption, "without fp8's faster reads") {
				t.Errorf("%q has the caption %q", cue.Title, cue.Caption)
			}
		}
		for _, want := range []string{
			`A fix.*: --kv-cache-dtype fp8 \|.*with unchanged step times`,
			`at a price.*The picture compares more figures`,
			`mends this too, so it gets no second slide`,
			`prefills make steps long \|.*spot=request(:|%3A)\d+.*The worst-hit request waited .* of the request in prefill;`,
		} {
			if !regexp.MustCompile(want).MatchString(told) {
				t.Errorf("no cue matches /%s/ in\n%s", want, told)
			}
		}
	})
}

func TestADraftWaitsKeepsTheOwnCuesAndIsUndone(t *testing.T) {
	inTalk(t, "mode=stage&t=0.3", threeCues, func(t *testing.T, p *viewertest.Page) {
		p.Hurried = true
		p.Do(action.DraftTalk{})
		var stages []string
		for p.Drafting != nil {
			p.Frame(0)
			stages = slices.Compact(append(stages, p.Shows("#drafting", `Drafting: (\w+)`)[1]))
			if p.Deliver(1) == 0 {
				p.PlayFor(0.1)
			}
		}
		if got := strings.Join(stages, " "); got != "looking trying simulating" {
			t.Errorf("its progress showed %q", got)
		}
		p.Hurried = false
		drafted := p.Current().Cues
		if len(drafted) < 8 || drafted[2].Title != "three" || p.Chosen() != 3 {
			t.Fatalf("cue %d is chosen of %v", p.Chosen(), drafted)
		}
		p.Do(action.DraftTalk{})
		p.Shows("#notice", "already has")
		p.Click("button", "^Undo drafting$")
		wantTitles(t, p, "one two three")
		if p.Current().HasUnsavedCues() {
			t.Error("the file's own cues count as unsaved")
		}
	})
}

func TestADraftThatFailsSaysSo(t *testing.T) {
	for _, method := range []string{work.Outline.Name, work.Advise.Name} {
		inTalk(t, "mode=stage&t=0.3", threeCues, func(t *testing.T, p *viewertest.Page) {
			p.Fail = func(call work.Call) string { return map[string]string{method: "out of memory"}[call.Method] }
			p.Do(action.DraftTalk{})
			p.Shows("#problem", "No talk was drafted: out of memory")
			wantTitles(t, p, "one two three")
			p.Fail = nil
			p.Do(action.DraftTalk{})
			p.Shows("#notice", "The draft has added")
		})
	}
}

func TestADraftOfARecordingWithoutCausesSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, "recorder/testdata/figures/observed.jsonl", "mode=stage&t=0")
		p.Do(action.DraftTalk{})
		for i := range p.Current().Cues {
			p.Do(action.GoToCue{Index: i})
			checkDraftedCue(t, p)
		}
		p.Do(action.GoToCue{Index: 1})
		p.Shows("#caption", "^No findings This recording did not see the engine")
	})
	synctest.Test(t, func(t *testing.T) {
		idle := `{"type":"header","step":0,"timestamp":0,"payload":{"version":1,"source":"observed","engine":"vllm","settings":{}}}` + "\n"
		p := viewertest.Open(t, viewertest.SiteOf("idle.jsonl", viewertest.File{Contents: []byte(idle)}), "mode=stage")
		p.Do(action.DraftTalk{})
		p.Key("PageDown")
		p.Shows("#caption", "little to judge")
	})
}
