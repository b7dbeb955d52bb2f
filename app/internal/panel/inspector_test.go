package panel_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
)

const realRecording = "web/gallery/vllm.jsonl.zst"

// openRecorded opens one of the repository's files.
func openRecorded(t *testing.T, path, fragment string) *viewertest.Page {
	t.Helper()
	contents, err := os.ReadFile(filepath.Join("../../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return viewertest.Open(t, viewertest.SiteOf(filepath.Base(path), viewertest.File{Contents: contents}), fragment)
}

func textsOf(elements []*viewertest.Element) []string {
	texts := make([]string, len(elements))
	for i, e := range elements {
		texts[i] = e.Text()
	}
	return texts
}

func TestALinkToARequestOpensWithItsAnswerAndTheTriedChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=0&req=25")
		p.Shows("#detail", `^r-25 r-25 cmpl-93ed\S+ prompt 92 · output 69 It took 3\.71 s to its first token, mostly behind r-24 and 6 others`)
		p.Shows("#causes", `^2\.50 s behind .* 744 ms no seat.* 306 ms no blocks.* 160 ms token budget, prefill, before the scheduler saw it$`)
		p.Shows("#prompt", `^Its prompt: 0 of 92 tokens hit 64 evicted`)
		p.Shows("#effect", `^With --kv-cache-dtype fp8 --max-num-seqs 16 This request's TTFT 3\.72 s → 68\.1 ms .*All: TTFT, p99 3\.78 s → 177 ms Simulated\.`)

		answer := p.Text("#answer") + p.Text("#causes") + p.Text("#prompt") + p.Text("#effect")
		for time, status := range map[float64]string{1: "^not arrived yet", 4: "^waiting", 8.5: "^decode", 15: "^ended: length"} {
			p.Do(action.Seek{Time: time})
			p.Shows("#status", status)
			if now := p.Text("#answer") + p.Text("#causes") + p.Text("#prompt") + p.Text("#effect"); now != answer {
				t.Errorf("at %g s the answer is %q", time, now)
			}
		}

		p.Click("#effect button", "^Compare$")
		if !p.Comparing() || p.Shown()[1].Changes["max_num_seqs"] != "16" {
			t.Fatalf("Compare leads to %s; problem: %q", p.Address(), p.Problem)
		}
		p.Do(action.SelectIn{File: 1, Select: action.SelectRequest(25)})
		p.Shows("#answer", `68\.1 ms`) // what the inspector promised
	})
}

func TestEachSlowRequestLeadsToAMomentWhenItWaitedForItsMainCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=0")
		rows := textsOf(p.All("#slow-requests button"))
		if len(rows) != 5 || rows[0] != "r-25 3.71 s behind another request" {
			t.Fatalf("the slowest are %q", rows)
		}
		for _, row := range rows {
			name, _, _ := strings.Cut(row, " ")
			p.Click("#slow-requests button", "^"+name+" ")
			p.Shows("#detail h2", "^"+name+"$")
			st := p.Current().State()
			if r := st.Request(p.View.Req); r == nil || r.Running || st.Last.Stop.Reason != "no_blocks" {
				t.Errorf("at %s, %s is not waiting behind a request with no blocks", p.Address(), name)
			}
			p.Travel(-1)
		}
	})
}

func TestFoldsStayOpenFromOneRequestToTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=8&req=25")
		if open := p.All(".unfolded"); len(open) > 0 {
			t.Errorf("these are open from the start: %q", textsOf(open))
		}
		p.Click("#detail button", "^What 1 preemption cost")
		p.Shows("#preemptions", "r-25 is preempted to make room for r-20")
		p.Click("#detail button", "^Its whole life: 5.86 s")
		p.Click("#life button", "^Show r-24$")
		p.Shows("#detail h2", "^r-24$")
		p.Shows("#life", "decode")
		p.Click("#detail button", "^Its whole life")
		p.Shows("#life", `^\(absent\)$`)
	})
}

