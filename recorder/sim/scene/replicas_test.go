package scene

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// watchRun folds each replica under the checker, and returns the run's analysis and all its cues in time order.
func watchRun(t *testing.T, s *Scene) (*analysis.Run, []analysis.Cue) {
	t.Helper()
	var files []*analysis.Analysis
	var cues []analysis.Cue
	for _, replica := range s.Replicas() {
		a, err := analysis.New(replica.Header())
		if err != nil {
			t.Fatal(err)
		}
		checked := newAudience(t, replica.Header())
		if err := replica.Run(func(e *event.Event) error { return errors.Join(checked.hear(e), a.Apply(e)) }); err != nil {
			t.Fatal(err)
		}
		files, cues = append(files, a), append(cues, a.Cues()...)
	}
	run, err := analysis.NewRun(files)
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(cues, func(a, b analysis.Cue) int { return cmp.Compare(a.Time, b.Time) })
	return run, cues
}

func TestTheRoutingScenesCaptionsAgreeWithTheAnalysis(t *testing.T) {
	usual, err := Find("routing")
	if err != nil {
		t.Fatal(err)
	}
	for _, choice := range []string{"round_robin", "cache_aware"} {
		s, err := usual.With(choice)
		if err != nil {
			t.Fatal(err)
		}
		run, cues := watchRun(t, s)
		sum := run.Summary(analysis.Range{})
		says := func(cue int, format string, values ...any) {
			t.Helper()
			if want := fmt.Sprintf(format, values...); !strings.Contains(cues[cue].Caption, want) {
				t.Errorf("under %s, %q lacks %q", choice, cues[cue].Caption, want)
			}
		}
		for cue, id := range map[int]string{1: "Ann2", 2: "Ann3"} {
			at := run.Find(id)[0]
			d := run.Request(at.File, at.Req)
			says(cue, " %s", d.Engine)
			if holder := d.Elsewhere.Holder; choice == "round_robin" && d.CachedTokens == 0 {
				says(cue, "eplica %d has %v", holder.File, d.Elsewhere.Tokens)
			} else {
				says(cue, "%v of its %d tokens", d.CachedTokens, d.PromptTokens)
			}
		}
		says(3, "%s of the prompt tokens hit", sum.HitRate.Format(analysis.UnitShare))
		if choice == "round_robin" {
			says(3, "%s were cached on another", (sum.ElsewhereTokens / analysis.Number(sum.PromptTokens)).Format(analysis.UnitShare))
		}
		// The captions also say that memory was enough, and that under cache_aware two of the four chats share a replica.
		evicted := slices.ContainsFunc(sum.PromptClasses, func(c analysis.ClassShare) bool { return c.Class == analysis.ClassEvicted && c.Tokens > 0 })
		if evicted || (choice == "cache_aware" && (sum.ElsewhereTokens != 0 || sum.BusiestShare != 0.5)) {
			t.Errorf("under %s the classes are %+v, and the busiest share %v", choice, sum.PromptClasses, sum.BusiestShare)
		}
	}
}

func TestFaultyScenesWithReplicas(t *testing.T) {
	const two = `{"config":{"replicas":2},"requests":[{"id":"A","prompt":"Hi"},%s],"cues":[%s]}`
	const b = `{"id":"B","prompt":"Ho"}`
	for text, want := range map[string]string{
		fmt.Sprintf(two, `{"id":"B","prompt":"Ho","arrival_step":2}`, ""): `give "arrival_s"`,
		fmt.Sprintf(two, `{"id":"B","prompt":"Ho","arrival_s":-1}`, ""):   "arrival_s must be from 0",
		fmt.Sprintf(two, `{"id":"B","prompt":"Ho","follows":"B"}`, ""):    `follows "B", which is no earlier request`,
		fmt.Sprintf(two, b, `{"on":"finish","req":"B","spot":"table:A"}`): "a request of another replica",
		fmt.Sprintf(two, b, `{"on":"end","caption":"{B.holder}"}`):        `no figure "B.holder"`,
		fmt.Sprintf(two, b, `{"on":"preempt"}`):                           "happens only 0 times",
		`{"config":{"replicas":2},"generate":"gen:chat"}`:                 `needs "requests"`,
		`{"requests":[{"id":"A","prompt":"Hi","arrival_s":1}]}`:           "is for a scene with replicas",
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
