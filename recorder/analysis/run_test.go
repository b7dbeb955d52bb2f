package analysis

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// plainPeaks steps a run's states side by side, and adds up each engine's latest step at every step.
func plainPeaks(t tester, files []recording) (running, waiting int) {
	type reading struct {
		time             float64
		file             int
		running, waiting int
		step             bool
	}
	var all []reading
	for i, file := range files {
		reader := file.open(t)
		s, err := state.New(reader.Header)
		must(t, err)
		must(t, reader.Each(func(e *event.Event) error {
			must(t, s.Apply(e))
			if _, step := e.Payload.(*event.Schedule); step || len(s.Running)+len(s.Waiting) == 0 {
				all = append(all, reading{e.Time, i, len(s.Running), len(s.Waiting), step})
			}
			return nil
		}))
	}
	slices.SortStableFunc(all, func(x, y reading) int { return int(math.Round((x.time - y.time) * 1e6)) })
	latest := map[int]reading{}
	for _, now := range all {
		latest[now.file] = now
		var sum reading
		for _, r := range latest {
			sum.running, sum.waiting = sum.running+r.running, sum.waiting+r.waiting
		}
		if now.step {
			running, waiting = max(running, sum.running), max(waiting, sum.waiting)
		}
	}
	return running, waiting
}

func TestARunsFiguresPoolItsRequests(t *testing.T) {
	for seed := range *runSeeds / 3 {
		files := drawRun(t, seed, false)
		run := analyzeRun(t, files)
		for _, within := range []Range{{}, {From: 0.3, To: 40}} {
			var ttfts []float64
			var prompts, hits, completed Number
			first, last, busiest := math.Inf(1), math.Inf(-1), 0
			for _, a := range run.files {
				rows := a.Requests(TableQuery{Range: within}).Rows
				for _, row := range rows {
					ttfts, prompts, hits = append(ttfts, float64(row.TTFT)), prompts+Number(row.PromptTokens), hits+row.CachedTokens
					first, last = min(first, row.Start), max(last, float64(row.End))
				}
				busiest, completed = max(busiest, len(rows)), completed+Number(a.Summary(within).Completed)
			}
			slices.Sort(ttfts)
			median := (ttfts[len(ttfts)/2] + ttfts[(len(ttfts)-1)/2]) / 2
			s := run.Summary(within)
			if s.Requests != len(ttfts) || !near(s.TTFT.P50, median) || !near(s.TTFT.Max, ttfts[len(ttfts)-1]) || !near(s.HitRate, hits/prompts) ||
				!near(s.BusiestShare, float64(busiest)/float64(len(ttfts))) || Number(s.Completed) != completed {
				t.Fatalf("seed %d, in %v: %d requests have a median of %v and hit %v of %v tokens, but the summary is %+v", seed, within, len(ttfts), median, hits, prompts, s)
			}
			if within != (Range{}) {
				continue
			}
			running, waiting := plainPeaks(t, files)
			if !near(s.RequestRate, float64(completed)/(last-first)) || int(s.PeakRunning) != running || int(s.PeakWaiting) != waiting {
				t.Fatalf("seed %d: %v completed in %v s, with peaks of %d and %d, but the summary is %+v", seed, completed, last-first, running, waiting, s)
			}
			if o := run.Overview(Range{}, 1); int(o.Samples[0][store.PeakRunning]) != running {
				t.Fatalf("seed %d: the overview is %+v, and at most %d ran", seed, o, running)
			}
		}
		backwards := slices.Clone(run.files)
		slices.Reverse(backwards)
		if x, y := run.Summary(Range{}), runOf(t, backwards...).Summary(Range{}); !slices.Equal(x.PromptClasses, y.PromptClasses) || y.Engines[0].Files[0] != len(files)-1 {
			t.Fatalf("seed %d: the order of the files changes %+v to %+v", seed, x.PromptClasses, y.PromptClasses)
		}
	}
}

// turn is a request that is admitted, and done, at one moment. Its prompt is some blocks and a token, of which it hits some.
type turn struct {
	at     float64
	blocks []int64
}

