package analysis

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

var runSeeds = flag.Uint64("run-seeds", 24, "how many runs each property test of runs draws")

// lockstep steps the pools of a run's files side by side, and looks each prompt up in the others by searching their blocks.
type lockstep struct {
	files   []*steppedFile
	seen    map[int64]bool
	counted []*admission
}

type steppedFile struct {
	*tape
	*state.State
	begun, attached bool // attached: it begins in the middle of its engine's work
	judged          map[int]bool
}

// admission is what a plain count makes of one first admission.
type admission struct {
	file, req        int
	time             float64
	elsewhere, ideal int
	holders          []int // the files that had that much
	waiting          []int // their queues
	unseen           int   // tokens in whole blocks that no request of the run had had
	hidden, maximal  bool
}

func recountRun(t tester, files []recording) []*admission {
	l := &lockstep{seen: map[int64]bool{}}
	for i, file := range files {
		f := &steppedFile{tape: file.tape(t), judged: map[int]bool{}}
		var err error
		f.State, err = state.New(f.Reader.Header)
		must(t, err)
		_, startsInGap := f.next.Payload.(*event.Gap)
		f.attached = startsInGap || file.analyze(t).history.MidRun
		f.OnOp = func(op *event.Op, r *state.Request, _ []int32) { l.onOp(i, op, r) }
		l.files = append(l.files, f)
	}
	for l.step(t) {
	}
	return l.counted
}

// step applies the earliest event, and of several the one of the lowest rank.
func (l *lockstep) step(t tester) bool {
	var first *steppedFile
	for _, f := range l.files {
		if f.next != nil && (first == nil || f.next.Time < first.next.Time) {
			first = f
		}
	}
	for _, c := range l.counted { // queues are read once all that happened at that moment has
		for _, holder := range c.holders[len(c.waiting):] {
			if first == nil || first.next.Time > c.time {
				c.waiting = append(c.waiting, len(l.files[holder].Waiting))
			}
		}
	}
	if first == nil {
		return false
	}
	must(t, first.Apply(first.next))
	if _, fresh := first.next.Payload.(*event.Keyframe); fresh {
		for _, r := range slices.Concat(first.Running, first.Waiting) {
			if r.Running || r.Admissions+r.Preemptions+r.Generated > 0 {
				first.judged[r.Req] = true
				l.see(r.IDs)
			}
		}
		for _, identity := range first.Pool.IDs {
			l.seen[identity] = true
		}
	}
	first.begun = first.begun || !first.next.IsAnnotation()
	first.advance(t)
	return true
}

func (l *lockstep) see(ids event.IDs) {
	for _, identity := range ids.All() {
		l.seen[identity] = true
	}
}

func (l *lockstep) onOp(file int, op *event.Op, r *state.Request) {
	f := l.files[file]
	if schedule, ok := f.next.Payload.(*event.Schedule); ok && r != nil && !f.judged[r.Req] {
		if i := slices.IndexFunc(schedule.Ops, func(o event.Op) bool { return o.Kind == event.OpAdmit && o.Req == r.Req }); i >= 0 {
			f.judged[r.Req] = true
			l.count(file, r, schedule.Ops[i].Tokens)
			l.see(r.IDs)
		}
	}
	l.see(op.IDs)
}

func (l *lockstep) count(file int, r *state.Request, hit int) {
	prefix := func(has func(int64) bool) (tokens int) {
		for tokens+drawnBlock <= r.PromptLen && has(r.IDs.At(tokens/drawnBlock)) {
			tokens += drawnBlock
		}
		return tokens
	}
	limit, seen := (r.PromptLen-1)/drawnBlock*drawnBlock, prefix(func(id int64) bool { return l.seen[id] })
	c := &admission{file: file, req: r.Req, time: l.files[file].next.Time, ideal: max(hit, min(seen, limit)), unseen: r.PromptLen/drawnBlock*drawnBlock - seen}
	for i, other := range l.files {
		h := other.Reader.Header
		replaced := i+1 < len(l.files) && l.files[i+1].Reader.Header.Rank == h.Rank && l.files[i+1].begun
		switch {
		case h.Rank == l.files[file].Reader.Header.Rank || replaced || (!other.begun && h.Replica.Restart > 0):
			continue
		case other.InGap || (!other.begun && other.attached):
			c.hidden = true
			continue
		}
		more := min(limit, prefix(func(id int64) bool { return slices.Contains(other.Pool.IDs, id) })) - hit
		if more > c.elsewhere {
			c.elsewhere, c.holders = more, nil
		}
		if more == c.elsewhere && more > 0 {
			c.holders = append(c.holders, i)
		}
	}
	c.maximal = hit+c.elsewhere >= limit
	l.counted = append(l.counted, c)
}

func tokensIn(d *RunDetail, class Class) (tokens int) {
	for _, piece := range d.Prompt {
		if piece.Class == class {
			tokens += piece.Tokens
		}
	}
	return tokens
}

