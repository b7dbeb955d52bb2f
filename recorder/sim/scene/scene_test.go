package scene

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// audience folds a run under the checker, and notes what it would see.
type audience struct {
	*state.Checker
	text                    bytes.Buffer
	captions, titles, views []string
	cueTime                 float64
	mostLive, mostHeld      int
	replies                 map[int]string
	pieces                  int
}

func newAudience(t *testing.T, h *event.Header) *audience {
	t.Helper()
	checker, err := state.NewChecker(h, func(f state.Fault) { t.Errorf("%+v", f) })
	if err != nil {
		t.Fatal(err)
	}
	return &audience{Checker: checker, cueTime: -1, replies: map[int]string{}}
}

func (a *audience) hear(e *event.Event) error {
	switch p := e.Payload.(type) {
	case *event.Cue:
		if e.Time != a.State.Time || e.Time == a.cueTime || p.Title == "" {
			return fmt.Errorf("the cue %q, at %g, needs a title and a moment of its own", p.Title, e.Time)
		}
		a.captions, a.cueTime = append(a.captions, p.Caption), e.Time
		a.titles, a.views = append(a.titles, p.Title), append(a.views, p.View)
	case *event.Text:
		a.replies[p.Req] += p.Text
		a.pieces++
	}
	if !e.IsAnnotation() && e.Time <= a.cueTime {
		return fmt.Errorf("the state changes at %g, after the caption for that moment was written", e.Time)
	}
	line, _ := e.AppendLine(nil)
	a.text.Write(line)
	err := a.Apply(e, 0)
	a.mostLive = max(a.mostLive, len(a.State.Running)+len(a.State.Waiting))
	for _, r := range a.State.Running {
		a.mostHeld = max(a.mostHeld, len(r.Tables[0]))
	}
	return err
}

func watch(t *testing.T, s *Scene) *audience {
	t.Helper()
	a := newAudience(t, s.Header())
	if err := s.Run(a.hear); err != nil {
		t.Fatal(err)
	}
	return a
}

// Each scene's point under each choice, as its run must state it.
var points = map[string][]string{
	"overview":              {"Only 4 of its 20 tokens"},
	"opening":               {"first 8 tokens match"},
	"kv-cache short":        {"8 tokens of work with the cache, and 33 without"},
	"kv-cache medium":       {"all 9 tokens again", "11 tokens of work with the cache, and 51 without"},
	"kv-cache long":         {"14 tokens of work with the cache, and 69 without"},
	"slabs 16":              {"all 4 requests run"},
	"slabs 24":              {"all 4 requests run"},
	"slabs 48":              {"all 4 requests run"},
	"paging 2":              {"20 blocks of 2 slots"},
	"paging 4":              {"10 blocks of 4 slots", "8 tokens, but only 7 in slots"},
	"paging 8":              {"5 blocks of 8 slots"},
	"continuous-batching 1": {"at most 1 request at once"},
	"continuous-batching 2": {"at most 2 requests at once, so C waits"},
	"continuous-batching 3": {"the queue stays empty"},
	"chunked-prefill 4":     {"begins 5.53 s after"},
	"chunked-prefill 8":     {"prompt of 16 tokens", "begins 3.01 s after"},
	"chunked-prefill 32":    {"handles 17 tokens", "begins 1.33 s after"},
	"long-prompt none":      {"took 3.13 s, of which 2.39 s"},
	"long-prompt 6":         {"took only 2.05 s"},
	"long-prompt 4":         {"took only 930 ms"},
	"prefix-sharing on":     {"11 tokens, the first 8 match", "skips 8 of its 12", "hits 0 tokens"},
	"prefix-sharing off":    {"computes all 11", "All 12 blocks are free"},
	"eviction 9":            {"3 evictions", "only 4 of its 14"},
	"eviction 10":           {"2 evictions", "only 8 of its 14"},
	"eviction 13":           {"hits 12 of its 14"},
	"preemption 8":          {"0 blocks are free", "stuck at 9 tokens", "7 tokens for the second time"},
	"preemption 12":         {"4 blocks are still free", "0 preemptions"},
	"production full":       {"31,552 blocks", "42 requests are waiting"},
	"production half":       {"63,104 blocks", "with 0 waiting"},
	"sliding-window":        {"holds 5 blocks", "The window holds 2, and has left 3 behind"},
	"mamba":                 {"B hits 0 tokens", "after 8 tokens", "hits 8 of its 15"},
	"drafts":                {"are rejected: 1 so far", "9 of 12 drafts accepted, A has written 14 tokens in 5 steps"},
	"cpu-tier":              {"sends back the 3 blocks", "12 were loaded, and it computes only 2"},
	"routing round_robin":   {"replica 1, which has never seen it. Replica 0 has 16 of its 23", "0.0% of the prompt tokens hit"},
	"routing cache_aware":   {"16 of its 23 tokens hit", "replica 0 again"},
	"burst":                 {"30,000 blocks", "220 are waiting", "60 preemptions"},
}