// scripted returns an engine with a pool of 16 blocks that admits the turns, and hits nothing.
func scripted(t tester, change func(*event.Header), turns ...turn) *Analysis {
	h := &event.Header{
		Version: 1, Settings: event.Settings{BlockSize: 4, NumBlocks: 16, EnablePrefixCaching: true},
		Groups: []event.Group{{Kind: event.FullAttention, BlockSize: 4}},
	}
	change(h)
	a, err := New(h)
	must(t, err)
	var free int32
	for i, turn := range turns {
		request := &event.Request{Req: i + 1, PromptLen: 4*len(turn.blocks) + 1, MaxTokens: 1}
		var blocks event.Blocks
		for _, identity := range turn.blocks {
			request.IDs, blocks, free = request.IDs.Append(identity), append(blocks, free), (free+1)%16
		}
		ops := []event.Op{
			{Kind: event.OpAlloc, Req: i + 1, Blocks: blocks}, {Kind: event.OpHash, Req: i + 1, IDs: request.IDs}, {Kind: event.OpAdmit, Req: i + 1},
			{Kind: event.OpRelease, Req: i + 1}, {Kind: event.OpFinish, Req: i + 1, Reason: event.FinishLength},
		}
		must(t, a.Apply(&event.Event{Time: turn.at, Payload: request}))
		must(t, a.Apply(&event.Event{Time: turn.at, Payload: &event.Change{Ops: ops}}))
	}
	return a
}

func TestARunClaimsOnlyWhatItsFilesShow(t *testing.T) {
	also := func(first, second func(*event.Header)) func(*event.Header) {
		return func(h *event.Header) { first(h); second(h) }
	}
	nothing := func(*event.Header) {}
	many := make([]int64, 16)
	for i := range many {
		many[i] = int64(100 + i)
	}
	earlier, other := turn{1, []int64{1, 2}}, turn{1, []int64{8, 9}}
	for _, c := range []struct {
		name             string
		both, peer       func(*event.Header)
		turns            []turn
		then             event.Payload
		classes          []Class
		sentence, caveat string
	}{
		{"cached", nothing, func(h *event.Header) { h.Replica.Name = "<b>" }, []turn{earlier}, nil,
			[]Class{ClassElsewhere, ClassNeverSeen, ClassRule}, "8 of its tokens were cached on <b>, which had no queue.", ""},
		{"queue", nothing, nothing, []turn{earlier}, &event.Request{Req: 9, PromptLen: 1},
			[]Class{ClassElsewhere, ClassNeverSeen, ClassRule}, "on replica 1, which had 1 request waiting.", ""},
		{"eagle", func(h *event.Header) { h.Settings.Other = map[string]any{"speculative_method": "eagle3"} }, nothing, []turn{earlier}, nil,
			[]Class{ClassElsewhere, ClassRule, ClassNeverSeen, ClassRule}, "4 of its tokens", ""},
		{"one of three", func(h *event.Header) { h.Ranks = 3 }, nothing, []turn{earlier}, nil,
			[]Class{ClassElsewhere, ClassUnknown, ClassRule}, "no queue. Whether another had more is unknown", ""},
		{"later", nothing, nothing, []turn{{9, earlier.blocks}}, nil, []Class{ClassNeverSeen, ClassRule}, "No other replica had more", ""},
		{"evicted", nothing, nothing, []turn{earlier, {2, many}}, nil, []Class{ClassEvicted, ClassNeverSeen, ClassRule}, "No other replica had more", ""},
		{"gap", nothing, nothing, []turn{earlier}, &event.Gap{}, []Class{ClassUnknown, ClassUnknown, ClassRule}, "replica 1 was out of sight", "For 1 request, the cache of replica 1"},
		{"stopped", nothing, nothing, []turn{earlier}, &event.End{}, []Class{ClassUnknown, ClassUnknown, ClassRule}, "replica 1 was out of sight", "out of sight"},
		{"seeds", nothing, func(h *event.Header) { h.Replica.Hashing = event.Hashing{Scheme: 2, RandomSeed: true} }, []turn{other}, nil,
			[]Class{ClassUnknown, ClassRule}, "cannot be compared", "PYTHONHASHSEED=0"},
		{"missing", func(h *event.Header) { h.Ranks = 3 }, nothing, []turn{other}, nil, []Class{ClassUnknown, ClassRule}, "files are missing", "2 of the run's 3 engines"},
		{"rank files", func(h *event.Header) { h.Replica = nil }, nothing, []turn{earlier}, nil,
			[]Class{ClassUnknown, ClassRule}, "number their blocks' contents separately", "Record them again"},
	} {
		t.Run(c.name, func(t *testing.T) {
			peer := scripted(t, also(also(asReplica(1, 2, 0), c.both), c.peer), c.turns...)
			if c.then != nil {
				must(t, peer.Apply(&event.Event{Time: 3, Payload: c.then}))
			}
			run := runOf(t, scripted(t, also(asReplica(0, 2, 0), c.both), turn{5, []int64{1, 2, 3}}), peer)
			d, s := run.Request(0, 1), run.Summary(Range{})
			var classes []Class
			for _, piece := range d.Prompt {
				classes = append(classes, piece.Class)
			}
			if !slices.Equal(classes, c.classes) || !strings.Contains(d.Elsewhere.Text, c.sentence) {
				t.Errorf("%q, with the classes %+v", d.Elsewhere.Text, d.Prompt)
			}
			sure := c.caveat == ""
			if d.Elsewhere.Tokens.Known() != sure || s.ElsewhereTokens.Known() != sure || !strings.Contains(strings.Join(s.Caveats, " "), c.caveat) {
				t.Errorf("%v tokens are elsewhere, and the summary has %+v, with %q", d.Elsewhere.Tokens, s.CachedElsewhere, s.Caveats)
			}
			if apart := c.name == "seeds" || c.name == "rank files"; apart != (len(s.Apart) == 1) || (apart && (s.IdealHitRate.Known() || classTokens(&s.Summary, ClassNeverSeen) > 0)) {
				t.Errorf("%+v, with an ideal of %v and %+v", s.Apart, s.IdealHitRate, s.PromptClasses)
			}
		})
	}
}

