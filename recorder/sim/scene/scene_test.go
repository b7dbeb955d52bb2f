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
	text               bytes.Buffer
	captions           []string
	cueTime            float64
	mostLive, mostHeld int
	replies            map[int]string
	pieces             int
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

func TestScenes(t *testing.T) {
	// Each scene's point, as its run must state it.
	points := map[string][]string{
		"overview":            {"starts with 16 of its 20, in 2 blocks", "the other 4 tokens", "points at 2 blocks", "The 6 full blocks keep"},
		"paging":              {"6 tokens fills 2 blocks, with 2 slots to spare", "All 12 are free"},
		"chunked-prefill":     {"A gets its 1 token first, and B gets the other 7"},
		"continuous-batching": {"at most 3 requests at once, so D waits"},
		"prefix-sharing":      {"the same 8 tokens", "takes 2 blocks back", "reuses 0 tokens"},
		"eviction":            {"overwrites 2 cached ones", "only its first 8 tokens"},
		"preemption":          {"0 blocks are free", "needs 4 blocks to go on, and only 3", "finds 8 of its 16"},
		"long-prompt":         {"took 5.4 seconds, against A's 0.8"},
		"burst":               {"29,999 blocks", "600 requests took"},
	}
	if entries, _ := files.ReadDir("scenes"); len(entries) != len(List()) {
		t.Errorf("there are %d scene files, and %d are listed", len(entries), len(List()))
	}
	for place, s := range List() {
		t.Run(s.Name, func(t *testing.T) {
			a := watch(t, s)
			for _, point := range points[s.Name] {
				if told := strings.Join(a.captions, "\n"); !strings.Contains(told, point) {
					t.Errorf("%q is not in:\n%s", point, told)
				}
			}
			if s.Tour != place || s.About == "" || len(points[s.Name]) == 0 || len(a.captions) != len(s.file.Cues) {
				t.Errorf("its place is %d, and it has %d captions", s.Tour, len(a.captions))
			}
			if !bytes.Equal(a.text.Bytes(), watch(t, s).text.Bytes()) {
				t.Error("a second run differs")
			}
			for _, c := range s.file.Cues {
				if regexp.MustCompile(`\d`).MatchString(c.Caption) {
					t.Errorf("a number is typed in %q", c.Caption)
				}
			}
			if s.file.Generate != "" {
				return
			}
			if blocks := s.config.NumBlocks; blocks > 24 || a.mostLive > 4 || a.mostHeld > 6 || a.pieces != a.State.Totals.GeneratedTokens {
				t.Errorf("%d blocks, %d live requests, a table of %d and %d pieces of text", blocks, a.mostLive, a.mostHeld, a.pieces)
			}
			for i, r := range s.file.Requests {
				if a.replies[i+1] != r.Reply {
					t.Errorf("%s said %q, not %q", r.ID, a.replies[i+1], r.Reply)
				}
			}
		})
	}
}

func TestFaultyScenes(t *testing.T) {
	const one = `{"requests":[{"id":"A","prompt":"Hello"}],"cues":[%s]}`
	for text, want := range map[string]string{
		fmt.Sprintf(one, `{"on":"preempt"}`):                         "happens only 0 times",
		fmt.Sprintf(one, `{"on":"sneeze"}`):                          "must be one of arrive",
		fmt.Sprintf(one, `{"on":"arrive","caption":"{A.ttft} {x}"}`): `no figure "A.ttft" at that moment`,
		fmt.Sprintf(one, `{"when":"arrive"}`):                        `unknown field "when"`,
		`{"requests":[{"id":"A"}]}`:                                  `requests[0] needs a "prompt"`,
		`{}`:                                                         `either "requests" or "generate"`,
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
