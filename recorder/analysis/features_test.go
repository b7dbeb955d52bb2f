package analysis

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// recount counts a recording's figures from its events and a plain state, and shares no code with the analysis.
type recount struct {
	*state.State
	proposed, accepted, rewound, checks, gaps        int
	stored, loaded, evicted, peakTier, loadedTokens  int
	peakBlocks, prompt, hit, firstLoaded, recomputed int
	loadWait                                         float64

	blockedAt  map[int]float64
	acceptedBy map[int]int
	verified   map[int]int // by request: the most tokens of its own that a completed step has computed
	groupOf    map[int32]int
	cached     map[groupBlock]bool // ever
	inTier     map[groupBlock]string
	// before has the contents of the pool and the tier at each request's first admission.
	before map[int]*contents
}

type groupBlock struct {
	group    int
	identity int64
}

type contents struct {
	ids        []int64
	pool, ever map[groupBlock]bool
	tier       map[groupBlock]string
}

func recountOf(t *testing.T, r recording) *recount {
	reader := r.open(t)
	s, err := state.New(reader.Header)
	must(t, err)
	c := &recount{
		State: s, blockedAt: map[int]float64{}, acceptedBy: map[int]int{}, verified: map[int]int{}, groupOf: map[int32]int{},
		cached: map[groupBlock]bool{}, inTier: map[groupBlock]string{}, before: map[int]*contents{},
	}
	var admitted []int
	s.OnOp = func(op *event.Op, r *state.Request, blocks []int32) {
		if r != nil && slices.Contains(admitted, r.Req) && c.before[r.Req] == nil {
			c.before[r.Req] = c.contentsFor(r)
		}
		c.onOp(op, r, blocks)
	}
	must(t, reader.Each(func(e *event.Event) error {
		admitted = nil
		if p, ok := e.Payload.(*event.Schedule); ok {
			for _, op := range p.Ops {
				if op.Kind == event.OpAdmit {
					admitted = append(admitted, op.Req)
				}
			}
		}
		return c.apply(e)
	}))
	return c
}

func (c *recount) contentsFor(r *state.Request) *contents {
	now := &contents{pool: map[groupBlock]bool{}, ever: maps.Clone(c.cached), tier: maps.Clone(c.inTier)}
	for _, identity := range r.IDs.All() {
		now.ids = append(now.ids, identity)
	}
	for b, identity := range c.Pool.IDs {
		now.pool[groupBlock{c.groupOf[int32(b)], identity}] = true
	}
	return now
}

func (c *recount) onOp(op *event.Op, r *state.Request, blocks []int32) {
	if since, ok := c.blockedAt[op.Req]; ok && (op.Kind == event.OpAdmit || op.Kind == event.OpBlock || op.Kind == event.OpFinish) {
		c.loadWait += c.Time - since
		delete(c.blockedAt, op.Req)
	}
	switch op.Kind {
	case event.OpBlock:
		if op.Reason == event.BlockedRemoteKV {
			c.blockedAt[op.Req] = c.Time
		}
	case event.OpAdmit:
		if c.loadedTokens += op.Loaded; r.Admissions == 0 {
			c.prompt, c.hit, c.firstLoaded = c.prompt+r.PromptLen, c.hit+op.Tokens, c.firstLoaded+op.Loaded
		}
	case event.OpRewind:
		c.rewound += op.Tokens
	case event.OpAlloc:
		for _, b := range blocks {
			c.groupOf[b] = op.Group
		}
	case event.OpHash:
		for i, identity := range op.IDs.All() {
			c.cached[groupBlock{c.groupOf[blocks[i]], identity}] = true
		}
	}
}

