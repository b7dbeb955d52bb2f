package panel_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
)

var crowdedPool = viewertest.Run{Workload: "gen:chat,sessions=20,turns=2,rate=10,think=1,output=40", Settings: "num_blocks=2000"}

func openRun(t *testing.T, run viewertest.Run, fragment string) *viewertest.Page {
	t.Helper()
	return viewertest.Open(t, viewertest.SiteOf("run.jsonl", run.File(t)), fragment)
}

func TestThePoolsLegendCountsThePresentMomentAndFollowsThePicture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, crowdedPool, "t=0")
		for _, at := range []string{"t=1.5", "t=0.5"} {
			p.Type(at)
			pool := &p.Current().State().Pool
			p.Shows("#counts", fmt.Sprintf("^in use %s shared %s cached, idle %s empty %s prefill recompute .* just now: freed evicted preempted$",
				words.Count(pool.Used), words.Count(pool.Shared), words.Count(pool.Cached), words.Count(pool.Empty)))
		}
		p.Shows("#pool option", `^grouped by owner \(auto\)$`)
		p.Click("#pool option", "^in block order$")
		p.Shows("#counts", "not hashed null selected just now: taken hit freed evicted preempted$")
		p.Click("#pool option", "^colour by age$")
		p.Shows("#counts", "older to newer")
		p.Click("#pool option", "^in eviction order$")
		p.Shows("#counts", "top left is next to be handed out")

		openRun(t, viewertest.Brief, "t=0").Shows("#pool option", `^in block order \(auto\)$`)
	})
}

func TestARequestIsFollowedFromItsTileIntoTheCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, crowdedPool, "t=1.5")
		pool := p.Canvas("pool")
		pool.Click(pool.At(0.15, 0.5))
		r := p.Current().State().Request(p.View.Req)
		if r == nil {
			t.Fatalf("a click among the tiles selects request %d and block %d", p.View.Req, p.View.Block)
		}
		name, req := paint.Name(r), r.Req
		for _, c := range []struct {
			at   float64
			want []string
		}{{1.5, []string{name}}, {3, []string{"left by " + name}}, {r.Queued - 0.001, nil}} {
			p.Type(fmt.Sprintf("t=%g&req=%d", c.at, req))
			got := slices.DeleteFunc(slices.Clone(p.Canvas("pool").Texts), func(text string) bool { return !strings.HasSuffix(text, name) })
			if !slices.Equal(got, c.want) {
				t.Errorf("at %g the pool says %q, not %q", c.at, got, c.want)
			}
		}
	})
}

func TestArrowsStepAfterAClickAndPickBlocksAfterTabbing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, viewertest.Brief, "step=30")
		pool := p.Canvas("pool")
		pool.Click(pool.At(0.5, 0.45))
		block := p.View.Block
		p.Key("ArrowRight")
		p.Shows("#step", "^step 31 ")
		if block < 0 || p.View.Block != block {
			t.Errorf("block %d was clicked, and after a step %d is selected", block, p.View.Block)
		}
		pool.Key("ArrowRight")
		p.Shows("#step", "^step 31 ")
		if p.View.Block != block+1 {
			t.Errorf("to the right of block %d is %d", block, p.View.Block)
		}
		pool.Key(".")
		p.Shows("#step", "^step 32 ")
	})
}