func TestScenes(t *testing.T) {
	if entries, _ := files.ReadDir("scenes"); len(entries) != len(List()) {
		t.Errorf("there are %d scene files, and %d are listed", len(entries), len(List()))
	}
	stops := 0
	for _, usual := range List() {
		_, choices, _ := usual.Control()
		if usual.Tour != 1+slices.Index(tour, usual.Name) || usual.About == "" || (usual.Tour > 0 || len(usual.Replicas()) > 1) != (len(choices) > 1) {
			t.Errorf("%s has the place %d, and the choices %q", usual.Name, usual.Tour, choices)
		}
		if usual.Tour > 0 {
			stops += len(usual.cues)
			if !slices.ContainsFunc(usual.cues, func(c cue) bool { return strings.Contains(c.Caption, "Try ") }) {
				t.Errorf("no caption of %s invites the visitor to use its control", usual.Name)
			}
		}
		if choices == nil {
			choices = []string{""}
		}
		for _, choice := range choices {
			name := strings.TrimSpace(usual.Name + " " + choice)
			t.Run(name, func(t *testing.T) {
				s, err := usual.With(choice)
				if err != nil {
					t.Fatal(err)
				}
				checkScene(t, s, points[name])
			})
		}
	}
	if stops >= 40 {
		t.Errorf("the tour has %d stops before its recap", stops)
	}
}

func checkScene(t *testing.T, s *Scene, points []string) {
	a := watch(t, s)
	if len(s.Replicas()) > 1 { // each has some of the cues
		_, cues := watchRun(t, s)
		a.captions, a.titles = nil, nil
		for _, cue := range cues {
			a.captions, a.titles = append(a.captions, cue.Caption), append(a.titles, cue.Title)
		}
	}
	told := strings.Join(a.captions, "\n")
	if len(points) == 0 || slices.ContainsFunc(points, func(point string) bool { return !strings.Contains(told, point) }) {
		t.Errorf("%q are not all in:\n%s", points, told)
	}
	var titles []string
	for _, c := range s.cues {
		if titles = append(titles, c.Title); regexp.MustCompile(`\b\d`).MatchString(c.Title + " " + c.Caption) {
			t.Errorf("a number is typed in %q", c.Caption)
		}
	}
	if !slices.Equal(a.titles, titles) { // the viewer matches stops by their place
		t.Errorf("the stops come as %q", a.titles)
	}
	if !bytes.Equal(a.text.Bytes(), watch(t, s).text.Bytes()) {
		t.Error("a second run differs")
	}
	if s.file.Generate != "" || len(s.Replicas()) > 1 { // the rest is what the picture Blocks has room for
		return
	}
	if blocks := s.config.NumBlocks; blocks > 24 || a.mostLive > 4 || a.mostHeld > 8 || a.pieces != a.State.Totals.GeneratedTokens {
		t.Errorf("%d blocks, %d live requests, a table of %d and %d pieces of text", blocks, a.mostLive, a.mostHeld, a.pieces)
	}
	for i, r := range s.requests {
		if a.replies[i+1] != r.Reply {
			t.Errorf("%s said %q, not %q", r.ID, a.replies[i+1], r.Reply)
		}
	}
}

