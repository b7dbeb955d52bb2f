package paint

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
)

// Each cue of this scene is a moment that a test looks at.
const twoQuestions = `{"title": "Two questions", "about": "For tests.",
	"config": {"block_size": 4, "num_blocks": 13, "max_num_seqs": 4, "max_num_batched_tokens": 16, "max_model_len": 32},
	"requests": [
		{"id": "A", "arrival_step": 1, "prompt": "Why is the sky blue?", "reply": " Air scatters blue light more than red."},
		{"id": "B", "arrival_step": 3, "prompt": "Why is the sky so high?", "reply": " It is not."}],
	"cues": [
		{"on": "token", "req": "A", "title": "First token", "caption": "A."},
		{"on": "computed", "req": "B", "title": "A hit", "caption": "B."}]}`

func atCue(t *testing.T, cue int, query string) still {
	r := sceneNamed(t, twoQuestions)
	s := r.still(t, query)
	seek(t, s.Frame, r.analysis.Cues()[cue].Time)
	return s
}

func (p *proof) expect(t *testing.T, wanted map[string]string) {
	t.Helper()
	for part, want := range wanted {
		if got := p.says(part); !strings.Contains(got, want) {
			t.Errorf("%q says %q, and not %q", part, got, want)
		}
	}
}

func TestSevenTokensFillSixSlots(t *testing.T) {
	for _, area := range []Rect{projector, phoneCanvases[2]} {
		p := atCue(t, 0, "hide=hashes").proof(area)
		p.expect(t, map[string]string{
			slide.Memory: "GPU memory 12 blocks of 4 slots", slide.Free: "10 free", slide.Request(1): "request A", slide.Table(1): "block table",
			slide.Newest(1): "Air newest token: no slot yet", slide.Tokens(1): "Why is the sky blue ? Air", slide.Budget: "6 of 16 tokens", slide.Queue: "0 waiting",
		})
		if n := len(p.parts[legendSample]); n > 3 {
			t.Errorf("the first step has %d entries in its legend", n)
		}
	}
	atCue(t, 0, "").proof(projector).expect(t, map[string]string{slide.Tokens(1): "7 tokens 6 in slots", slide.Table(1): "0 → block 1 1 → block 2"})
}

func TestFoldingATableNeverHidesTheNewestToken(t *testing.T) {
	for _, size := range []string{`"block_size": 2, "num_blocks": 25`, `"block_size": 4, "num_blocks": 13`} {
		run := sceneNamed(t, strings.Replace(twoQuestions, `"block_size": 4, "num_blocks": 13`, size, 1))
		s := run.still(t, "")
		for step, token := range run.analysis.Request(1).Output {
			seek(t, s.Frame, token.Time)
			for _, area := range phoneCanvases {
				for _, r := range s.State.Running {
					if r.Generated > 0 && s.proof(area).parts[slide.Newest(r.Req)] == nil {
						t.Errorf("with %s in %v, step %d does not show the newest token of %s", size, area, step, Name(r))
					}
				}
			}
		}
	}
}

func TestAHitIsCountedWhereItShows(t *testing.T) {
	atCue(t, 1, "").proof(projector).expect(t, map[string]string{
		slide.Numbers(2): "7 prompt tokens 1 written 4 hit", slide.Hits: "4 hit tokens", slide.Shared: "1 shared", slide.Block(1): "A B", slide.Table(2): "0 → block 1",
	})
	if text := atCue(t, 1, "hide=shared,hits,hashes,null,cached").proof(projector).says(""); strings.ContainsAny(text, "#×") ||
		slices.ContainsFunc([]string{"shared", "hit", "block 0", "cached"}, func(word string) bool { return strings.Contains(text, word) }) {
		t.Errorf("something hidden is named in %q", text)
	}
}

func TestRecomputedTokensAddUpToTheAnalysis(t *testing.T) {
	r := twentySends(t, "num_blocks=13")
	s, before, want := r.still(t, ""), 0, 0
	s.moments(t, 300, func() {
		c := &staging{cards: newCards(s.Frame), cast: s.cast}
		now, known := c.recomputedSoFar()
		if !known || now < before {
			t.Fatalf("at %.2f s there are %d (known: %t), after %d", s.Time, now, known, before)
		}
		before = now
	})
	for _, bar := range s.cast.Bars {
		for _, p := range r.analysis.Request(bar.Req).Preempted {
			want += int(p.Recomputed)
		}
	}
	if before != want || want == 0 {
		t.Errorf("at the end there are %d, and the analysis has %d", before, want)
	}
	s.cast = Cast{}
	s.proof(projector).expect(t, map[string]string{slide.Recomputed: "? recomputed"})
}

