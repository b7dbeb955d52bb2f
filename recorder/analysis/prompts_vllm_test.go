//go:build vllm

package analysis_test

import (
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/workload"
)

// apart is the seconds between the requests of these tests: time enough for a prompt to be computed.
const apart = 0.15

var promptSettings = withSettings(map[string]string{"num_blocks": "4000", "max_num_batched_tokens": "4096"})

func written(write func(w *texts)) *workload.Workload {
	w := newTexts(1)
	write(w)
	return w.sorted()
}

// withSalts sends one prompt eight times, with a salt for each request or one for all.
func withSalts(w *texts, mended bool) {
	body := w.write(1000)
	for i := range 8 {
		r := w.send(apart*float64(i), body, w.around(30))
		r.Sketch = &event.Sketch{Salt: 1 + i}
		if mended {
			r.Sketch.Salt = 1
		}
	}
}

func hitRate(a *analysis.Analysis) analysis.Number { return a.Summary(analysis.Range{}).HitRate }

// wantRemedied checks that following a finding's advice raised the hit rate by much, and left no finding about prompts.
func wantRemedied(t *testing.T, f analysis.Finding, before, after *analysis.Analysis) {
	t.Helper()
	t.Logf("%s\n| %s | %s | %s |", f.Evidence, f.Title, hitRate(before).Format(analysis.UnitShare), hitRate(after).Format(analysis.UnitShare))
	if hitRate(after) < hitRate(before)+0.25 || len(promptFindings(after)) > 0 {
		t.Errorf("%s: the hit rate went from %v to %v, with %+v", f.Kind, hitRate(before), hitRate(after), promptFindings(after))
	}
}

// TestVLLMPrompts provokes each finding about prompts on a real server and follows its advice. It also simulates and
// replays each recording, which must show the same.
func TestVLLMPrompts(t *testing.T) {
	e := newEngines(t)
	for _, c := range []struct {
		kind, says string
		write      func(w *texts, mended bool)
	}{
		{analysis.PartEarly, "alike but for tokens 48–", func(w *texts, mended bool) { stamped(w, 8, 0, apart, mended) }},
		{analysis.SlidingHistory, "after 192 tokens", func(w *texts, mended bool) { trimmed(w, 10, 0, apart, mended) }},
		{analysis.PromptsKeptApart, "7 prompts", withSalts},
	} {
		before, path := e.run(written(func(w *texts) { c.write(w, false) }), promptSettings)
		f := onlyPromptFinding(t, before, c.kind, c.says)
		after, _ := e.run(written(func(w *texts) { c.write(w, true) }), promptSettings)
		wantRemedied(t, f, before, after)

		recorded, err := workload.Load(path, workload.Options{})
		check(t, err)
		onlyPromptFinding(t, simulated(t, recorded, promptSettings), c.kind, c.says)
		replayed, _ := e.run(recorded, promptSettings)
		onlyPromptFinding(t, replayed, c.kind, c.says)
		if hitRate(replayed) != hitRate(before) {
			t.Errorf("%s: the replay hit %v, and its recording %v", c.kind, hitRate(replayed), hitRate(before))
		}
	}

	exact, _ := e.run(written(func(w *texts) {
		head, body := w.write(50), w.write(1000)
		for i := range 2 {
			w.send(apart*float64(i), head, w.write(10), body)
		}
	}), promptSettings)
	second := exact.Requests(analysis.TableQuery{Sort: "cached_prompt_tokens", Descending: true}).Rows[0]
	wantWords(t, explained(exact, second.Req), "alike but for tokens 48–63,")

	rag, _ := e.run(written(func(w *texts) { retrieval(30, 4, 300, false)(w, 16, 16*apart) }), promptSettings)
	if all := promptFindings(rag); len(all) > 0 {
		t.Errorf("retrieval has %+v", all)
	}
}

// TestVLLMRetention asks a model with a sliding window two questions about each of some documents.
func TestVLLMRetention(t *testing.T) {
	t.Setenv("NOGPU_SLIDING_WINDOW", "128")
	questions := written(func(w *texts) {
		for i, document := range w.stock(6, 1500) {
			w.send(apart*float64(i), document, w.write(200))
			w.send(apart*float64(i)+0.5, document, w.write(200))
		}
	})
	// The pool is so small that blocks are evicted, which must not be taken for the cause.
	e, small := newEngines(t), withSettings(promptSettings, map[string]string{"num_blocks": "1200"})
	before, _ := e.run(questions, small)
	f := onlyPromptFinding(t, before, analysis.SparseRetention, "6 prompts", "--prefix-cache-retention-interval")
	if s := before.Summary(analysis.Range{}); s.IdealHitRate != s.HitRate || len(before.Findings(analysis.Range{})) != 1 {
		t.Errorf("an ideal hit rate of %v for a real one of %v, and %+v", s.IdealHitRate, s.HitRate, before.Findings(analysis.Range{}))
	}
	// Asked in turn, ten documents outgrow the pool. A larger one would have hit from the third round on.
	rounds, _ := e.run(written(func(w *texts) {
		var documents []passage
		for i := range 30 {
			documents = append(documents, w.write(2400))
			w.send(apart*float64(i), documents[i%10], w.write(200))
		}
	}), small)
	wantWords(t, finding(t, rounds, analysis.SparseRetention).Evidence, "10 prompts")
	wantWords(t, finding(t, rounds, analysis.CacheThrash).Evidence, "10 requests")
	after, _ := e.run(questions, withSettings(small, map[string]string{"prefix_cache_retention_interval": "256"}))
	wantRemedied(t, f, before, after)
}