func TestCuesDirectTheStageUnderEachChoice(t *testing.T) {
	usual, err := Parse("mine", []byte(`{"config": {"block_size": 2}, "hide": "queue",
		"requests": [{"id": "x", "prompt": "Hi"}, {"id": "y", "arrival_step": 3, "prompt": "Good day to you"}],
		"control": {"label": "Size", "choices": [{"name": "small"}, {"name": "large", "config": {"block_size": 8}}]},
		"cues": [{"on": "admit", "req": "y", "title": "Y", "caption": "{y.blocks}", "picture": "blocks", "spot": "table:y,block:1",
			"instead": {"large": {"caption": "only {y.blocks}", "hide": "tokens:x"}}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for choice, want := range map[string][2]string{
		"":      {"2", "picture=blocks&spot=table%3A2,block%3A1&hide=queue"},
		"large": {"only 1", "picture=blocks&spot=table%3A2,block%3A1&hide=tokens%3A1"},
	} {
		s, err := usual.With(choice)
		if err != nil {
			t.Fatal(err)
		}
		if a := watch(t, s); [2]string{a.captions[0], a.views[0]} != want {
			t.Errorf("under %q it says %q and shows %q", choice, a.captions, a.views)
		}
	}
	if _, err := usual.With("huge"); !strings.Contains(fmt.Sprint(err), "choose from small, large") {
		t.Errorf("an unknown choice gives %v", err)
	}
}

func TestFaultyScenes(t *testing.T) {
	const one = `{"requests":[{"id":"A","prompt":"Hello"}],"cues":[%s]}`
	for text, want := range map[string]string{
		fmt.Sprintf(one, `{"on":"preempt"}`):                                                                         "happens only 0 times",
		fmt.Sprintf(one, `{"on":"sneeze"}`):                                                                          "must be one of arrive",
		fmt.Sprintf(one, `{"on":"arrive","caption":"{A.ttft} {x}"}`):                                                 `no figure "A.ttft" at that moment`,
		fmt.Sprintf(one, `{"when":"arrive"}`):                                                                        `unknown field "when"`,
		`{"requests":[{"id":"A"}]}`:                                                                                  `requests[0] needs a "prompt"`,
		fmt.Sprintf(one, `{"on":"arrive","spot":"table:Z"}`):                                                         `"table:Z" names no request`,
		fmt.Sprintf(one, `{"on":"arrive","instead":{"big":{}}}`):                                                     `it has no control`,
		`{"control":{"choices":[{"name":"a"},{"name":"a"}]}}`:                                                        `a "name" of its own`,
		`{"control":{"choices":[{"name":"a","config":{"block_size":2}}]}}`:                                           `needs a usual choice`,
		`{"control":{"choices":[{"name":"a"}]},"cues":[{"instead":{"a":{"titel":""}}}]}`:                             `unknown field "titel"`,
		`{"config":{"num_speculative_tokens":2,"speculative_method":"eagle"},"requests":[{"id":"A","prompt":"Hi"}]}`: `block hashes look ahead`,
		`{}`: `either "requests" or "generate"`,
	} {
		s, err := Parse("mine", []byte(text))
		if err == nil {
			err = s.Run(func(*event.Event) error { return nil })
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestPlaygroundHitsTheCacheOnTheSecondSend(t *testing.T) {
	var a *audience
	p, err := NewPlayground(nil, func(e *event.Event) error { return a.hear(e) })
	if err != nil {
		t.Fatal(err)
	}
	a = newAudience(t, p.Header)
	for i, at := range []float64{1, 2.5} {
		if req, err := p.Send("Why is the sea salty, and the rain not?", at); err != nil || req != i+1 {
			t.Fatal(req, err)
		}
		if err := p.RunUntil(at + 1.2); err != nil || a.State.Time > at+1.2 || p.Next() <= at+1.2 {
			t.Fatalf("%v at %g, with the next move at %g", err, a.State.Time, p.Next())
		}
	}
	if b := a.State.Request(2); b == nil || b.ID != "B" || b.Cached != 8 || a.State.Pool.Shared != 2 {
		t.Errorf("the second request is %+v", b)
	}
	if _, err := p.Send(strings.Repeat("too long ", 60), 4); err != nil {
		t.Fatal(err)
	}
	if err := p.RunUntil(math.Inf(1)); err != nil || a.State.Totals.Finished != 3 || a.replies[1] == "" || a.replies[1] != a.replies[2] {
		t.Errorf("%v, with %+v and the replies %v", err, a.State.Totals, a.replies)
	}
}

func TestTokenize(t *testing.T) {
	want := []string{"Isn", "'", "t", "  internatio", "nal", " cafe\u0301", ",", " 你", "好", "!", "\n"}
	if got := Tokenize(strings.Join(want, "")); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzTokenize(f *testing.F) {
	f.Add("\u0301 a\xff\t👩‍🚀")
	f.Fuzz(func(t *testing.T, text string) {
		if tokens := Tokenize(text); strings.Join(tokens, "") != text || slices.Contains(tokens, "") {
			t.Errorf("%q became %q", text, tokens)
		}
	})
}
