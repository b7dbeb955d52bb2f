package analysis

import (
	"context"
	"encoding/json"
	"flag"
	"io"
	"math"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line may still choose another
		panic(err)
	}
	os.Exit(m.Run())
}

// drawRecording simulates a few requests that share prefixes, in a pool that is too small for them.
func drawRecording(t *rapid.T) (recording, []sim.Outcome) {
	const blockSize = 4
	number := func(name string, low, high int) int { return rapid.IntRange(low, high).Draw(t, name) }
	chance := func(name string, in int) bool { return number(name, 1, in) == in }
	w := &workload.Workload{Name: "drawn", HashBlockSize: blockSize}
	arrival := 0.0
	for i := range number("requests", 1, 25) {
		r := workload.Request{ID: "q" + strconv.Itoa(i), Row: i, Arrival: arrival, InputLength: number("input", 1, 30), OutputLength: number("output", 1, 20), Priority: number("priority", 0, 2)}
		for r.HashedTokens = r.InputLength; len(r.HashIDs)*blockSize < r.InputLength; {
			r.HashIDs = append(r.HashIDs, workload.HashID(max(1, number("content", -3, 2))))
		}
		if chance("abort", 10) {
			r.Abort = &workload.Abort{At: arrival + float64(number("patience", 0, 100))/1000}
		}
		w.Requests, arrival = append(w.Requests, r), arrival+float64(number("pause", 0, 40))/1000
	}
	settings := map[string]string{
		"rules": rapid.SampledFrom([]string{"0.10", "0.35"}).Draw(t, "rules"), "block_size": strconv.Itoa(blockSize),
		"num_blocks": strconv.Itoa(number("blocks", 14, 30)), "max_model_len": "50", "max_num_seqs": strconv.Itoa(number("seats", 1, 6)),
		"max_num_batched_tokens": strconv.Itoa(number("budget", 6, 40)), "async_scheduling": strconv.FormatBool(chance("async", 2)),
		"enable_prefix_caching": strconv.FormatBool(!chance("caching off", 6)),
	}
	if chance("priority policy", 3) {
		settings["scheduling_policy"] = "priority"
	}
	if chance("threshold", 3) {
		settings["long_prefill_token_threshold"] = "5"
	} else if chance("whole prompts", 5) {
		settings["enable_chunked_prefill"], settings["max_num_batched_tokens"] = "false", "50"
	}
	config, err := sim.Configure(w, sim.Options{Values: settings})
	must(t, err)
	var outcomes []sim.Outcome
	s := sim.Simulation{Config: config, Workload: w, OnFinish: func(o sim.Outcome) { outcomes = append(outcomes, o) }}
	file := record(t, s.Header(), store.Options{}, func(emit func(*event.Event) error) error {
		_, err := s.Run(context.Background(), emit)
		return err
	})
	return file, outcomes
}

// checkSums holds every request to the two sums, and runs every query.
func checkSums(t tester, a *Analysis) {
	t.Helper()
	for _, row := range a.Requests(TableQuery{}).Rows {
		d := a.Request(row.Req)
		checkAnswer(t, d)
		splits := []Split{d.Life}
		if d.ToFirstToken != nil {
			splits = append(splits, *d.ToFirstToken)
		}
		for _, g := range d.Gaps {
			splits = append(splits, g.Split)
		}
		for _, split := range splits {
			checkSplit(t, a, row.Req, split)
		}
		if (row.E2E.Known() && !near(d.Life.Seconds, row.E2E)) || (row.TTFT.Known() && !near(d.ToFirstToken.Seconds, row.TTFT)) {
			t.Fatalf("%s: its splits do not cover its latencies: %+v", row.Name, d)
		}
		tokens := 0
		for _, class := range d.Prompt {
			if class.From != tokens || class.Tokens <= 0 {
				t.Fatalf("%s: classes do not follow each other: %+v", row.Name, d.Prompt)
			}
			tokens += class.Tokens
		}
		if tokens != row.PromptTokens || row.IdealTokens < row.CachedTokens {
			t.Fatalf("%s: classes have %d tokens: %+v", row.Name, tokens, d)
		}
		checkJSON(t, d)
	}
	s := a.Summary(Range{})
	tokens, ttft := 0, Number(0)
	for _, class := range s.PromptClasses {
		tokens += class.Tokens
	}
	for _, cause := range s.TTFTCauses {
		ttft += cause.Seconds
	}
	if tokens != s.PromptTokens || (s.TTFT.Count > 0 && !near(ttft, s.TTFT.Mean)) {
		t.Fatalf("the summary's parts do not add up: %+v", s)
	}
	checkLanes(t, a)
	queryAll(t, a)
}

