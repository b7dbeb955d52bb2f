package analysis

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/event"
)

// Summary is a recording, or a range of it, in figures.
type Summary struct {
	Source event.Source `json:"source"`
	// Caveats say what the recording cannot show. They belong wherever the figures are.
	Caveats  []string `json:"caveats"`
	Range    Range    `json:"range"`
	StartUTC string   `json:"start_utc,omitempty"`
	Duration Number   `json:"duration_s"`

	Steps      Number         `json:"steps"`
	Requests   int            `json:"requests"`
	Completed  int            `json:"completed"` // ran to their end: not aborted, rejected or failed
	Unfinished int            `json:"unfinished"`
	Statuses   map[string]int `json:"statuses"` // requests by Row.Status

	Preemptions      Number `json:"preemptions"`
	RecomputedTokens Number `json:"recomputed_tokens"`
	PreemptionLoss   Number `json:"preemption_lost_s"` // summed over the victims

	// The prompt's figures count each request once, at its first admission.
	PromptTokens       int    `json:"prompt_tokens"`
	CachedPromptTokens Number `json:"cached_prompt_tokens"`
	LoadedPromptTokens Number `json:"loaded_prompt_tokens"`
	GeneratedTokens    int    `json:"generated_tokens"`
	HitRate            Number `json:"hit_rate"`        // cached / prompt
	EngineHitRate      Number `json:"engine_hit_rate"` // the engine's own counters, which may count retries
	// IdealHitRate is the most that an unlimited cache could give, from the prompts in the recording.
	IdealHitRate  Number       `json:"ideal_hit_rate"`
	PromptClasses []ClassShare `json:"prompt_classes"` // they add up to PromptTokens

	// The rates leave out time before the first request and after the last.
	RequestRate     Number `json:"requests_per_s"` // completed
	TokenThroughput Number `json:"generated_tokens_per_s"`

	TTFT  Distribution `json:"ttft_s"`
	TPOT  Distribution `json:"tpot_s"`
	ITL   Distribution `json:"itl_s"`
	E2E   Distribution `json:"e2e_s"`
	Queue Distribution `json:"queue_s"`
	Step  Distribution `json:"step_s"`
	// Client is set when a recording of the engine also has the load driver's timings.
	Client *ClientSummary `json:"client,omitempty"`

	TTFTCauses []CauseShare `json:"ttft_causes"` // they add up to the mean TTFT
	// Limits gives the share of steps in which each limit stopped admission. It is empty if that is unknown.
	Limits      []LimitShare `json:"limits"`
	PeakRunning Number       `json:"peak_running"`
	PeakWaiting Number       `json:"peak_waiting"`
	PeakUsage   Number       `json:"peak_pool_usage"` // the share of blocks with a reference; idle cached ones are free
	PoolTokens  Number       `json:"pool_tokens"`
}

// ClientSummary is the load driver's view of the requests that it sent.
type ClientSummary struct {
	Requests int          `json:"requests"`
	Failed   int          `json:"failed"`
	TTFT     Distribution `json:"ttft_s"`
	TPOT     Distribution `json:"tpot_s"`
	ITL      Distribution `json:"itl_s"`
	E2E      Distribution `json:"e2e_s"`
}

// ClassShare is the prompt tokens of one class.
type ClassShare struct {
	Class  Class  `json:"class"`
	Label  string `json:"label"`
	Tokens int    `json:"tokens"`
	Share  Number `json:"share"`
}

// CauseShare is the time that a request lost to one cause, on average.
type CauseShare struct {
	Cause   Cause  `json:"cause"`
	Label   string `json:"label"`
	Seconds Number `json:"mean_s"`
	Share   Number `json:"share"`
}

// LimitShare is how often one limit stopped admission.
type LimitShare struct {
	Cause Cause  `json:"cause"`
	Label string `json:"label"`
	Steps int    `json:"steps"`
	Share Number `json:"share"`
}

type timings struct{ ttft, tpot, itl, e2e, queue, step sample }

func (a *Analysis) timedBy() string {
	if a.observed() {
		return ByClient
	}
	return ByEngine
}

// stepsWithin returns the indices, from and up to, of the steps scheduled in a range.
func (a *Analysis) stepsWithin(within Range) (from, to int32) {
	if within.whole() {
		return 0, a.steps.len
	}
	return a.steps.search(func(s *step) bool { return s.start >= within.From }), a.stepAt(within.To) + 1
}

