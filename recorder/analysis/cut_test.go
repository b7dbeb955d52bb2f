package analysis

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// cutOf returns what convert --from --to writes, or nil if nothing happens in the range.
func cutOf(t tester, file recording, within Range) recording {
	reader := file.open(t)
	var empty error
	part := record(t, reader.Header, store.Options{Start: max(reader.Start, within.From)}, func(emit func(*event.Event) error) error {
		cut, err := store.NewCut(reader.Header, within.From, within.To, emit)
		err = errors.Join(err, reader.Each(cut.Write))
		empty = cut.Close()
		return err
	})
	if empty != nil {
		return nil
	}
	return part
}

// flatten returns every value of a summary's JSON by its path. The elements of a list go by their cause or class.
func flatten(t tester, s Summary) map[string]any {
	text, err := json.Marshal(s)
	must(t, err)
	var root any
	must(t, json.Unmarshal(text, &root))
	flat := map[string]any{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				walk(strings.TrimPrefix(path+"."+key, "."), field)
			}
		case []any:
			for i, element := range value {
				name := any(i)
				if fields, ok := element.(map[string]any); ok && fields["cause"] != nil {
					name = fields["cause"]
				} else if ok && fields["class"] != nil {
					name = fields["class"]
				}
				walk(fmt.Sprint(path, ".", name), element)
			}
		default:
			flat[path] = value
		}
	}
	walk("", root)
	return flat
}

// agreement is how a figure of a cut may stand to that of the same range of the original.
type agreement int

const (
	equal agreement = iota
	equalOrUnknown
	atMost  // part of it may have moved to the list's "unknown"
	atLeast // it is that "unknown"
	free
)

// exceptions are all that a cut cannot know. The first whose prefix fits a key holds for it; any other key is equal.
var exceptions = []struct {
	prefix string
	may    agreement
	why    string
}{
	{"caveats.", free, "a cut says that it is one"},
	{"ideal_hit_rate", equalOrUnknown, "it depends on prompts from before the cut, and on admissions after it"},
	{"recomputed_tokens", equalOrUnknown, "a preemption's cost may cross an edge"},
	{"preemption_lost_s", equalOrUnknown, "the same"},
	{"prompt_classes.hit.", equal, ""},
	{"prompt_classes.loaded.", equal, ""},
	{"prompt_classes.unknown.", atLeast, "why a token missed depends on the cache's past"},
	{"prompt_classes.rule.", free, "a last block or caching being off is a rule only for tokens seen before; otherwise it is unknown"},
	{"prompt_classes.", atMost, "the same"},
	{"evicted_age_s.count", atMost, "a block may have been released before the cut's start"},
	{"evicted_age_s.", free, "the same"},
	{"evicted_unknown_age", atLeast, "the same"},
	{"ttft_causes.unknown.", atLeast, "a wait may go on after the cut's end"},
	{"ttft_causes.", atMost, "the same"},
}

func agrees(key string, got, want any) bool {
	may := equal
	for _, e := range exceptions {
		if strings.HasPrefix(key, e.prefix) {
			may = e.may
			break
		}
	}
	x, isNumber := got.(float64)
	y, wantsNumber := want.(float64)
	const noise = 2e-6 // times are kept to a microsecond, and token gaps as float32
	switch may {
	case free:
		return true
	case atMost: // an element that is absent is zero
		return x <= y+noise
	case atLeast:
		return x >= y-noise
	}
	return got == want || (isNumber && wantsNumber && math.Abs(x-y) <= noise*max(1, math.Abs(y))) || (may == equalOrUnknown && got == nil)
}