func (c *recount) apply(e *event.Event) error {
	if _, repeats := e.Payload.(*event.Keyframe); repeats && c.Totals.Steps > 0 {
		return nil
	}
	lengths, had := map[int]int{}, map[int]int{}
	for _, r := range slices.Concat(c.Running, c.Waiting) {
		lengths[r.Req], had[r.Req] = r.NumTokens(), r.Generated
	}
	err := c.Apply(e)
	switch p := e.Payload.(type) {
	case *event.Schedule:
		used := 0
		for b, refs := range c.Pool.Refs {
			if refs > 0 && int32(b) != c.Pool.Null {
				used++
			}
		}
		c.peakBlocks = max(c.peakBlocks, used)
		for _, g := range c.Last.Grants {
			if !g.Decode {
				c.recomputed += max(min(g.End, c.verified[g.Req])-(g.End-g.Tokens), 0)
			}
		}
	case *event.Complete:
		c.complete(lengths, had)
	case *event.Offload:
		c.peakTier = max(c.peakTier, p.Used)
		c.evicted += c.mark(p.Evicted, "evicted")
		for _, job := range p.Started {
			if n := c.mark(job.Chunks, "held"); job.Load {
				c.loaded += n
			} else {
				c.stored += n
			}
		}
	}
	return err
}

func (c *recount) complete(lengths, had map[int]int) {
	for _, g := range c.Done.Grants {
		tokens := 0
		if i := slices.IndexFunc(c.Done.Outputs, func(o event.Count) bool { return o.Req == g.Req }); i >= 0 {
			tokens = c.Done.Outputs[i].Tokens
		}
		c.verified[g.Req] = max(c.verified[g.Req], min(g.End, lengths[g.Req]+tokens-min(tokens, 1)))
		if tokens == 0 || had[g.Req] == 0 {
			continue
		}
		if c.gaps++; g.Decode && g.Tokens > 1 {
			c.checks, c.proposed, c.accepted = c.checks+1, c.proposed+g.Tokens-1, c.accepted+tokens-1
			c.acceptedBy[g.Req] += tokens - 1
		}
	}
}

func (c *recount) mark(all []event.Chunks, fate string) (n int) {
	for _, chunks := range all {
		for _, identity := range chunks.IDs.All() {
			c.inTier[groupBlock{chunks.Group, identity}], n = fate, n+1
		}
	}
	return n
}

var featureEngines = []string{
	"sliding_window=48 num_blocks=150", "mamba_block_size=16 num_blocks=90",
	"num_speculative_tokens=3 speculative_method=ngram num_blocks=60", "num_speculative_tokens=2 speculative_method=eagle num_blocks=60",
	"kv_offload_chunks=110 num_blocks=70", "kv_offload_chunks=130 sliding_window=48 num_blocks=110",
}

func featureRecording(t *testing.T, settings string, seed int) recording {
	return featureRecordingOf(t, "gen:system-prompt,requests=40,prompts=8,system=200,input=40,output=90,rate=12", settings, seed)
}

func featureRecordingOf(t *testing.T, spec, settings string, seed int) recording {
	w, err := workload.Generate(spec, workload.Options{Seed: int64(seed)})
	must(t, err)
	var config []string
	for setting := range strings.FieldsSeq(settings + " block_size=16 max_model_len=800 max_num_batched_tokens=256") {
		name, value, _ := strings.Cut(setting, "=")
		if strings.Trim(value, "0123456789") != "" {
			value = `"` + value + `"`
		}
		config = append(config, `"`+name+`":`+value)
	}
	w.Config = []byte(fmt.Sprintf(`{"async_scheduling":%t,%s}`, seed%2 == 0, strings.Join(config, ",")))
	c, err := sim.Configure(w, sim.Options{})
	must(t, err)
	s := sim.Simulation{Config: c, Workload: w}
	return record(t, s.Header(), store.Options{}, func(emit func(*event.Event) error) error {
		_, err := s.Run(t.Context(), emit)
		return err
	})
}