func TestAFindingUnfoldsToItsAdvice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=0")
		p.Shows("[data-kind=seat_bound]", `Try --max-num-seqs 16 TTFT, mean 2\.34 s → 1\.61 s 4 figures worse$`)
		p.Click("#findings button", "^Seat-bound$")
		p.Shows("[data-kind=seat_bound]", `Worse: mean TPOT from 23\.0 ms to 28\.8 ms`)
		if n := strings.Count(p.Text("#detail"), "Findings"); n != 1 {
			t.Errorf("the inspector says Findings %d times", n)
		}
	})
}

func TestTheInspectorSaysWhatIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, "recorder/testdata/figures/observed.jsonl", "t=0")
		p.Click("#slow-requests button", "unknown")
		p.Shows("#answer", "a client cannot see why")
		p.Shows("#effect", "^No change was tried: the recording has no findings")
		p.Do(action.SelectRequest(9999))
		p.Shows("#detail", "no such request.$")
	})
}

func TestFailedTrialsLeaveTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=0&req=25")
		p.Fail = func(call work.Call) string {
			if call.Method == "advise" {
				return "out of memory"
			}
			return ""
		}
		p.Do(action.SelectRange{From: 2, To: 12})
		p.Shows("#trials", "The trials failed: out of memory")
		p.Shows("#effect", `^\(absent\)$`) // the whole recording's advice is not this range's
		p.Shows("#answer", "It took 3.71 s")
		p.Fail = nil
		p.Click("#trials button", "Try again")
		p.Shows("#effect", `This request's TTFT 3\.72 s →`)
	})
}

func TestAnEvictionShowsBothLivesOfItsBlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=0&req=18")
		evictor := p.Shows("#prompt", `evicted.*? for (r-\d+)`)[1]
		p.Click("#prompt button", "^evicted")
		lives := textsOf(p.All("#block-life .life"))
		if len(lives) != 2 || !regexp.MustCompile(`^The contents that it has just lost .*evicted for `+evictor+` .*missed by r-18 `).MatchString(lives[0]) ||
			!regexp.MustCompile(`^Its new contents \S+ filled by `+evictor+`,`).MatchString(lives[1]) {
			t.Fatalf("the block's lives are %q", lives)
		}
		p.Click("#block-life button", "missed by r-18 ")
		p.Shows("#detail h2", "^r-18$")
		if p.View.Block != view.None {
			t.Errorf("the miss selects block %d, which has other contents by then", p.View.Block)
		}
	})
}

// A run whose requests have short ids, which are then their names, and differ from "r-" and a handle.
var namedByID = viewertest.Run{Workload: "gen:system-prompt,requests=60,rate=100,system=64,input=100,output=8", Settings: "num_blocks=60 max_model_len=512 async_scheduling=true"}

func TestARequestHasOneName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, viewertest.SiteOf("run.jsonl", namedByID.File(t)), "t=0&tab=table")
		p.Click("#slow-requests button", "")
		name := p.Text("#detail h2")
		byHandle := regexp.MustCompile(`\br-\d+`)
		if byHandle.MatchString(name) {
			t.Fatalf("%s has no id of its own", name)
		}
		p.Shows("#trail", name+"$")
		p.Fill("search", name)
		p.Shows("#table td", "^"+name+"$")
		p.Click("button", "^CSV$")
		if csv := p.Saved["run-requests.csv"]; !strings.Contains(csv, ",name,") || !strings.Contains(csv, ","+name+",") {
			t.Errorf("the CSV does not name %s: %s", name, csv)
		}

		p.Hurried = true // so that what is shown before the worker answers counts too
		_, end := p.Extent()
		for i, tab := range slices.Repeat([]string{"lanes", "table", "prefixes", "events"}, 6) {
			p.Do(action.ShowTab{Name: tab})
			p.Do(action.Seek{Time: end * float64(i) / 23})
			p.Do(action.Select{Req: 1 + 2*i, Block: []int{view.None, view.None, 3}[i%3]})
			for range 2 {
				p.Frame(0)
				shown := p.Text(".workbench")
				for _, canvas := range p.Canvases("") {
					shown += " " + strings.Join(canvas.Texts, " ")
				}
				if second := byHandle.FindString(shown); second != "" {
					t.Fatalf("%s is a second name, in %q", second, shown)
				}
				p.Wait()
			}
		}
	})
}