func TestAnAnswerNamesAnEvictionOnAnotherEngine(t *testing.T) {
	many := make([]int64, 16)
	for i := range many {
		many[i] = int64(100 + i)
	}
	own, peer := scripted(t, asReplica(0, 2, 0)), scripted(t, asReplica(1, 2, 0), turn{1, []int64{1, 2}}, turn{2, many})
	request := &event.Request{Req: 1, PromptLen: 9, IDs: event.IDs{}.Append(1).Append(2)}
	must(t, own.Apply(&event.Event{Time: 5, Payload: request}))
	must(t, own.Apply(&event.Event{Time: 5, Payload: &event.Schedule{Ops: []event.Op{admit(1, 0), onBlocks(event.OpAlloc, 1, 0, 1, 2)}, Grants: grants(1, 9)}}))
	must(t, own.Apply(&event.Event{Time: 7, Payload: &event.Complete{}}))
	const want = "8 of its 9 tokens to compute had been cached elsewhere in the run earlier, and evicted since."
	if text := runOf(t, own, peer).Request(0, 1).Answer.Text; !strings.HasSuffix(text, want) {
		t.Error(text)
	}
}

func TestARunNamesEachRequestOnce(t *testing.T) {
	named := func(h *event.Header) { asReplica(1, 2, 0)(h); h.Replica.Name = "=eu@west" }
	first, again := turn{1, []int64{1}}, turn{2, []int64{1}}
	run := runOf(t, scripted(t, asReplica(0, 2, 0), again), scripted(t, named, first), scripted(t, asReplica(0, 2, 1), turn{3, []int64{7}}))
	for id, want := range map[string]string{
		"r-1": "r-1@0 r-1@1 r-1@0.1", "r-1@0": "r-1@0", "1@0.1": "r-1@0.1", "r-1@=eu@west": "r-1@1", "r-1@replica 0": "r-1@0 r-1@0.1", "r-1@7": "", "r-2@1": "",
	} {
		var found, listed []string
		for _, r := range run.Find(id) {
			found = append(found, r.FullName)
		}
		for _, row := range run.Requests(TableQuery{Search: id, Sort: "req"}).Rows {
			listed = append(listed, row.FullName)
		}
		if strings.Join(found, " ") != want || !slices.Equal(found, listed) {
			t.Errorf("%q finds %q and lists %q, and not %q", id, found, listed, want)
		}
	}
	var text strings.Builder
	must(t, run.WriteCSV(&text, TableQuery{}))
	rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	must(t, err)
	if got := strings.Join(rows[2][len(rows[2])-10:], "|"); len(rows) != 4 || got != "r-1@0|replica 0|0|4|'=eu@west|0||||" {
		t.Errorf("the second request to arrive ends with %s, in %d rows", got, len(rows))
	}
	for _, files := range [][]*Analysis{nil, {run.files[0], run.files[0]}, {run.files[0], scripted(t, func(h *event.Header) { h.Source, h.Rank = event.Recorded, 1 })}} {
		if _, err := NewRun(files); err == nil {
			t.Errorf("%d files that are no run were taken for one", len(files))
		}
	}
}

