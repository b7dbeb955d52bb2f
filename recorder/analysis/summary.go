package analysis

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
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

func timedBy(h *history.History) string {
	if h.Observed() {
		return ByClient
	}
	return ByEngine
}

// Summary returns the figures of a range.
func (a *Analysis) Summary(within Range) Summary {
	h, asked := a.history, history.Range(within)
	a.folder.SettleClients()
	span, t, by := h.Clip(asked), query.TimingsOf(h, asked), timedBy(h)
	s := Summary{
		Source: h.Header.Source, Caveats: wording.Caveats(h), Range: Range(span), StartUTC: wording.UTC(h, span.From),
		Duration: Number(span.To - span.From), Statuses: map[string]int{}, Limits: []LimitShare{},
		TTFT: distributionOf(&t.TTFT, by), TPOT: distributionOf(&t.TPOT, by), ITL: distributionOf(&t.ITL, by),
		E2E: distributionOf(&t.E2E, by), Queue: distributionOf(&t.Queue, by), Step: distributionOf(&t.Step, by),
		PoolTokens: Unknown(),
	}
	var timed []history.Ref
	for id, r := range h.Within(asked) {
		s.Requests++
		s.Statuses[query.Status(h, r)]++
		if h.Completed(r) {
			s.Completed++
		} else if r.Live() {
			s.Unfinished++
		}
		if query.Known(r.TTFT()) {
			timed = append(timed, id)
		}
	}
	s.TTFTCauses = causeShares(query.MeanTTFT(h, timed))
	summarizePrompts(h, &s, asked)
	if h.Observed() {
		summarizeMetrics(h, &s, asked)
	} else {
		summarizeSteps(h, &s, asked)
		summarizePreemptions(h, &s, asked)
		s.Client = summarizeClients(h, asked)
	}
	active := Number(query.ActiveWithin(h, span))
	s.RequestRate, s.TokenThroughput = ratio(Number(s.Completed), active), ratio(Number(s.GeneratedTokens), active)
	return s
}

func causeShares(mean [history.NumCauses]float64) []CauseShare {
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

func summarizePrompts(h *history.History, s *Summary, within history.Range) {
	var byClass [len(classOrder)]int
	var ideal Number
	told := false
	for _, r := range h.Within(within) {
		if r.Counted {
			s.PromptTokens += int(r.PromptLen)
			ideal, told = ideal+known(r.Ideal), told || r.Hit >= 0
			for _, p := range r.Pieces {
				byClass[classOf(p.Fate)] += int(p.Tokens)
			}
		}
	}
	s.CachedPromptTokens, s.LoadedPromptTokens = Number(byClass[classOf(history.FateHit)]), Number(byClass[classOf(history.FateLoaded)])
	if !h.HasCauses() {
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

func summarizeSteps(h *history.History, s *Summary, within history.Range) {
	var stops [history.NumCauses]int
	var steps int
	var peak history.Step
	from, to := h.StepsWithin(within)
	for i := from; i < to; i++ {
		st := h.Steps.At(i)
		if s.GeneratedTokens += int(st.Outputs); st.Seen {
			steps++
			stops[st.Stop]++
		}
		peak.Running, peak.Waiting, peak.Used = max(peak.Running, st.Running), max(peak.Waiting, st.Waiting), max(peak.Used, st.Used)
	}
	capacity := h.State.Pool.Capacity()
	s.Steps, s.PeakRunning, s.PeakWaiting = Number(steps), Number(peak.Running), Number(peak.Waiting)
	if s.PeakUsage = ratio(int(peak.Used), capacity); len(h.Header.Groups) == 1 {
		s.PoolTokens = Number(capacity) * Number(h.Header.Groups[0].BlockSize)
	}
	if h.HasCauses() && steps > 0 {
		for _, c := range []history.Cause{history.TokenBudget, history.NoSeat, history.NoBlocks} {
			s.Limits = append(s.Limits, LimitShare{causes[c].public, causes[c].label, stops[c], ratio(stops[c], steps)})
		}
	}
	var early, late history.CounterSample
	for _, c := range h.Counters {
		if !within.Whole() && c.Time < within.From {
			early, late = c, c
		} else if within.Has(c.Time) {
			late = c
		}
	}
	s.EngineHitRate = ratio(late.Hits-early.Hits, late.Queries-early.Queries)
}

func summarizePreemptions(h *history.History, s *Summary, within history.Range) {
	for i := range h.Preemptions {
		if p := &h.Preemptions[i]; within.Has(p.Time) {
			s.Preemptions++
			s.RecomputedTokens += known(p.Recomputed)
			s.PreemptionLoss += Number(h.LossOf(p))
		}
	}
}

func summarizeMetrics(h *history.History, s *Summary, within history.Range) {
	s.Steps, s.RecomputedTokens, s.PreemptionLoss = Unknown(), Unknown(), Unknown()
	s.Preemptions = Number(query.Increase(h, history.MetricPreemptions, within))
	s.EngineHitRate = ratio(query.Increase(h, history.MetricHits, within), query.Increase(h, history.MetricQueries, within))
	peak := func(name string) Number {
		highest := Unknown()
		if m := h.Metrics[name]; m != nil {
			for i, v := range m.Values {
				if within.Has(m.Times[i]) && (!highest.Known() || Number(v) > highest) {
					highest = Number(v)
				}
			}
		}
		return highest
	}
	s.PeakRunning, s.PeakWaiting, s.PeakUsage = peak(history.MetricRunning), peak(history.MetricWaiting), peak(history.MetricUsage)
	for _, r := range h.Within(within) {
		s.GeneratedTokens += int(r.Generated)
	}
}

func summarizeClients(h *history.History, within history.Range) *ClientSummary {
	if len(h.Clients) == 0 {
		return nil
	}
	t := query.ClientTimings(h, within)
	s := &ClientSummary{
		TTFT: distributionOf(&t.TTFT, ByClient), TPOT: distributionOf(&t.TPOT, ByClient),
		ITL: distributionOf(&t.ITL, ByClient), E2E: distributionOf(&t.E2E, ByClient),
	}
	for _, c := range h.Clients {
		if within.Has(c.Sent) {
			if s.Requests++; c.Failure != "" {
				s.Failed++
			}
		}
	}
	return s
}
