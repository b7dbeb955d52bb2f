package analysis

import (
	"cmp"
	"math"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Summary is a recording, or a range of it, in figures.
type Summary struct {
	Source event.Source `json:"source"`
	// Caveats say what the recording cannot show. They belong wherever the figures are.
	Caveats  []string `json:"caveats"`
	Range    Range    `json:"range"`
	StartUTC string   `json:"start_utc,omitempty"`
	Duration Number   `json:"duration_s"`

	Steps Number `json:"steps"`
	// Requests arrived in the range. The latencies, the prompts and the Statuses are theirs, whenever they ended.
	Requests int `json:"requests"`
	// Completed ran to their end in the range, whenever they arrived.
	Completed int `json:"completed"`
	// These count the Requests that have no end-to-end time.
	Unfinished int `json:"unfinished"`
	Aborted    int `json:"aborted"`
	Rejected   int `json:"rejected"`
	Failed     int `json:"failed"`
	Clipped    int `json:"clipped"`     // max_model_len cut their output short
	EndUnknown int `json:"end_unknown"` // they ended in a gap, or on what may have been a stop string or an abort

	Statuses map[string]int `json:"statuses"` // by Row.Status

	Preemptions      Number `json:"preemptions"`
	RecomputedTokens Number `json:"recomputed_tokens"`
	PreemptionLoss   Number `json:"preemption_lost_s"` // summed over the victims

	// The prompt's figures count each request once, at its first admission.
	PromptTokens       int    `json:"prompt_tokens"`
	CachedPromptTokens Number `json:"cached_prompt_tokens"`
	LoadedPromptTokens Number `json:"loaded_prompt_tokens"`
	GeneratedTokens    int    `json:"generated_tokens"` // in the range, for any request
	HitRate            Number `json:"hit_rate"`         // cached / prompt
	HitsUnknown        int    `json:"hits_unknown"`     // the Requests that HitRate leaves out: never admitted, or with no count
	EngineHitRate      Number `json:"engine_hit_rate"`  // the engine's own counters, which may count retries
	LoadedRate         Number `json:"loaded_rate"`      // loaded / prompt
	ReuseRate          Number `json:"reuse_rate"`       // (cached + loaded) / prompt
	// IdealHitRate is the most that an unlimited cache could give, from the prompts in the recording.
	IdealHitRate  Number       `json:"ideal_hit_rate"`
	PromptClasses []ClassShare `json:"prompt_classes"` // they add up to PromptTokens
	// CacheResets counts the resets of the prefix cache. ResetPromptTokens is the part of ClassEvicted that was lost to one.
	CacheResets       Number `json:"cache_resets"`
	ResetPromptTokens Number `json:"reset_prompt_tokens"`
	// EvictedAge is the time from an evicted block's last release to its eviction, to the millisecond. EvictedUnknownAge
	// counts the evicted blocks that were last released out of sight. Neither has those that a reset emptied.
	EvictedAge        Distribution `json:"evicted_age_s"`
	EvictedUnknownAge Number       `json:"evicted_unknown_age"`

	// Gaps counts the times that events were lost, and GapSeconds is how much of the range lies in them.
	Gaps       int    `json:"gaps"`
	GapSeconds Number `json:"gaps_s"`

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

	Drafts  *Drafts  `json:"drafts,omitempty"`   // if the engine speculates: those of the steps that completed in the range
	CPUTier *CPUTier `json:"cpu_tier,omitempty"` // if it offloads
}

// ClientSummary is the load driver's view of the requests that it sent.
type ClientSummary struct {
	Requests int          `json:"requests"`
	Failed   int          `json:"failed"`
	Aborted  int          `json:"aborted"`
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
	Total   Number `json:"total_s,omitzero"` // in a Summary: the sum over the requests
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
	a.folder.SettleClients()
	s := summarize(query.Alone(a.history), history.Range(within))
	s.Caveats = wording.Caveats(a.history)
	return s
}

// summarize pools the figures of some recordings, which have one clock. It leaves the caveats to the caller, and
// the peaks of several recordings to poolPeaks, which is costly.
func summarize(views query.Views, within history.Range) Summary {
	first := views[0].History
	span, t, by := views.Watched(within), views.Timings(within), timedBy(first)
	s := Summary{
		Source: first.Header.Source, Range: Range(span), StartUTC: wording.UTC(first, span.From),
		Duration: Number(span.To - span.From), Statuses: map[string]int{}, Limits: []LimitShare{},
		Requests: t.Requests, Unfinished: t.Endings[figure.Unfinished], Aborted: t.Endings[figure.Aborted],
		Rejected: t.Endings[figure.Rejected], Failed: t.Endings[figure.Failed], Clipped: t.Endings[figure.Clipped],
		EndUnknown: t.Endings[figure.EndUnknown], HitsUnknown: t.NoHitCount,
		HitRate: Number(t.HitRate()), LoadedRate: Number(t.LoadedRate()), ReuseRate: Number(t.ReuseRate()),
		TTFT: distributionOf(&t.TTFT, by), TPOT: distributionOf(&t.TPOT, by), ITL: distributionOf(&t.ITL, by),
		E2E: distributionOf(&t.E2E, by), Queue: distributionOf(&t.Queue, by), Step: distributionOf(&t.Step, by),
		TTFTCauses: causeShares(views.MeanTTFT(within)), Client: summarizeClients(views, within), PoolTokens: poolTokens(views),
	}
	for i, c := range s.TTFTCauses {
		s.TTFTCauses[i].Total = c.Seconds * Number(s.TTFT.Count)
	}
	summarizeCounts(views, &s, within)
	summarizePrompts(views, &s, within)
	summarizeSteps(views, &s, within)
	summarizeEvictions(views, &s, within)
	for _, v := range views {
		summarizeGaps(v.History, &s, v.Asked(within))
		summarizeResets(v, &s, v.Asked(within))
		if v.Observed() {
			summarizeMetrics(v.History, &s, v.Asked(within))
		} else {
			summarizePreemptions(v.History, &s, v.Asked(within))
		}
	}
	s.Drafts, s.CPUTier = summarizeDrafts(views, within), summarizeTiers(views, within)
	return s
}

func summarizeCounts(views query.Views, s *Summary, within history.Range) {
	var hits, queries float64
	uncounted := false
	for _, v := range views {
		asked := v.Asked(within)
		for _, r := range v.Arrivals(asked) {
			s.Statuses[cmp.Or(r.Status, "unknown")]++
		}
		s.Completed, s.GeneratedTokens = s.Completed+v.Completed(asked), s.GeneratedTokens+v.Generated(asked)
		ownHits, ownQueries := query.EngineCounters(v.History, asked)
		hits, queries = hits+ownHits, queries+ownQueries
		uncounted = uncounted || (v.Observed() && query.Uncounted(v.History, asked) > 0)
	}
	busy := views.Busy(within)
	s.RequestRate, s.TokenThroughput, s.EngineHitRate = Number(busy.Rate(s.Completed)), Number(busy.Rate(s.GeneratedTokens)), ratio(hits, queries)
	if uncounted {
		s.TokenThroughput = Unknown()
	}
}

func causeShares(mean [history.NumCauses]float64) []CauseShare {
	total := 0.0
	for _, s := range mean {
		total += s
	}
	shares := []CauseShare{}
	for _, c := range causeOrder {
		if mean[c] > 0 {
			shares = append(shares, CauseShare{Cause: causes[c].public, Label: causes[c].label, Seconds: Number(mean[c]), Share: ratio(mean[c], total)})
		}
	}
	return shares
}

// poolTokens adds up the engines' pools. An engine that has several files counts with that of its latest.
func poolTokens(views query.Views) (tokens Number) {
	for _, v := range latestFiles(views) {
		if v.Observed() || len(v.Header.Groups) != 1 {
			return Unknown()
		}
		tokens += Number(v.State.Pool.Capacity()) * Number(v.Header.Groups[0].BlockSize)
	}
	return tokens
}

// latestFiles returns one view for each engine.
func latestFiles(views query.Views) (latest query.Views) {
	headers := make([]*event.Header, len(views))
	for i, v := range views {
		headers[i] = v.Header
	}
	for _, engine := range fleet.Engines(headers) {
		latest = append(latest, views[engine.Files[len(engine.Files)-1]])
	}
	return latest
}

func summarizeSteps(views query.Views, s *Summary, within history.Range) {
	var stops [history.NumCauses]int
	var steps int
	s.PeakRunning, s.PeakWaiting, s.PeakUsage = Unknown(), Unknown(), Unknown() // they are measured at steps
	for _, v := range views {
		for st := range query.Scheduled(v.History, v.Asked(within)) {
			steps++
			stops[st.Stop]++
			s.raisePeaks(st.Running, st.Waiting, ratio(int(st.Used), v.State.Pool.Capacity()))
		}
	}
	s.Steps = Number(steps)
	if views.HaveCauses() && steps > 0 {
		for c := history.TokenBudget; c <= history.LastStall; c++ {
			if c > history.NoBlocks && stops[c] == 0 { // every engine has the first three limits, and few have the others
				continue
			}
			s.Limits = append(s.Limits, LimitShare{causes[c].public, causes[c].label, stops[c], ratio(stops[c], steps)})
		}
	}
}

func (s *Summary) raisePeaks(running, waiting int32, usage Number) {
	s.PeakRunning.raise(Number(running))
	s.PeakWaiting.raise(Number(waiting))
	s.PeakUsage.raise(usage)
}

func summarizePreemptions(h *history.History, s *Summary, within history.Range) {
	for i := range h.Preemptions {
		if p := &h.Preemptions[i]; within.Has(p.Time) {
			s.Preemptions++
			s.RecomputedTokens += known(p.Recomputed)
			s.PreemptionLoss += Number(h.LossOf(p))
			if h.FollowsUnseen(p) || (h.Edges.IsCutAtEnd() && math.IsNaN(p.Ended)) { // its cost crosses an edge
				s.RecomputedTokens, s.PreemptionLoss = Unknown(), Unknown()
			}
		}
	}
}

func summarizeMetrics(h *history.History, s *Summary, within history.Range) {
	s.Steps, s.RecomputedTokens, s.PreemptionLoss = Unknown(), Unknown(), Unknown()
	s.Preemptions += Number(query.Increase(h, history.MetricPreemptions, within))
	peak := func(name string) Number { return Number(query.Peak(h, name, within)) }
	s.PeakRunning, s.PeakWaiting, s.PeakUsage = peak(history.MetricRunning), peak(history.MetricWaiting), peak(history.MetricUsage)
}

// summarizeClients returns nil if the load driver had no request in the range.
func summarizeClients(views query.Views, within history.Range) *ClientSummary {
	t := new(query.Timings)
	for _, v := range views {
		if !v.Observed() { // there the client's timings are the only ones
			t.IncludeClients(v, v.Asked(within))
		}
	}
	if t.Requests == 0 && t.ITL.Count() == 0 {
		return nil
	}
	return &ClientSummary{
		Requests: t.Requests, Failed: t.Endings[figure.Failed], Aborted: t.Endings[figure.Aborted],
		TTFT: distributionOf(&t.TTFT, ByClient), TPOT: distributionOf(&t.TPOT, ByClient),
		ITL: distributionOf(&t.ITL, ByClient), E2E: distributionOf(&t.E2E, ByClient),
	}
}