func queryAll(t tester, a *Analysis) {
	t.Helper()
	from, to := a.Extent()
	middle, half := (from+to)/2, Range{from, (from + to) / 2}
	checkJSON(t, a.Summary(Range{}), a.Summary(half), a.Findings(Range{}), a.Findings(half), a.Series(half, 7), a.Histograms(Range{}, 5), a.Log(middle, 50, 50),
		a.Block(1, middle), a.PoolUse(middle), a.Prefixes(nil, 5), a.Preemptions(Range{}, 5), Compare(a, a, half), Balance([]*Analysis{a, a}, half))
	must(t, a.WriteCSV(io.Discard, TableQuery{}))
}

// checkSplit also compares split with its fast twin.
func checkSplit(t tester, a *Analysis, handle int, split Split) {
	t.Helper()
	fast := query.SpentBy(a.history, a.history.ByHandle(handle), split.From, split.From+split.Seconds).ByCause
	sum := 0.0
	for _, part := range split.Parts {
		sum += part.Seconds
		for c, names := range causes {
			if names.public == part.Cause && !near(fast[c], part.Seconds) {
				t.Fatalf("request %d: %v by subtraction, but %+v", handle, fast[c], part)
			}
		}
		if part.Seconds <= 0 || part.Text == "" {
			t.Fatalf("request %d has the part %+v", handle, part)
		}
	}
	if !near(sum, split.Seconds) {
		t.Fatalf("request %d: parts add up to %v: %+v", handle, sum, split)
	}
}

func checkLanes(t tester, a *Analysis) {
	t.Helper()
	for _, width := range []int{0, 5} {
		requests, row, at := 0, -1, 0.0
		for _, bar := range a.Lanes(LaneQuery{Width: width}).Bars {
			if bar.Row == row && bar.Start < at {
				t.Fatalf("%+v overlaps the bar before it", bar)
			}
			requests, row, at = requests+max(bar.Merged, 1), bar.Row, bar.Start
			for _, s := range bar.Segments {
				if s.End < at {
					t.Fatalf("%+v goes back in time", bar)
				}
				at = s.End
			}
		}
		if want := a.Requests(TableQuery{}).Total; requests != want {
			t.Fatalf("lanes %d wide hold %d of %d requests", width, requests, want)
		}
	}
}

func checkJSON(t tester, results ...any) {
	t.Helper()
	_, err := json.Marshal(results)
	must(t, err)
}

func TestWholeRecordingsAreExplainedInFull(t *testing.T) {
	seen := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		file, outcomes := drawRecording(t)
		a := file.analyze(t)
		checkSums(t, a)
		for _, o := range outcomes {
			d := a.Request(o.Req)
			if d.GeneratedTokens != o.Generated || d.Status != o.Reason || !near(d.End, o.End) || (o.Generated > 0 && !near(d.TTFT, o.FirstToken-o.Arrival)) {
				t.Fatalf("the simulator says %+v, and the analysis %+v", o, d.Row)
			}
			for _, part := range d.Life.Parts {
				seen[string(part.Cause)]++
			}
			for _, class := range d.Prompt {
				seen[string(class.Class)]++
				if class.Class == ClassUnknown && d.CachedTokens.Known() {
					t.Fatalf("%s was admitted, yet %+v", d.Name, class)
				}
			}
			for _, part := range d.Life.Parts {
				if part.Cause == CauseUnknown {
					t.Fatalf("%s: %+v", d.Name, part)
				}
			}
		}
		s, totals := a.Summary(Range{}), a.history.State.Totals
		got := [...]int{int(s.Steps), s.Requests, int(s.Preemptions), s.PromptTokens, int(s.CachedPromptTokens), s.GeneratedTokens}
		if want := [...]int{totals.Steps, totals.Requests, totals.Preemptions, totals.PromptTokens, totals.CachedPromptTokens, totals.GeneratedTokens}; got != want {
			t.Fatalf("the summary has %v, and the state %v", got, want)
		}
		compareWithOracle(t, file, a)
	})
	for _, needed := range []string{
		"before_scheduler", "token_budget", "no_seat", "no_blocks", "behind", "prefill", "decode", "preempted", "recompute",
		"hit", "evicted", "never_seen", "rule",
	} {
		if seen[needed] == 0 {
			t.Errorf("no case had %s, so the test proves too little", needed)
		}
	}
}