// checkCut compares a cut with that range of the original, and reports whether anything happens in the range.
func checkCut(t tester, whole *Analysis, part recording, within Range) bool {
	t.Helper()
	if first, last := whole.Extent(); part == nil || within.From > last || within.To < first { // report refuses such a range
		return false
	}
	summary := part.analyze(t).Summary(Range{})
	got, want := flatten(t, summary), flatten(t, whole.Summary(within))
	keys := maps.Clone(got)
	maps.Copy(keys, want)
	var faults []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !agrees(key, got[key], want[key]) {
			faults = append(faults, fmt.Sprintf("%s is %v in the cut, and %v in the range", key, got[key], want[key]))
		}
	}
	evicted := func(s map[string]any) float64 {
		unknown, _ := s["evicted_unknown_age"].(float64)
		return s["evicted_age_s.count"].(float64) + unknown
	}
	if evicted(got) != evicted(want) {
		faults = append(faults, fmt.Sprintf("%v blocks are evicted in the cut, and %v in the range", evicted(got), evicted(want)))
	}
	var ttft Number
	for _, c := range summary.TTFTCauses {
		ttft += c.Seconds
	}
	tokens := 0
	for _, c := range summary.PromptClasses {
		tokens += c.Tokens
	}
	if (summary.TTFT.Count > 0 && !near(ttft, summary.TTFT.Mean)) || tokens != summary.PromptTokens {
		faults = append(faults, fmt.Sprintf("the causes add up to %v and the classes to %d in %+v", ttft, tokens, summary))
	}
	if len(faults) > 0 {
		t.Fatalf("from %v to %v:\n%s", within.From, within.To, strings.Join(faults, "\n"))
	}
	return true
}

// checkCuts tries ranges of a recording, some open at an end or ending at an event, and a cut of each cut.
func checkCuts(t tester, file recording, random *rand.Rand, count int) (checked int) {
	t.Helper()
	whole := file.analyze(t)
	var times []float64
	must(t, file.open(t).Each(func(e *event.Event) error {
		times = append(times, e.Time)
		return nil
	}))
	draw := func(outer Range) Range {
		moment := func() float64 {
			return max(outer.From, min(outer.To, times[random.IntN(len(times))]+float64(random.IntN(3)-1)*0.0004))
		}
		a, b := moment(), moment()
		within := Range{min(a, b), max(a, b, 1e-9)}
		switch random.IntN(8) {
		case 0:
			within.From = outer.From
		case 1:
			within.To = outer.To
		}
		return within
	}
	for range count {
		within := draw(Range{math.Inf(-1), math.Inf(1)})
		part := cutOf(t, file, within)
		if !checkCut(t, whole, part, within) {
			continue
		}
		checked++
		inner := draw(within)
		checkCut(t, whole, cutOf(t, part, inner), inner)
	}
	return checked
}

func readFixture(t tester, path string) recording {
	file, err := os.ReadFile(path)
	must(t, err)
	return file
}

func TestCutsOfFilesAgreeWithTheirRanges(t *testing.T) {
	sources := map[event.Source]int{}
	for _, pattern := range []string{"../testdata/engine/*", "../testdata/figures/*.jsonl", "../store/testdata/v1/*.jsonl", "../../web/gallery/vllm.*"} {
		paths, err := filepath.Glob(pattern)
		must(t, err)
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				file := readFixture(t, path)
				count := 10
				if len(file) > 10_000 {
					count = 2
				}
				sources[file.open(t).Header.Source] += checkCuts(t, file, rand.New(rand.NewPCG(1, 2)), count)
			})
		}
	}
	if sources[event.Recorded] < 50 || sources[event.Observed] < 10 || sources[event.Imported] < 3 {
		t.Errorf("too few ranges held anything: %v", sources)
	}
}

// asSnapshots returns the recording in the snapshot form, which opens as imported.
func asSnapshots(t tester, file recording) recording {
	reader := file.open(t)
	return record(t, reader.Header, store.Options{Snapshots: true}, reader.Each)
}