func TestARequestThatNoEngineSawCountsOnlyForTheRun(t *testing.T) {
	first := scripted(t, asReplica(0, 2, 0), turn{1, []int64{1}})
	must(t, first.Apply(&event.Event{Time: 2, Payload: &event.Client{ID: "lost", Sent: 1, End: 2, Error: "502"}}))
	if s := runOf(t, first, scripted(t, asReplica(1, 2, 0))).Summary(Range{}); s.Client.Failed != 1 || s.Engines[0].Client != nil {
		t.Errorf("the run's clients are %+v, and the first engine's %+v", s.Client, s.Engines[0].Client)
	}
}

func kindsOf(findings []Finding) (kinds []string) {
	for _, f := range findings {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

func with(settings map[string]string, more ...string) map[string]string {
	settings = maps.Clone(settings)
	for pair := range slices.Chunk(more, 2) {
		settings[pair[0]] = pair[1]
	}
	return settings
}

func TestRunFindingsAreMendedByWhatTheyName(t *testing.T) {
	const chats = "gen:chat,sessions=25,turns=4,system=32,input=400,output=8,rate=4,think=1"
	base := map[string]string{"replicas": "4", "routing": "round_robin", "num_blocks": "4000", "max_model_len": "6000"}
	for _, c := range []struct {
		name, spec       string
		settings, mended map[string]string
		kinds            []string // the first is the one provoked
		evidence         string
	}{
		{"scattered", chats, base, with(base, "routing", "consistent_hash"), []string{ScatteredRouting}, "were cached on replica"},
		{
			"scattered until all thrash", "gen:chat,sessions=40,turns=5,system=32,input=400,output=8,rate=20,think=1",
			with(base, "num_blocks", "400"), with(base, "num_blocks", "1500", "routing", "consistent_hash"), []string{ScatteredRouting, CacheThrash}, "evicted everywhere",
		},
		{
			"hot", "gen:system-prompt,requests=100,system=512,output=30,rate=20", with(base, "routing", "cache_aware", "max_num_seqs", "2"),
			with(base, "max_num_seqs", "2"), []string{HotReplica, SeatBound}, "while another replica had none",
		},
		{
			"crowded", "gen:system-prompt,requests=120,system=4000,output=100,rate=60", with(base, "routing", "recorded", "replicas", "2"),
			with(base, "replicas", "2"), []string{HotReplica}, "Its mean TPOT was",
		},
		{
			"duplicate", "gen:chat,sessions=60,turns=3,system=3000,input=600,output=8,rate=6,think=2", with(base, "routing", "consistent_hash", "num_blocks", "450"),
			with(base, "replicas", "1", "num_blocks", "1800"), []string{DuplicatePrefix}, "were stored on 4 replicas",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, err := workload.Generate(c.spec, workload.Options{})
			must(t, err)
			if c.settings["routing"] == "recorded" { // one request in ten goes to the second
				w.Replicas = make([]workload.Replica, 2)
				for i := 0; i < len(w.Requests); i += 10 {
					w.Requests[i].Route = 1
				}
			}
			run := simulateRunOf(t, w, c.settings)
			found := run.Findings(Range{})
			if kinds := kindsOf(found); !slices.Contains(kinds, c.kinds[0]) || len(kinds) != len(slices.Compact(slices.Sorted(slices.Values(kinds)))) {
				t.Fatalf("the findings are %+v", found)
			}
			f := found[slices.Index(kindsOf(found), c.kinds[0])]
			if d := run.Request(f.In.File, f.Link.Req); d.FullName != f.In.FullName || !strings.Contains(f.Evidence, d.Name) || !strings.Contains(f.Evidence, c.evidence) || !(f.Cost > 0) {
				t.Errorf("the finding is %+v, in %+v", f, f.In)
			}
			for _, kind := range c.kinds[1:] {
				if !slices.Contains(kindsOf(found), kind) {
					t.Errorf("the findings %v lack %s", kindsOf(found), kind)
				}
			}
			mended := simulateRun(t, c.spec, c.mended)
			shifts := CompareRuns(run, Range{}, mended, Range{}).Figures
			shift := shifts[slices.IndexFunc(shifts, func(s Shift) bool { return s.Key == f.Figure.Key })]
			if left := kindsOf(mended.Findings(Range{})); shift.Verdict != better || shift.A != f.Figure.Value || slices.Contains(left, f.Kind) {
				t.Errorf("mending gives %+v, and leaves %v", shift, left)
			}
			if _, end := run.Extent(); len(run.Findings(Range{From: end + 1, To: end + 2})) > 0 {
				t.Error("a range after the run has findings")
			}
		})
	}
}

func TestHealthyRunsHaveNoFindings(t *testing.T) {
	for seed := range int64(*runSeeds / 8) {
		for spec, routings := range map[string][]string{
			"gen:chat,sessions=24,turns=3,output=8,rate=4,think=1":                {"consistent_hash", "cache_aware"},
			"gen:system-prompt,requests=60,prompts=2,system=2000,output=8,rate=8": {"random", "vllm_dp"},
			"gen:bursts,bursts=2,size=30,input=500,output=8,every=3":              {"power_of_two", "round_robin"},
		} {
			w, err := workload.Generate(spec, workload.Options{Seed: seed})
			must(t, err)
			settings := map[string]string{"replicas": []string{"2", "4", "8"}[seed%3], "routing": routings[seed%2], "num_blocks": "4000", "max_model_len": "6000"}
			if found := simulateRunOf(t, w, settings).Findings(Range{}); len(found) > 0 {
				t.Errorf("%s, seed %d, %v: %+v", spec, seed, settings, found)
			}
		}
	}
}

func TestDealingInTurnIsNamed(t *testing.T) {
	const trace = "../../../shared/faults/advice/rotate_all.jsonl.zst"
	if _, err := os.Stat(trace); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the traces of ../shared are not here")
	}
	one := simulateRun(t, trace, nil)
	for _, blocks := range []string{"10000", "1500"} { // in the second, each replica evicts a conversation before its next turn
		run := simulateRun(t, trace, map[string]string{"replicas": "4", "routing": "round_robin", "num_blocks": blocks, "max_model_len": "20000"})
		c, s := CompareRuns(one, Range{}, run, Range{}), run.Summary(Range{})
		if kinds := kindsOf(run.Findings(Range{})); s.HitRate != 0 || !near(s.IdealHitRate, one.Summary(Range{}).HitRate) || !slices.Equal(kinds, []string{ScatteredRouting}) {
			t.Errorf("with %s blocks it hits %v of %v, and the findings are %v", blocks, s.HitRate, s.IdealHitRate, kinds)
		}
		if !slices.Contains(c.Differences, Difference{"settings", "replicas", "1", "4"}) || !strings.Contains(c.Conclusion, "hit rate") {
			t.Errorf("the comparison with one engine has %+v: %s", c.Differences, c.Conclusion)
		}
	}
}