func (a *Analysis) timings(within Range) *timings {
	if a.observed() {
		return a.clientTimings(within)
	}
	t := new(timings)
	for _, r := range a.within(within) {
		t.addRequest(a.latencies(r))
		t.queue.add(a.queueTime(r))
	}
	from, to := a.stepsWithin(within)
	for i := from; i < to; i++ {
		if a.steps.at(i).tokens > 0 { // an engine runs one empty step after its last request
			t.step.add(Number(a.busy(i)))
		}
	}
	for i := range a.tokenGaps.len {
		if g := a.tokenGaps.at(i); from <= g.step && g.step < to {
			t.itl.addMany(Number(event.Round(float64(g.seconds))), int(g.count))
		}
	}
	return t
}

func (t *timings) addRequest(ttft, tpot, e2e Number) {
	t.ttft.add(ttft)
	t.tpot.add(tpot)
	t.e2e.add(e2e)
}

func (a *Analysis) clientTimings(within Range) *timings {
	t := new(timings)
	for _, c := range a.clients {
		if !within.has(c.sent) {
			continue
		}
		t.addRequest(c.latencies())
		for _, gap := range c.gaps {
			if gap > 0 { // vLLM times outputs, and tokens that came together are one
				t.itl.add(Number(event.Round(float64(gap))))
			}
		}
	}
	return t
}

// Summary returns the figures of a range.
func (a *Analysis) Summary(within Range) Summary {
	a.settleClients()
	span, t, by := a.clip(within), a.timings(within), a.timedBy()
	s := Summary{
		Source: a.header.Source, Caveats: a.Caveats(), Range: span, StartUTC: a.UTC(span.From),
		Duration: Number(span.To - span.From), Statuses: map[string]int{}, Limits: []LimitShare{},
		TTFT: t.ttft.distribution(by), TPOT: t.tpot.distribution(by), ITL: t.itl.distribution(by),
		E2E: t.e2e.distribution(by), Queue: t.queue.distribution(by), Step: t.step.distribution(by),
		PoolTokens: Unknown(),
	}
	var timed []ref
	for id, r := range a.within(within) {
		s.Requests++
		s.Statuses[a.status(r)]++
		if a.completed(r) {
			s.Completed++
		} else if r.live() {
			s.Unfinished++
		}
		if r.ttft().Known() {
			timed = append(timed, id)
		}
	}
	s.TTFTCauses = causeShares(a.meanTTFT(timed))
	a.summarizePrompts(&s, within)
	if a.observed() {
		a.summarizeMetrics(&s, within)
	} else {
		a.summarizeSteps(&s, within)
		a.summarizePreemptions(&s, within)
		s.Client = a.summarizeClients(within)
	}
	active := Number(a.activeWithin(span))
	s.RequestRate, s.TokenThroughput = ratio(Number(s.Completed), active), ratio(Number(s.GeneratedTokens), active)
	return s
}

// activeWithin returns the seconds of a range that lie between the recording's first arrival and its last finish.
func (a *Analysis) activeWithin(span Range) float64 {
	first, last := span.To, span.From
	for _, r := range a.within(Range{}) {
		first, last = min(first, r.start()), max(last, a.endOf(r))
	}
	return max(0, min(last, span.To)-max(first, span.From))
}

// meanTTFT returns the mean time to first token of some requests, by cause.
func (a *Analysis) meanTTFT(ids []ref) (mean [numCauses]float64) {
	for _, id := range ids {
		r := a.request(id)
		for c, s := range a.spentBy(r, r.start(), r.firstToken).byCause {
			mean[c] += s / float64(len(ids))
		}
	}
	return mean
}

func causeShares(mean [numCauses]float64) []CauseShare {
	total := 0.0
	for _, s := range mean {
		total += s
	}
	shares := []CauseShare{}
	for _, c := range causeOrder {
		if mean[c] > 0 {
			shares = append(shares, CauseShare{causes[c].public, causes[c].label, Number(mean[c]), ratio(mean[c], total)})
		}
	}
	return shares
}

func (a *Analysis) summarizePrompts(s *Summary, within Range) {
	var byClass [len(classOrder)]int
	var ideal Number
	told := false
	for _, r := range a.within(within) {
		if r.counted {
			s.PromptTokens += int(r.promptLen)
			ideal, told = ideal+known(r.ideal), told || r.hit >= 0
			for _, p := range r.pieces {
				byClass[p.fate.class()] += int(p.tokens)
			}
		}
	}
	s.CachedPromptTokens, s.LoadedPromptTokens = Number(byClass[fateHit.class()]), Number(byClass[fateLoaded.class()])
	if !a.hasCauses() {
		if s.LoadedPromptTokens = Unknown(); !told {
			s.CachedPromptTokens = Unknown()
		}
	}
	s.HitRate, s.IdealHitRate = ratio(s.CachedPromptTokens, Number(s.PromptTokens)), ratio(ideal, Number(s.PromptTokens))
	s.PromptClasses = []ClassShare{}
	for i, n := range byClass {
		if n > 0 {
			s.PromptClasses = append(s.PromptClasses, ClassShare{classOrder[i].public, classOrder[i].label, n, ratio(n, s.PromptTokens)})
		}
	}
}