// compare holds a request to its recount. With blind, some engine's past is not all in the run.
func (c *admission) compare(run *Run, blind bool) error {
	d := run.Request(c.file, c.req)
	want, total := Number(c.elsewhere), 0
	if c.elsewhere == 0 && c.hidden && !c.maximal {
		want = Unknown()
	}
	for _, piece := range d.Prompt {
		if total += piece.Tokens; piece.Text == "" || piece.Tokens <= 0 {
			return fmt.Errorf("an empty piece in %+v", d.Prompt)
		}
	}
	switch holder, neverSeen := d.Elsewhere.Holder, tokensIn(d, ClassNeverSeen); {
	case d.Elsewhere.Tokens.plain() != want.plain() || tokensIn(d, ClassElsewhere) != c.elsewhere || total != d.PromptTokens:
		return fmt.Errorf("%+v, with the classes %+v", d.Elsewhere, d.Prompt)
	case c.elsewhere > 0 && (!slices.Contains(c.holders, holder.File) || holder.Waiting != slices.Min(c.waiting)):
		return fmt.Errorf("the holder is %+v", holder)
	case int(d.IdealTokens) != c.ideal:
		return fmt.Errorf("an unlimited cache would give %v", d.IdealTokens)
	case neverSeen > c.unseen || (c.hidden && neverSeen > 0) || (!blind && neverSeen != min(c.unseen, d.PromptTokens/drawnBlock*drawnBlock-int(d.CachedTokens))):
		return fmt.Errorf("%d tokens were never seen: %+v", neverSeen, d.Prompt)
	case !blind && tokensIn(d, ClassUnknown) > 0:
		return fmt.Errorf("nothing was out of sight, but the classes are %+v", d.Prompt)
	}
	return nil
}

func TestCachedElsewhereEqualsACountFromThePools(t *testing.T) {
	var found, doubted, preemptions, resets, evicted Number
	for seed := range *runSeeds {
		harmed := seed%2 == 1
		files := drawRun(t, seed, harmed)
		run := analyzeRun(t, files)
		tokens, unknown := 0, 0
		for _, c := range recountRun(t, files) {
			if err := c.compare(run, harmed); err != nil {
				t.Fatalf("seed %d: %v\nthe count gives %+v", seed, err, *c)
			}
			if run.Request(c.file, c.req).Start < run.files[c.file].history.Edges.Cut.From { // it is in no figure
				continue
			}
			if tokens += c.elsewhere; c.hidden && !c.maximal {
				unknown++
			}
		}
		s := run.Summary(Range{})
		if (tokens > 0 && int(s.ElsewhereTokens) != tokens) || s.ElsewhereUnknown != unknown {
			t.Fatalf("seed %d: the summary has %+v, and the count %d tokens and %d unknown", seed, s.CachedElsewhere, tokens, unknown)
		}
		found, doubted, resets = found+Number(tokens), doubted+Number(unknown), resets+s.CacheResets
		preemptions, evicted = preemptions+s.Preemptions, evicted+Number(classTokens(&s.Summary, ClassEvicted))
	}
	if min(found, doubted, preemptions, resets, evicted) < 10 {
		t.Errorf("the runs show too little: %v tokens elsewhere, %v unknown, %v preemptions, %v resets, %v evicted", found, doubted, preemptions, resets, evicted)
	}
}

func classTokens(s *Summary, class Class) int {
	if i := slices.IndexFunc(s.PromptClasses, func(c ClassShare) bool { return c.Class == class }); i >= 0 {
		return s.PromptClasses[i].Tokens
	}
	return 0
}

// Live files come in bursts, each at its own pace, and the run is asked in between.
func TestAGrowingRunEndsUpAsOneThatIsReadWhole(t *testing.T) {
	answers := func(run *Run) string {
		text, err := json.Marshal([]any{run.Summary(Range{}), run.Requests(TableQuery{Glances: true}), run.Findings(Range{}), run.Overview(Range{}, 9), run.EngineSeries(Range{}, 3)})
		must(t, err)
		return string(text)
	}
	for seed := range *runSeeds / 2 {
		files, random := drawRun(t, seed, seed%2 == 1), rand.New(rand.NewPCG(seed, 1))
		var tapes []*tape
		var growing []*Analysis
		for _, file := range files {
			tapes = append(tapes, file.tape(t))
			a, err := New(tapes[len(tapes)-1].Header)
			must(t, err)
			growing = append(growing, a)
		}
		run := runOf(t, growing...)
		for turn := 0; slices.ContainsFunc(tapes, func(p *tape) bool { return p.next != nil }); turn++ {
			i := random.IntN(len(tapes))
			for n := random.IntN(40); n > 0 && tapes[i].next != nil; n-- {
				must(t, growing[i].Apply(tapes[i].next))
				tapes[i].advance(t)
			}
			if run.update(); turn%20 == 0 {
				answers(run)
			}
		}
		if got, want := answers(run), answers(analyzeRun(t, files)); got != want {
			t.Fatalf("seed %d: growing gives\n%s\nand whole\n%s", seed, got, want)
		}
	}
}

