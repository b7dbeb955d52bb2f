package story_test

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/internal/story"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/state"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tell sends prompts some seconds apart. watch, if set, sees the state after each event.
func tell(t *testing.T, settings string, apart float64, prompts []string, watch func(*event.Event, *state.State)) (story.Story, *analysis.Analysis) {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	var a *analysis.Analysis
	var s *state.State
	engine, err := scene.NewPlayground(values, func(e *event.Event) error {
		if succeed(t, s.Apply(e)); watch != nil {
			watch(e, s)
		}
		return a.Apply(e)
	})
	succeed(t, err)
	a, err = analysis.New(engine.Header)
	succeed(t, err)
	s, err = state.New(engine.Header)
	succeed(t, err)
	for i, prompt := range prompts {
		_, err = engine.Send(prompt, float64(i)*apart)
		succeed(t, err)
	}
	succeed(t, engine.RunUntil(math.Inf(1)))
	return story.Tell(a), a
}

func count(n int, word string) string { return strings.TrimSpace(strings.Repeat(" "+word, n)) }

func TestEachSurpriseIsExplained(t *testing.T) {
	const nine, other = "one two six ten red tan sky sea end", "a b c d e f g h i"
	for name, c := range map[string]struct {
		settings string
		apart    float64
		prompts  []string
		want     string
	}{
		"one block":     {"", 20, []string{"How are you?", "How are you?"}, "^B is too short ever to hit, with 4 tokens.* at least 5"},
		"under a block": {"", 20, []string{"Hello", "Hello"}, "^B is too short ever to hit, with 1 token\\."},
		"partial block": {"", 20, []string{nine, nine}, "^B finds 8 of its 9 tokens in the cache. The 1 token left over cannot hit"},
		"last block":    {"", 20, []string{count(8, "a"), count(8, "a")}, "^B finds 4 of its 8 .* the last token must be computed"},
		"another start": {"", 20, []string{nine, "So " + nine}, "^B gets no cache hit. It shares words with A, but differs in its first block"},
		"another end":   {"", 20, []string{nine, "one two six ten " + other}, "^B finds 4 of its 13 .* differs from every earlier prompt"},
		"simply new":    {"", 20, []string{nine, other}, "^B's prompt is new, so all its 9 tokens are computed"},
		"evicted":       {"num_blocks=9", 20, []string{nine, count(16, "x"), nine}, "^C .* was evicted to make room for B"},
		"not computed":  {"long_prefill_token_threshold=4", 0, []string{count(13, "a"), count(13, "a")}, "^B finds 4 .* A starts with the same words, but had not computed them yet"},
		"too long":      {"num_blocks=9", 0, []string{count(40, "a")}, "^A is rejected as too long: its prompt has 40 tokens, and the whole pool has slots for 32"},
		"outgrows":      {"num_blocks=9", 0, []string{count(30, "a")}, "^A is rejected as too long: its prompt of 30 tokens and its reply do not fit the 32 slots"},
		"no place":      {"", 0, []string{"a", "b", "c", "d", "e"}, "^E has to wait: this engine runs at most 4 requests"},
		"no budget":     {"", 0, []string{count(30, "a"), "b"}, "^B has to wait: a step computes at most 16 tokens"},
		"no blocks":     {"num_blocks=9", 5, []string{count(16, "a"), count(16, "b")}, "^B has to wait: the running requests hold"},
		"behind":        {"num_blocks=9", 3, []string{count(16, "a"), count(16, "b"), "c"}, "^C has to wait: requests start in order"},
		"preemption":    {"num_blocks=9", 0, []string{count(8, "a"), count(8, "b")}, "^A needs another block and none is free, so B, the last to start, is preempted"},
		"resumption":    {"num_blocks=9", 0, []string{count(8, "a"), count(8, "b")}, `^B gets blocks again, .* compute \d+ tokens a second time`},
	} {
		lines, _ := tell(t, c.settings, c.apart, c.prompts, nil)
		if !slices.ContainsFunc(lines, func(l story.Line) bool { return regexp.MustCompile(c.want).MatchString(l.Text) }) {
			t.Errorf("%s: no line matches /%s/ in %+v", name, c.want, lines)
		}
	}
}

// The lines are held to the engine's state, which the analysis has no part in.
func TestRandomStoriesAreTrue(t *testing.T) {
	const longest = 142 // characters, which is what three lines of a phone hold
	kinds := map[story.Kind]int{}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 1))
		var prompts []string
		for range 2 + random.IntN(12) {
			prompts = append(prompts, count(1+random.IntN(12), strconv.Itoa(random.IntN(3)))+" "+count(random.IntN(26), strconv.Itoa(random.IntN(3))))
		}
		type moment struct {
			at  float64
			req int
		}
		waiting, preempted, hit, evicted, evictions := map[moment]bool{}, map[moment]bool{}, map[int]bool{}, map[float64]bool{}, 0
		lines, a := tell(t, "num_blocks="+[]string{"9", "13", "17", "25"}[seed%4], 4*random.Float64(), prompts, func(e *event.Event, s *state.State) {
			for _, r := range s.Waiting {
				waiting[moment{e.Time, r.Req}], preempted[moment{e.Time, r.Req}] = true, r.Preemptions > 0
			}
			for _, r := range s.Running {
				hit[r.Req] = hit[r.Req] || (r.Cached > 0 && r.Preemptions == 0)
				waiting[moment{e.Time, r.Req}] = r.Computed < r.NumTokens() // the budget may pass it over
			}
			if s.Totals.Evictions > evictions {
				evicted[e.Time], evictions = s.Pool.Empty == 0 || s.Totals.Preemptions > 0, s.Totals.Evictions
			}
		})
		var before story.Kind // of the latest line but a finish
		for _, l := range lines {
			if l.Kind == story.FurtherEviction && before == l.Kind {
				t.Errorf("seed %d: %+v repeats the line before", seed, l)
			}
			if l.Kind != story.Finish {
				before = l.Kind
			}
			kinds[l.Kind]++
			holds := len(l.Text) <= longest && !strings.Contains(l.Text, "%!") && (!l.Hits || hit[l.Req])
			switch l.Kind {
			case story.Wait:
				holds = holds && waiting[moment{l.Time, l.Req}]
			case story.Preemption, story.SelfPreemption:
				holds = holds && preempted[moment{l.Time, l.Req}]
			case story.Eviction, story.FurtherEviction:
				holds = holds && evicted[l.Time]
			case story.Finish:
				holds = holds && a.Request(l.Req).Status == event.FinishStop
			case story.Rejection:
				holds = holds && a.Request(l.Req).Status == event.FinishRejected && !strings.Contains(l.Text, "finish")
			default:
			}
			if !holds {
				t.Errorf("seed %d: %+v", seed, l)
			}
		}
		for e := range a.Entries("finish") {
			if rejected := a.Request(e.Req).Status == event.FinishRejected; rejected == strings.Contains(e.Text, "finishes") {
				t.Errorf("seed %d: the list of events says %q", seed, e.Text)
			}
		}
	}
	if len(kinds) != int(story.Rejection)+1 {
		t.Errorf("not every kind of line was told: %v", kinds)
	}
}
