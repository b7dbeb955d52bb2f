package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// withRequests returns the recording with each request changed, wherever it is described.
func (r recording) withRequests(t tester, change func(*event.Request)) recording {
	reader := r.open(t)
	return record(t, reader.Header, store.Options{}, func(emit func(*event.Event) error) error {
		return reader.Each(func(e *event.Event) error {
			switch p := e.Payload.(type) {
			case *event.Request:
				change(p)
			case *event.Keyframe:
				for _, list := range [][]event.RequestState{p.Running, p.Waiting} {
					for i := range list {
						change(&list[i].Request)
					}
				}
			}
			return emit(e)
		})
	})
}

// awkwardNames are adapters' names that a search could take for something else.
var awkwardNames = []string{"", "sql", "none", "7", " a b", `"sql"`, "é=@1"}

// tenants gives requests more salts than a breakdown has rows, some adapters and some priorities.
func tenants(seed uint64) func(*event.Request) {
	return func(r *event.Request) {
		draw := rand.New(rand.NewPCG(seed, uint64(r.Req)))
		r.Priority, r.Sketch = draw.IntN(3)-1, nil
		if adapter := draw.IntN(len(awkwardNames) + 1); draw.IntN(8) > 0 {
			r.Sketch = &event.Sketch{Width: 16, Salt: draw.IntN(30), LoRA: adapter, LoRAName: awkwardNames[max(adapter-1, 0)]}
		}
	}
}

func TestGroupsAddUpToTheSummary(t *testing.T) {
	others, preemptions := 0, 0
	for seed := range uint64(30) {
		files := drawRun(t, seed, true)
		for i := range files {
			files[i] = files[i].withRequests(t, tenants(seed+uint64(i)))
		}
		_, end := files[0].analyze(t).Extent()
		part := Range{end / 8, end / 3}
		if cut := cutOf(t, files[0], part); cut != nil {
			a := cut.analyze(t)
			checkBreakdowns(t, a.Breakdowns(Range{}), a.Summary(Range{}))
		}
		run := analyzeRun(t, files)
		for _, within := range []Range{{}, part} {
			all := run.Breakdowns(within)
			checkBreakdowns(t, all, run.Summary(within).Summary)
			for _, b := range all {
				for _, g := range b.Groups {
					others, preemptions = others+strings.Count(g.Search, "others"), preemptions+g.Preemptions
					if found := run.Requests(TableQuery{Range: within, Search: g.Search}); within == part && found.Total != g.Requests {
						t.Fatalf("seed %d: %s finds %d requests of %d", seed, g.Search, found.Total, g.Requests)
					}
				}
			}
		}
	}
	if others == 0 || preemptions == 0 {
		t.Errorf("the runs had %d rows of other values, and %d preemptions", others, preemptions)
	}
}

func checkBreakdowns(t *testing.T, all []Breakdown, s Summary) {
	t.Helper()
	sum := func(d Distribution) float64 {
		if d.Count == 0 {
			return 0
		}
		return float64(d.Mean) * float64(d.Count)
	}
	for _, b := range all {
		var got [9]float64
		for _, g := range b.Groups {
			hit := 0.0
			if g.HitRate.Known() {
				hit = float64(g.HitRate) * float64(g.PromptTokens)
			}
			for i, v := range []float64{
				float64(g.Requests), float64(g.Preemptions), hit, float64(g.TTFT.Count), float64(g.TPOT.Count), float64(g.ITL.Count), sum(g.TTFT), sum(g.TPOT), sum(g.ITL),
			} {
				got[i] += v
			}
		}
		want := []float64{
			float64(s.Requests), float64(s.Preemptions), float64(s.CachedPromptTokens), float64(s.TTFT.Count), float64(s.TPOT.Count), float64(s.ITL.Count), sum(s.TTFT), sum(s.TPOT), sum(s.ITL),
		}
		if !slices.EqualFunc(got[:], want, near) || len(b.Groups) > 15 {
			t.Fatalf("the %d groups by %s add up to %v, and the summary has %v", len(b.Groups), b.By, got, want)
		}
		checkJSON(t, b)
	}
}

