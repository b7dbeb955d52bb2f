package panel_test

import (
	"fmt"
	"regexp"
	"sort"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

func TestTheSchedulerSaysWhoRunsWhoWaitsAndWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, viewertest.Run{Workload: "gen:system-prompt,requests=4,output=200,rate=10000", Settings: "num_blocks=500 max_num_seqs=2"}, "step=5")
		p.Shows("#seats", "^2 / 2$")
		p.Shows("#tokens", "^2 / 8,192$")
		p.Shows("#stop", "^Admission stopped: every seat is taken req-2 is next; max_num_seqs$")
		p.Shows("#scheduler", "Running 2 2 decodes, 0 prefills req-1 decode req-0 decode Waiting 2")
		p.Shows("#waiting", `^req-2 no seat [\d.]+ ms req-3 no seat [\d.]+ ms$`)
		p.Click("#waiting button", "^req-3")
		p.Shows("#waiting [aria-pressed=true]", "^req-3 ")
	})
}

// The state cannot tell the phases apart for a request that is preempted before its first token.
func TestEveryPanelCallsRecomputeWhatTheLanesDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := viewertest.Run{
			Workload: "gen:system-prompt,requests=20,prompts=2,system=64,input=500,output=150,rate=20",
			Settings: "num_blocks=150 max_num_batched_tokens=64 max_num_seqs=16 max_model_len=2000 scheduler_reserve_full_isl=false " +
				"async_scheduling=false enable_prefix_caching=false",
		}.File(t)
		p := viewertest.Open(t, viewertest.SiteOf("run.jsonl", file), "t=0")
		links := earlyRecomputes(t, p.Current().Player.Reel)
		if len(links) != 2 {
			t.Fatalf("the run has only %v", links)
		}
		for phase, link := range links {
			p.Type(link)
			name := regexp.QuoteMeta(paint.Name(p.Current().State().Request(p.View.Req)))
			p.Shows("#running [aria-pressed=true]", "^"+name+" "+phase+"$")
			p.Shows("#status", "^"+phase+" ")
			p.Type(link + "&mode=stage")
			p.Find("canvas", name+": "+phase+",")
		}
	})
}

// earlyRecomputes returns, for each phase of the lanes, a link to a request in it that was preempted and has no token yet.
func earlyRecomputes(t *testing.T, reel *store.Reel) map[string]string {
	fail := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	a, err := analysis.New(reel.Header)
	fail(err)
	cursor, err := reel.NewCursor()
	fail(err)
	cursor.After = func(e *event.Event) { fail(a.Apply(e)) }
	type moment struct {
		step, req int
		time      float64
	}
	var moments []moment
	for step := 1; step <= reel.Index.Steps; step++ {
		fail(cursor.SeekNth(step))
		for _, g := range cursor.State.Last.Grants {
			if r := cursor.State.Request(g.Req); r.Preemptions > 0 && r.Generated == 0 && len(cursor.State.Running) <= 4 {
				moments = append(moments, moment{cursor.State.Last.Step, g.Req, cursor.State.Time})
			}
		}
	}
	lanes, links := map[int][]analysis.Segment{}, map[string]string{}
	for _, bar := range a.Lanes(analysis.LaneQuery{}).Bars {
		lanes[bar.Req] = bar.Segments
	}
	for _, m := range moments {
		segments := lanes[m.req]
		phase := segments[sort.Search(len(segments), func(i int) bool { return segments[i].End > m.time })].Phase.String()
		links[phase] = fmt.Sprintf("step=%d&req=%d", m.step, m.req)
	}
	return links
}