func checkRecount(t *testing.T, a *Analysis, c *recount) {
	t.Helper()
	s := a.Summary(Range{})
	figures := map[string][2]Number{
		"hit rate": {s.HitRate, Number(c.hit) / Number(c.prompt)}, "loaded": {s.LoadedPromptTokens, Number(c.firstLoaded)},
		"gaps": {Number(s.ITL.Count), Number(c.gaps)}, "generated": {Number(s.GeneratedTokens), Number(c.Totals.GeneratedTokens)},
		"usage": {s.PeakUsage, Number(c.peakBlocks) / Number(len(c.Pool.Refs)-1)}, "recomputed": {s.RecomputedTokens, Number(c.recomputed)},
	}
	if d := s.Drafts; d != nil {
		figures["proposed"], figures["rejected"] = [2]Number{Number(d.Proposed), Number(c.proposed)}, [2]Number{Number(d.Rejected), Number(c.proposed - c.accepted)}
		figures["rate"] = [2]Number{d.AcceptanceRate, Number(c.accepted) / Number(c.proposed)}
		figures["length"] = [2]Number{d.TokensPerStep, Number(c.accepted+c.checks) / Number(c.checks)}
		for req, accepted := range c.acceptedBy {
			listed := 0
			for _, check := range a.RequestDrafts(req) {
				listed += check.Accepted
			}
			figures[fmt.Sprint("request ", req)] = [2]Number{Number(a.Request(req).Drafts.Accepted), Number(accepted)}
			figures[fmt.Sprint("steps of ", req)] = [2]Number{Number(listed), Number(accepted)}
		}
	}
	if tier := s.CPUTier; tier != nil {
		figures["tokens"], figures["wait"] = [2]Number{Number(tier.LoadedTokens), Number(c.loadedTokens)}, [2]Number{tier.LoadWait, Number(c.loadWait)}
	}
	if tier := s.CPUTier; tier != nil && c.stored > 0 {
		figures["stored"], figures["loads"] = [2]Number{tier.Stored, Number(c.stored)}, [2]Number{tier.Loaded, Number(c.loaded)}
		figures["evicted"], figures["peak"] = [2]Number{tier.Evicted, Number(c.evicted)}, [2]Number{tier.Peak, Number(c.peakTier)}
		figures["at the end"] = [2]Number{a.TierAt(math.Inf(1)).Used, Number(c.stored - c.evicted)}
	}
	if (s.Drafts != nil) != (c.rewound > 0) || (s.CPUTier != nil) != (c.stored+c.loadedTokens > 0) {
		t.Errorf("drafts are %v and the tier %v", s.Drafts, s.CPUTier)
	}
	for name, pair := range figures {
		if !near(pair[0], pair[1]) {
			t.Errorf("%s is %v, and a recount gives %v", name, pair[0], pair[1])
		}
	}
}

// checkMisses holds what each miss says of groups and the tier against their contents at the request's admission.
func checkMisses(t *testing.T, a *Analysis, c *recount, seen map[string]int) {
	t.Helper()
	groups := c.Header.Groups
	for req, before := range c.before {
		for _, piece := range a.Request(req).Prompt {
			cut := piece.Cut
			if cut == nil {
				continue
			}
			seen[cut.Why]++
			seen["tier "+cut.CPUTier]++
			end, blamed := piece.From+piece.Tokens, cut.Groups
			var lacking []int
			var inTier []string
			for n, g := range groups {
				from := map[string]int{"mamba": end - 1, event.SlidingWindow: max(end-g.SlidingWindow+1, 0), event.FullAttention: piece.From}[g.Kind]
				for _, identity := range before.ids[from/16 : end/16] {
					if key := (groupBlock{n, identity}); !before.pool[key] && before.ever[key] == (cut.Why == "evicted") {
						lacking, inTier = append(lacking, n), append(inTier, before.tier[key])
					}
				}
			}
			if len(groups) == 1 {
				blamed = []int{0}
			} else if !strings.Contains(piece.Text, "cut short by group") {
				t.Errorf("request %d: %q names no group", req, piece.Text)
			}
			if !slices.Equal(blamed, slices.Compact(lacking)) {
				t.Errorf("request %d: %q, but the groups %v lack blocks", req, piece.Text, lacking)
			}
			if cut.CPUTier != "" && !slices.Contains(inTier, strings.TrimPrefix(cut.CPUTier, "never_stored")) {
				t.Errorf("request %d: %q, but in the tier they are %q", req, piece.Text, inTier)
			}
		}
	}
}

func TestGroupsDraftsAndTheTierAgreeWithARecount(t *testing.T) {
	seen := map[string]int{}
	for _, settings := range featureEngines {
		for seed := 1; seed <= 4; seed++ {
			t.Run(fmt.Sprint(settings, " ", seed), func(t *testing.T) {
				r := featureRecording(t, settings, seed)
				a, c := r.analyze(t), recountOf(t, r)
				checkRecount(t, a, c)
				checkMisses(t, a, c, seen)
				checkHalves(t, a)
				if c.rewound > 0 && seed%2 == 0 {
					seen["preempted with drafts in flight"] += c.Totals.Preemptions
				}
				seen["loaded"] += c.loaded
			})
		}
	}
	for _, what := range []string{"evicted", "never_retained", "tier evicted", "loaded", "preempted with drafts in flight"} {
		if seen[what] == 0 {
			t.Errorf("no run had %q, only %v", what, seen)
		}
	}
}