func TestARejectedRequestIsNotCalledFinished(t *testing.T) {
	s := playground(t, 8).still(t, "")
	seek(t, s.Frame, s.Reel.Index.End)
	s.proof(projector).expect(t, map[string]string{slide.Request(7): "request G rejected"})
}

func TestALargePoolShowsOneRequestWhetherBusyOrIdle(t *testing.T) {
	_, a := simulated(t, chat)
	s := recordings[chat].still(t, "picture=blocks")
	seek(t, s.Frame, 30)
	r := s.State.Running[0]
	s.View.Req = r.Req
	hit, all := r.Cached/16, len(r.Tables[0])
	busy := s.proof(projector)
	busy.expect(t, map[string]string{
		slide.Table(r.Req): fmt.Sprintf("block table %d blocks %d hit %d its own", all, hit, all-hit),
		slide.Memory:       "GPU memory 2,000 blocks", slide.Numbers(r.Req): words.Count(r.PromptLen) + " prompt tokens",
	})
	for at, want := range map[float64]string{0: "has not arrived yet", float64(a.Request(r.Req).End) + 0.1: "given its blocks back", s.Reel.Index.End: "finished"} {
		seek(t, s.Frame, at)
		p := s.proof(projector)
		if p.expect(t, map[string]string{"": want}); p.parts[slide.Memory][0] != busy.parts[slide.Memory][0] {
			t.Errorf("at %g s the pool has moved", at)
		}
	}
}

func TestAttentionCountsTheWorkWithAndWithoutTheCache(t *testing.T) {
	atCue(t, 1, "picture=attention&req=1").proof(projector).expect(t, map[string]string{ // a prompt of 6, and 3 written
		slide.WithCache:    "1 token in this step 9 tokens in all one column for each step 6 1 1 1",
		slide.WithoutCache: "9 tokens in this step 30 tokens in all one column for each step 6 7 8 9",
	})
}

func TestSlabsCountTheWasteOnBothSides(t *testing.T) {
	p := atCue(t, 1, "picture=slabs").proof(projector) // A has 8 tokens in slots, and B 7, of which it shares 4
	p.expect(t, map[string]string{
		slide.SlabSide:  "what would happen GPU memory 48 slots: 1 slab of 32 1 running A 1 waiting B 8 slots filled 24 wasted 16 free",
		slide.PagedSide: "2 running A B 0 waiting 11 slots filled 1 wasted 36 free",
	})
	if slab, paged := len(p.parts[slide.SlabWaste]), len(p.parts[slide.PagedWaste]); slab != 24+1 || paged != 1+1 {
		t.Errorf("with their counts, %d and %d areas are marked as waste", slab, paged)
	}
	imported(t).still(t, "picture=slabs").proof(projector).expect(t, map[string]string{"": "max_model_len"})
}

func TestTheSpotlightFramesNeighboursOnceAndPointsAtTheCaption(t *testing.T) {
	plain, lit := atCue(t, 0, "").proof(projector), atCue(t, 0, "spot=blocks:1").proof(projector)
	frames := lit.frames[len(plain.frames):]
	if len(frames) != 1 || !frames[0].Has(lit.parts[slide.Block(1)][0].centre()) || !frames[0].Has(lit.parts[slide.Block(2)][0].centre()) {
		t.Errorf("blocks 1 and 2 have the frames %v", frames)
	}
	if len(lit.lines) != len(plain.lines) {
		t.Error("a pointer crosses the blocks below")
	}
	lit = atCue(t, 0, "spot=memory&hide=hashes").proof(projector)
	pointer := lit.lines[len(lit.lines)-1]
	if pointer[1].Y != projector.H || pointer[0].Y < lit.parts[slide.Memory][0].bottom() {
		t.Fatalf("the last line is %v, and no pointer", pointer)
	}
	for _, text := range lit.texts {
		if text.overlaps(Rect{pointer[0].X - 1, pointer[0].Y, 2, projector.H}) {
			t.Errorf("the pointer crosses %q", text.text)
		}
	}
}