// The rows that a group's search finds give its figures, by plain arithmetic.
func TestAGroupHasTheFiguresOfItsRequests(t *testing.T) {
	for seed := range uint64(10) {
		a := drawRun(t, seed, false)[0].withRequests(t, tenants(seed)).analyze(t)
		all := a.Breakdowns(Range{})
		if len(all) != 3 {
			t.Fatalf("seed %d has %d breakdowns", seed, len(all))
		}
		for _, g := range slices.Concat(all[0].Groups, all[1].Groups, all[2].Groups) {
			var ttfts []float64
			var worstGap, hit, prompt, preemptions Number
			gaps, byCause := 0, map[Cause]float64{}
			for _, row := range a.Requests(TableQuery{Search: g.Search}).Rows {
				if !hasLabel(&row, g.Label) {
					t.Fatalf("%s, of the row %q, finds %+v", g.Search, g.Label, row)
				}
				ttfts, gaps = append(ttfts, float64(row.TTFT)), gaps+row.GeneratedTokens-1
				hit, prompt, preemptions = hit+row.CachedTokens, prompt+Number(row.PromptTokens), preemptions+row.Preemptions
				worstGap.raise(row.WorstGap)
				for _, part := range a.Request(row.Req).ToFirstToken.Parts {
					byCause[part.Cause] += part.Seconds / float64(g.Requests)
				}
			}
			slices.Sort(ttfts)
			median := (ttfts[(len(ttfts)-1)/2] + ttfts[len(ttfts)/2]) / 2
			if len(ttfts) != g.Requests || !near(g.TTFT.P50, median) || !near(g.HitRate, hit/prompt) || Number(g.Preemptions) != preemptions ||
				g.ITL.Count != gaps || (gaps > 0 && math.Abs(float64(g.ITL.Max-worstGap)) > 2e-6) {
				t.Fatalf("seed %d: %+v, but its requests have the TTFTs %v, %d gaps up to %v and %v hits", seed, g, ttfts, gaps, worstGap, hit)
			}
			for cause, seconds := range byCause {
				if seconds > float64(g.MainCause.Seconds)+1e-6 || (cause == g.MainCause.Cause && !near(g.MainCause.Seconds, seconds)) {
					t.Fatalf("seed %d: %s waited mostly for %+v, but its requests for %v", seed, g.Label, g.MainCause, byCause)
				}
			}
		}
	}
}

func hasLabel(row *Row, label string) bool {
	return slices.Contains(row.Properties(), label) || row.LoRAName == label || label == fmt.Sprint("priority ", row.Priority) ||
		(label == "unknown" && !row.Salt.Known()) || (label == "no salt" && row.Salt == 0) || (label == "no adapter" && row.LoRA == 0) ||
		(strings.Contains(label, " other salt") && row.Salt > 0)
}

func TestWhichSaltsAreOneGroup(t *testing.T) {
	files := drawRun(t, 1, false)[:2]
	searches := func(shared bool, sketch func(file, req int) *event.Sketch) (all []string) {
		var changed []recording
		for i, file := range files {
			file = file.withHeader(t, func(h *event.Header) { h.Replica.SharedSerials = shared })
			changed = append(changed, file.withRequests(t, func(r *event.Request) { r.Sketch = sketch(i, r.Req) }))
		}
		for _, b := range analyzeRun(t, changed).Breakdowns(Range{}) {
			for _, g := range b.Groups {
				all = append(all, g.Search)
			}
			if (b.Caveat == "") != shared {
				t.Errorf("the caveat is %q", b.Caveat)
			}
		}
		slices.Sort(all)
		return all
	}
	one := func(int, int) *event.Sketch { return &event.Sketch{Width: 16, Salt: 1} }
	if got := searches(true, one); got != nil {
		t.Errorf("one salt has the rows %q", got)
	}
	if got := searches(false, one); !slices.Equal(got, []string{"salt=1@0", "salt=1@1"}) {
		t.Errorf("files that number their own salts have the rows %q", got)
	}
	got := searches(true, func(file, req int) *event.Sketch {
		if file == 0 {
			return nil
		}
		return &event.Sketch{Width: 16, Salt: req % 2}
	})
	if !slices.Equal(got, []string{"salt=1", "salt=none", "salt=unknown"}) {
		t.Errorf("with a file that shows no salts, the rows are %q", got)
	}
}

func TestATraceIDOutlastsKeyframesAndCuts(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	file := drawRun(t, 2, false)[0]
	if hint := file.analyze(t).Requests(TableQuery{Search: trace}).Hint; !strings.Contains(hint, "kvreel tap") || !strings.Contains(hint, "--otlp-traces-endpoint") {
		t.Errorf("with an old tap, the hint is %q", hint)
	}
	file = file.withRequests(t, func(r *event.Request) {
		if r.Req == 3 {
			r.TraceID = trace
		}
	})
	row := file.analyze(t).Request(3)
	a := cutOf(t, file, Range{(row.Start + float64(row.End)) / 2, math.Inf(1)}).analyze(t)
	for _, id := range []string{trace, strings.ToUpper(trace), " 00-" + trace + "-00f067aa0ba902b7-01"} {
		if table := a.Requests(TableQuery{Search: id}); !slices.Equal(a.Find(id), []int{3}) || table.Total != 1 || table.Rows[0].TraceID != trace {
			t.Errorf("%q finds %v and %+v", id, a.Find(id), table)
		}
	}
	if table := a.Requests(TableQuery{Search: strings.Repeat("1", 32)}); table.Total > 0 || table.Hint != "" {
		t.Errorf("another trace finds %+v", table)
	}
}