func TestQueriesHoldPartWayThrough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file, _ := drawRecording(t)
		reader := file.open(t)
		a, err := New(reader.Header)
		must(t, err)
		stop := rapid.IntRange(0, 100).Draw(t, "events")
		rows := map[int]int{}
		must(t, reader.Each(func(e *event.Event) error {
			if stop--; stop == -1 {
				checkSums(t, a)
				for _, bar := range a.Lanes(LaneQuery{}).Bars {
					rows[bar.Req] = bar.Row
				}
			}
			return a.Apply(e)
		}))
		for _, bar := range a.Lanes(LaneQuery{}).Bars {
			if row, ok := rows[bar.Req]; ok && row != bar.Row {
				t.Fatalf("request %d moved from row %d to %d", bar.Req, row, bar.Row)
			}
		}
	})
}

// withGap drops the events from one time to another, as a tap does when its reader stalls.
func withGap(t tester, file recording, from, to float64) recording {
	reader := file.open(t)
	s, err := state.New(reader.Header)
	must(t, err)
	return record(t, reader.Header, store.Options{}, func(emit func(*event.Event) error) error {
		lost := false
		return reader.Each(func(e *event.Event) error {
			if _, repeats := e.Payload.(*event.Keyframe); repeats {
				return nil
			}
			must(t, s.Apply(e))
			switch {
			case e.Time < from || e.IsAnnotation():
				return emit(e)
			case !lost:
				lost = true
				return emit(&event.Event{Step: e.Step, Time: from, Payload: &event.Gap{}})
			case e.Time < to:
				return nil
			}
			k := s.Keyframe()
			k.Sync, k.Totals, from = true, nil, math.Inf(1)
			return emit(&event.Event{Step: e.Step, Time: e.Time, Payload: k})
		})
	})
}

func attachedAt(t tester, file recording, from float64) recording {
	reader := file.open(t)
	return record(t, reader.Header, store.Options{}, func(emit func(*event.Event) error) error {
		cut, err := store.NewCut(reader.Header, from, math.Inf(1), emit)
		must(t, err)
		return reader.Each(cut.Write)
	})
}

// A recording that missed something may say "unknown" where the whole one knows, and must never say something else.
func TestPartialRecordingsClaimNothingFalse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file, _ := drawRecording(t)
		whole := file.analyze(t)
		_, end := whole.Extent()
		from := end * rapid.Float64Range(0, 1).Draw(t, "from")
		for _, partial := range []recording{attachedAt(t, file, from), withGap(t, file, from, from+end/5)} {
			a := partial.analyze(t)
			checkSums(t, a)
			for _, row := range a.Requests(TableQuery{}).Rows {
				got, want := a.Request(row.Req), whole.Request(row.Req)
				for i, n := range []Number{got.TTFT, got.TPOT, got.E2E, got.Queue, got.CachedTokens} {
					if truth := []Number{want.TTFT, want.TPOT, want.E2E, want.Queue, want.CachedTokens}[i]; n.Known() && !near(n, truth) {
						t.Fatalf("figure %d: got %+v, want %+v", i, got.Row, want.Row)
					}
				}
				truth := classesOf(want)
				for i, class := range classesOf(got) {
					if class != ClassUnknown && class != truth[i] && (class != ClassRule || i < len(truth)-4) {
						t.Fatalf("%s, token %d: got %+v, want %+v", row.Name, i, got.Prompt, want.Prompt)
					}
				}
			}
		}
	})
}

func classesOf(d *Detail) (classes []Class) {
	for _, class := range d.Prompt {
		for range class.Tokens {
			classes = append(classes, class.Class)
		}
	}
	return classes
}

func TestImportedFilesClaimNoCause(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file, _ := drawRecording(t)
		reader := file.open(t)
		imported := record(t, reader.Header, store.Options{Snapshots: true}, reader.Each).analyze(t)
		checkSums(t, imported)
		whole := file.analyze(t)
		for _, row := range imported.Requests(TableQuery{Search: "q"}).Rows {
			d, want := imported.Request(row.Req), whole.Request(whole.Find(row.ID)[0])
			if d.GeneratedTokens != want.GeneratedTokens || d.EvictedTokens.Known() || d.IdealTokens.Known() {
				t.Fatalf("got %+v, want %+v", d.Row, want.Row)
			}
			for _, part := range d.Life.Parts {
				if c := part.Cause; c != CauseUnknown && c != CausePrefill && c != CauseDecode && c != CausePreempted {
					t.Fatalf("%s: %+v", d.Name, part)
				}
			}
		}
	})
}