func checkHalves(t *testing.T, a *Analysis) {
	from, to := a.Extent()
	middle := (from+to)/2 + 1e-7 // between two ticks of the recording's clock
	whole, early, late := a.Summary(Range{}), a.Summary(Range{from - 1, middle}), a.Summary(Range{middle, to + 1})
	if d := whole.Drafts; d != nil && (early.Drafts.Accepted+late.Drafts.Accepted != d.Accepted || early.Drafts.Accepted == 0 || late.Drafts.Accepted == 0) {
		t.Errorf("%v and %v do not make %v", early.Drafts, late.Drafts, d)
	}
	if x, y, sum := early.CPUTier, late.CPUTier, whole.CPUTier; sum != nil &&
		(x.Stored+y.Stored != sum.Stored || x.LoadedTokens+y.LoadedTokens != sum.LoadedTokens || !near(x.LoadWait+y.LoadWait, sum.LoadWait)) {
		t.Errorf("%v and %v do not make %v", x, y, sum)
	}
}

func TestATierThatWasNotRecordedIsUnknown(t *testing.T) {
	reader := featureRecording(t, "kv_offload_chunks=110 num_blocks=70", 1).open(t)
	h := *reader.Header
	h.Source = event.Recorded
	a, err := New(&h)
	must(t, err)
	must(t, reader.Each(func(e *event.Event) error {
		if _, skipped := e.Payload.(*event.Offload); skipped {
			return nil
		}
		return a.Apply(e)
	}))
	if tier := a.Summary(Range{}).CPUTier; tier.Stored.Known() || tier.Peak.Known() || tier.LoadedTokens == 0 || a.TierAt(1).Used.Known() {
		t.Errorf("the tier is %v", tier)
	}
	var texts []string
	for req := 1; req <= 40; req++ {
		for _, piece := range a.Request(req).Prompt {
			texts = append(texts, piece.Text)
		}
	}
	if all := strings.Join(texts, "\n"); !strings.Contains(all, "CPU tier had them is unknown") || strings.Contains(all, "never stored") {
		t.Errorf("the misses say:\n%s", all)
	}
}

func TestTappedFeaturesAgreeWithARecount(t *testing.T) {
	for _, name := range []string{"swa", "mamba", "eagle", "offload"} {
		file, err := os.ReadFile("../../../shared/faults/engine/" + name + ".jsonl.zst")
		if err != nil {
			t.Skip("the recordings of ../shared are not here")
		}
		t.Run(name, func(t *testing.T) {
			a, c := recording(file).analyze(t), recountOf(t, file)
			checkRecount(t, a, c)
			checkMisses(t, a, c, map[string]int{})
		})
	}
}

// The tap appends a window's blocks first, and then puts the null entries before them.
func TestABlocksTokensFollowItsFinalPlace(t *testing.T) {
	a, err := New(&event.Header{
		Version: 1, Source: event.Recorded, NullBlock: new(int32(0)), Settings: event.Settings{BlockSize: 4, NumBlocks: 8},
		Groups: []event.Group{{Kind: event.FullAttention, BlockSize: 4}, {Kind: event.SlidingWindow, BlockSize: 4, SlidingWindow: 4}},
	})
	must(t, err)
	must(t, a.Apply(&event.Event{Payload: &event.Request{Req: 1, PromptLen: 12}}))
	must(t, a.Apply(&event.Event{Time: 1, Payload: &event.Schedule{Ops: []event.Op{
		{Kind: event.OpAdmit, Req: 1},
		{Kind: event.OpAlloc, Req: 1, Group: 1, Blocks: event.Blocks{5}},
		{Kind: event.OpTable, Req: 1, Group: 1, Blocks: event.Blocks{0, 0}},
	}}}))
	if text := a.Block(5, 2).Events[0].Text; text != "filled by r-1, for its tokens 8 to 11, in group 1 (sliding window of 4)" {
		t.Error(text)
	}
}