func (a *Analysis) summarizeSteps(s *Summary, within Range) {
	var stops [numCauses]int
	var steps int
	var peak step
	from, to := a.stepsWithin(within)
	for i := from; i < to; i++ {
		st := a.steps.at(i)
		if s.GeneratedTokens += int(st.outputs); st.seen {
			steps++
			stops[st.stop]++
		}
		peak.running, peak.waiting, peak.used = max(peak.running, st.running), max(peak.waiting, st.waiting), max(peak.used, st.used)
	}
	capacity := a.state.Pool.Capacity()
	s.Steps, s.PeakRunning, s.PeakWaiting = Number(steps), Number(peak.running), Number(peak.waiting)
	if s.PeakUsage = ratio(int(peak.used), capacity); len(a.header.Groups) == 1 {
		s.PoolTokens = Number(capacity) * Number(a.header.Groups[0].BlockSize)
	}
	if a.hasCauses() && steps > 0 {
		for _, c := range []cause{tokenBudget, noSeat, noBlocks} {
			s.Limits = append(s.Limits, LimitShare{causes[c].public, causes[c].label, stops[c], ratio(stops[c], steps)})
		}
	}
	var early, late counterSample
	for _, c := range a.counters {
		if !within.whole() && c.time < within.From {
			early, late = c, c
		} else if within.has(c.time) {
			late = c
		}
	}
	s.EngineHitRate = ratio(late.hits-early.hits, late.queries-early.queries)
}

func (a *Analysis) summarizePreemptions(s *Summary, within Range) {
	for i := range a.preemptions {
		if p := &a.preemptions[i]; within.has(p.time) {
			s.Preemptions++
			s.RecomputedTokens += known(p.recomputed)
			s.PreemptionLoss += Number(a.lossOf(p))
		}
	}
}

func (a *Analysis) summarizeMetrics(s *Summary, within Range) {
	s.Steps, s.RecomputedTokens, s.PreemptionLoss = Unknown(), Unknown(), Unknown()
	s.Preemptions = Number(a.increase(metricPreemptions, within))
	s.EngineHitRate = ratio(a.increase(metricHits, within), a.increase(metricQueries, within))
	peak := func(name string) Number {
		highest := Unknown()
		if m := a.metrics[name]; m != nil {
			for i, v := range m.values {
				if within.has(m.times[i]) && (!highest.Known() || Number(v) > highest) {
					highest = Number(v)
				}
			}
		}
		return highest
	}
	s.PeakRunning, s.PeakWaiting, s.PeakUsage = peak(metricRunning), peak(metricWaiting), peak(metricUsage)
	for _, r := range a.within(within) {
		s.GeneratedTokens += int(r.generated)
	}
}

func (a *Analysis) summarizeClients(within Range) *ClientSummary {
	if len(a.clients) == 0 {
		return nil
	}
	t := a.clientTimings(within)
	s := &ClientSummary{
		TTFT: t.ttft.distribution(ByClient), TPOT: t.tpot.distribution(ByClient),
		ITL: t.itl.distribution(ByClient), E2E: t.e2e.distribution(ByClient),
	}
	for _, c := range a.clients {
		if within.has(c.sent) {
			if s.Requests++; c.failure != "" {
				s.Failed++
			}
		}
	}
	return s
}

// Caveats says what the recording cannot show.
func (a *Analysis) Caveats() []string {
	caveats := []string{}
	add := func(applies bool, text string) {
		if applies {
			caveats = append(caveats, text)
		}
	}
	h := a.header
	add(h.Note != "", h.Note)
	add(h.Source == event.Simulated && h.Timing != "", "Step times come from a model: "+h.Timing)
	add(a.observed(), "Only the client and the server's metrics were seen, so the causes of waits and misses are unknown.")
	add(h.Source == event.Imported, "The file holds snapshots and no decisions, so the causes of waits and misses are unknown.")
	add(a.midRun && a.hasCauses(), "The recording began after the engine did. Prompts that are new to it may have been cached and evicted earlier.")
	add(len(a.gaps) > 0, fmt.Sprintf("The recording has %s. What happened there is not counted.", plural(len(a.gaps), "gap")))
	add(a.blind == forgotten, "The recorder forgot old prefixes. Prompts that are new to it since may have been seen earlier.")
	return caveats
}