// withoutTies gives each event of a recording a moment of its own.
func withoutTies(t tester, file recording) recording {
	reader, delay := file.open(t), 0.0
	return record(t, reader.Header, store.Options{}, func(emit func(*event.Event) error) error {
		return reader.Each(func(e *event.Event) error {
			if _, repeats := e.Payload.(*event.Keyframe); repeats {
				return nil
			}
			delay += 2e-6
			e.Time = event.Round(e.Time + delay)
			return emit(e)
		})
	})
}

const twinChats = "gen:chat,sessions=8,turns=4,system=100,input=30,output=20,rate=2,think=1"

// askingTwin returns an engine that caches nothing, and admits each of a recording's requests at the same moment. Its rank
// is the lower, so it sees the other's cache as that was before the step.
func askingTwin(t tester, file recording) (twin recording, hits map[int]int) {
	reader, hits := file.open(t), map[int]int{}
	s, err := state.New(reader.Header)
	must(t, err)
	h := *reader.Header
	asReplica(0, 2, 0)(&h)
	return record(t, &h, store.Options{}, func(emit func(*event.Event) error) error {
		return reader.Each(func(e *event.Event) error {
			schedule, _ := e.Payload.(*event.Schedule)
			if schedule != nil {
				// Only the first request of a step is looked up in the cache as it was before.
				i := slices.IndexFunc(schedule.Ops, func(op event.Op) bool { return op.Kind == event.OpAdmit })
				if i >= 0 && s.Request(schedule.Ops[i].Req).Admissions == 0 && schedule.Ops[0].Req == schedule.Ops[i].Req {
					asked := s.Request(schedule.Ops[i].Req).Request
					hits[asked.Req], asked.Passes = schedule.Ops[i].Tokens, 0
					must(t, emit(&event.Event{Time: e.Time, Payload: &asked}))
					ops := []event.Op{{Kind: event.OpAdmit, Req: asked.Req}, {Kind: event.OpFinish, Req: asked.Req, Reason: event.FinishAbort}}
					must(t, emit(&event.Event{Time: e.Time, Payload: &event.Change{Ops: ops}}))
				}
			}
			return s.Apply(e)
		})
	}), hits
}

func TestCachedElsewhereIsWhatThatEngineWouldHaveHit(t *testing.T) {
	for _, settings := range []string{
		"sliding_window=48 num_blocks=150", "mamba_block_size=16 num_blocks=90",
		"sliding_window=48 mamba_block_size=16 num_blocks=200", "num_speculative_tokens=2 speculative_method=eagle num_blocks=60",
	} {
		hitting := 0
		for seed := range int(*runSeeds / 12) {
			file := withoutTies(t, featureRecordingOf(t, twinChats, settings, seed))
			twin, hits := askingTwin(t, file)
			run := analyzeRun(t, []recording{twin, file.withHeader(t, asReplica(1, 2, 0))})
			for req, hit := range hits {
				if got := run.Request(0, req).Elsewhere; got.Tokens != Number(hit) {
					t.Fatalf("%s, seed %d: request %d hit %d tokens there, and the twin has %+v", settings, seed, req, hit, got)
				}
				hitting += min(hit, 1)
			}
		}
		if hitting < 10 {
			t.Errorf("%s: only %d of the requests compared had a hit", settings, hitting)
		}
	}
}

// A keyframe does not say which group a free block was filled for, nor does the copy of a Mamba state that lets a hit end
// within a block.
func TestGroupsThatAreNotRecordedAreNotGuessed(t *testing.T) {
	for settings, from := range map[string]float64{"sliding_window=48 num_blocks=300": 3, "mamba_block_size=32 num_blocks=60": 0, "mamba_block_size=64 num_blocks=40": 0} {
		exact, doubted := 0, 0
		for seed := range int(*runSeeds / 12) {
			file := withoutTies(t, featureRecordingOf(t, twinChats, settings, seed))
			twin, hits := askingTwin(t, file)
			if file = file.withHeader(t, asReplica(1, 2, 0)); from > 0 {
				file = attachedAt(t, file, from)
			}
			run := analyzeRun(t, []recording{twin, file})
			for req, hit := range hits {
				got := run.Request(0, req).Elsewhere
				sure := !strings.Contains(got.Text, "is unknown")
				if got.Tokens > Number(hit) || (sure && got.Tokens != Number(hit)) {
					t.Fatalf("%s, seed %d: request %d hit %d tokens there, and the twin has %+v", settings, seed, req, hit, got)
				}
				if sure {
					exact += min(hit, 1)
				} else if strings.Contains(got.Text, "cache groups that are not known") {
					doubted++
				}
			}
		}
		if exact == 0 || (from > 0 && doubted == 0) {
			t.Errorf("%s: %d hits are exact, and %d requests met blocks of an unknown group", settings, exact, doubted)
		}
	}
}
