package analysis_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// engineFixture analyzes one of the real scheduler's recordings, after edit has seen its header.
func engineFixture(t *testing.T, name string, edit func(*event.Header)) *analysis.Analysis {
	t.Helper()
	r, err := store.Open("../testdata/engine/" + name + ".jsonl.zst")
	check(t, err)
	defer r.Close()
	if edit != nil {
		edit(r.Header)
	}
	a, err := analysis.New(r.Header)
	check(t, err)
	check(t, r.Each(a.Apply))
	return a
}

func explainedByID(t *testing.T, a *analysis.Analysis, id string) string {
	t.Helper()
	rows := a.Requests(analysis.TableQuery{Search: id}).Rows
	if len(rows) == 0 {
		t.Fatalf("no request %s", id)
	}
	return explained(a, rows[0].Req)
}

func TestBoundariesThatWereNotKept(t *testing.T) {
	const notKept = " rule: computed for d0a, but the sliding-window layers kept nothing from which to go on after them; " +
		"the hit was cut short by group 1 (sliding window of "
	const rest = "192 never_seen: never seen before; diverges from d0a within tokens 2,000 to 2,015\n8 rule: not a whole block"
	for name, want := range map[string]string{
		"swa":             "2000" + notKept + "128)\n" + rest,
		"two_block_sizes": "1984" + notKept + "512)\n16 rule: seen before, but a hit must end where a block ends in every cache group\n" + rest,
	} {
		a := engineFixture(t, name, nil)
		if got := explainedByID(t, a, "d0b"); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, want)
		}
		f := onlyPromptFinding(t, a, analysis.SparseRetention, "12 prompts", "Set --prefix-cache-retention-interval,")
		if ideal := a.Summary(analysis.Range{}).IdealHitRate; ideal != 0 || strings.ContainsAny(f.Advice, "0123456789") || len(a.Findings(analysis.Range{})) != 1 {
			t.Errorf("%s: an ideal hit rate of %v, and %+v", name, ideal, a.Findings(analysis.Range{}))
		}
	}
	older := engineFixture(t, "swa", func(h *event.Header) { h.EngineVersion = "0.28.0" })
	if f := onlyPromptFinding(t, older, analysis.SparseRetention); strings.Contains(f.Advice, "--") {
		t.Errorf("a flag that the release lacks: %s", f.Advice)
	}
	if a := engineFixture(t, "mamba", nil); len(promptFindings(a)) > 0 || a.Summary(analysis.Range{}).IdealHitRate != 0.528 {
		t.Errorf("a Mamba model that hit all it could: %+v", promptFindings(a))
	}
}

func TestMambaWithCachingOff(t *testing.T) {
	var contents string
	a := engineFixture(t, "mamba_off", func(h *event.Header) { contents = analysis.BlockContents(h) })
	wantWords(t, explainedByID(t, a, "d0b"), "2200 rule: computed: prefix caching is off")
	if ideal := a.Summary(analysis.Range{}).IdealHitRate; contents != "528 tokens or one Mamba state" || ideal.Known() {
		t.Errorf("blocks of %s, and an ideal hit rate of %v from a file with no identities", contents, ideal)
	}
}

func TestHashesThatLookAhead(t *testing.T) {
	a := engineFixture(t, "eagle", nil)
	wantWords(t, explainedByID(t, a, "r12"), "16 rule: computed by rule: the hash of this block also covers what follows it")
	if s := a.Summary(analysis.Range{}); s.IdealHitRate != s.HitRate {
		t.Errorf("the ideal hit rate is %v, and the real one %v", s.IdealHitRate, s.HitRate)
	}
}

func smallEngine(t *testing.T, blocks int) *analysis.Analysis {
	a, err := analysis.New(&event.Header{
		Version: event.Version, Source: event.Recorded, Groups: []event.Group{{Kind: event.FullAttention, BlockSize: 4}},
		Settings: event.Settings{BlockSize: 4, NumBlocks: blocks, EnablePrefixCaching: true},
	})
	check(t, err)
	return a
}

func TestLoadedTokensAreNotReuse(t *testing.T) {
	if ideal := engineFixture(t, "pd_all", nil).Summary(analysis.Range{}).IdealHitRate; ideal != 0 {
		t.Errorf("pd_all has an ideal hit rate of %v", ideal)
	}
	// Each prompt is loaded, and cached before it is admitted. Only the third repeats an earlier one.
	a := smallEngine(t, 9)
	for i, first := range []int64{1, 3, 1} {
		req, block, ids := i+1, int32(3*i), event.IDs{{First: first, Len: 2}}
		for _, p := range []event.Payload{
			&event.Request{Req: req, PromptLen: 9, IDs: ids},
			&event.Change{Ops: []event.Op{{Kind: event.OpAlloc, Req: req, Blocks: []int32{block, block + 1, block + 2}}, {Kind: event.OpHash, Req: req, IDs: ids}}},
			&event.Schedule{Ops: []event.Op{{Kind: event.OpAdmit, Req: req, Loaded: 8}}},
			&event.Complete{},
		} {
			check(t, a.Apply(&event.Event{Step: req, Time: float64(req), Payload: p}))
		}
	}
	if s := a.Summary(analysis.Range{}); s.LoadedPromptTokens != 24 || s.IdealHitRate != 8.0/27 {
		t.Errorf("%v tokens loaded, and an ideal hit rate of %v", s.LoadedPromptTokens, s.IdealHitRate)
	}
}

func TestSparseIdentitiesTakeMemoryByTheirCount(t *testing.T) {
	const count, apart = 300_000, 1 << 20
	var ids event.IDs
	for i := range int64(count) {
		ids = ids.Append(1 + i*apart)
	}
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before, a := heap(), smallEngine(t, 4)
	for req := 1; req <= 2; req++ {
		check(t, a.Apply(&event.Event{Payload: &event.Request{Req: req, PromptLen: 4*count + 1, IDs: ids}}))
		check(t, a.Apply(&event.Event{Payload: &event.Change{Ops: []event.Op{{Kind: event.OpAdmit, Req: req}, {Kind: event.OpFinish, Req: req}}}}))
	}
	if each := (heap() - before) / count; each > 150 {
		t.Errorf("%d bytes for each identity", each)
	}
	wantWords(t, explained(a, 2), "1200000 rule: recomputed: r-1 has the same tokens")
}

// Of fourteen turns, the last nine drop a message. The first of those drops over a quarter of what it keeps.
func TestASlidingHistoryCountsItsFirstTurn(t *testing.T) {
	onlyPromptFinding(t, engineFixture(t, "slide", nil), analysis.SlidingHistory, "9 prompts drop")
}