// asObserved returns what a load driver would have recorded of a simulation. Every fifth stream fails.
func asObserved(t tester, outcomes []sim.Outcome) recording {
	header := &event.Header{Version: event.Version, Source: event.Observed}
	return record(t, header, store.Options{}, func(emit func(*event.Event) error) (err error) {
		for i, o := range outcomes {
			c := &event.Client{ID: fmt.Sprint(o.Req), Sent: o.Arrival, End: o.End, PromptLen: o.Cached + 7, Generated: o.Generated, Reason: o.Reason}
			for k := range o.Generated {
				c.TokenTimes = append(c.TokenTimes, event.Round(o.FirstToken+(o.End-o.FirstToken)*float64(k)/float64(o.Generated)))
			}
			if i%5 == 4 {
				c.Error = "timed out"
			} else if o.Admitted {
				c.Cached = &o.Cached
			}
			metrics := &event.Metrics{Values: map[string]float64{
				"num_requests_running": float64(o.Generated), "num_preemptions_total": float64(i / 2),
				"prefix_cache_queries_total": float64(i * i), "prefix_cache_hits_total": float64(i),
			}}
			err = errors.Join(err, emit(&event.Event{Time: o.End, Payload: c}), emit(&event.Event{Time: o.End, Payload: metrics}))
		}
		return err
	})
}

// withStopStrings returns the recording as a tap would have made it if its aborts had been stop strings, found up to two
// tokens late. The first release's tap calls them aborts, and only the clients' lines tell.
func withStopStrings(t tester, file recording, oldTap bool) recording {
	reader := file.open(t)
	header := *reader.Header
	header.Source, header.Engine, header.Tap = event.Recorded, "vllm", 2
	if oldTap {
		header.Tap = 0
	}
	s, err := state.New(&header)
	must(t, err)
	return record(t, &header, store.Options{}, func(emit func(*event.Event) error) error {
		return reader.Each(func(e *event.Event) error {
			var client *event.Client
			if change, ok := e.Payload.(*event.Change); ok {
				op := &change.Ops[len(change.Ops)-1]
				if r := s.Request(op.Req); op.Reason == event.FinishAbort && r.Generated > 0 {
					late := min(op.Req%3, r.Generated-1)
					client = &event.Client{Req: op.Req, Sent: *r.Arrival, End: e.Time, Generated: r.Generated - late, Reason: event.FinishStop}
					if !oldTap {
						op.Reason, op.Tokens = event.FinishStop, late
					}
				}
			}
			err := errors.Join(s.Apply(e), emit(e))
			if client != nil {
				err = errors.Join(err, emit(&event.Event{Step: e.Step, Time: e.Time, Payload: client}))
			}
			return err
		})
	})
}

func TestCutsAroundStopStringsAgreeWithTheirRanges(t *testing.T) {
	w, err := workload.Generate("gen:bursts,bursts=2,size=8,every=0.1,spread=0.08,input=40,output=50", workload.Options{})
	must(t, err)
	for i := range w.Requests {
		w.Requests[i].Abort = &workload.Abort{At: w.Requests[i].Arrival + 0.02 + 0.004*float64(i)}
	}
	file, _ := simulated(t, w, map[string]string{"num_blocks": "100"})
	for _, oldTap := range []bool{false, true} {
		stopped := withStopStrings(t, file, oldTap)
		if s := stopped.analyze(t).Summary(Range{}); s.Statuses[event.FinishStop] < 12 {
			t.Fatalf("too few requests stop: %v", s.Statuses)
		}
		checkCuts(t, stopped, rand.New(rand.NewPCG(3, 4)), 60)
	}
}

func TestCutsOfEverySourceAgreeWithTheirRanges(t *testing.T) {
	forms, checked := []string{"simulated", "imported", "observed", "attached", "with a gap"}, map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		file, outcomes := drawRecording(t)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		form, end := rapid.SampledFrom(forms).Draw(t, "form"), outcomes[len(outcomes)-1].End
		switch from := end * random.Float64() / 2; form {
		case "imported":
			file = asSnapshots(t, file)
		case "observed":
			file = asObserved(t, outcomes)
		case "attached":
			file = attachedAt(t, file, from)
		case "with a gap":
			file = withGap(t, file, from, from+end/5)
		}
		checked[form] += checkCuts(t, file, random, 2)
	})
	for _, form := range forms {
		if checked[form] < 15 {
			t.Errorf("only %d ranges of %s recordings held anything", checked[form], form)
		}
	}
}
