package draft

import (
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// story is how one kind of finding is told.
type story struct {
	charts  []string // that show its symptom, best first
	cause   string   // a title; the finding's own if empty
	because string   // true of the finding as a whole, and free of numbers
	counts  func(m *Moment) (sentence string, parts []string)
	family  family
	spent   []analysis.Cause // the parts of a request's time that it explains; any, if empty
}

// family is the findings that show alike. A talk tells one of each, since a second would repeat its pictures.
type family int

const (
	waits  family = iota // the cause shows while the worst request waits to be admitted
	misses               // what that request lost is a part of its prompt
	preemptions
	stalls

	// Those of a whole run, which tellRunCase tells.
	scattering
	unevenLoad
	copies
)

// worstCase is the subject of the slide about one request. It has no name, which redacting would change.
func (f family) worstCase() string {
	return [...]string{waits: "one request's wait", misses: "one request's prompt", preemptions: "one preempted request", stalls: "one slow reply"}[f]
}

var (
	waitCharts  = []string{slide.ChartTTFT, slide.ChartRequests, slide.ChartPool}
	cacheCharts = []string{slide.ChartHits, slide.ChartEvictions, slide.ChartTTFT, slide.ChartRequests}
)

func waiting(cause, because string, spent ...analysis.Cause) story {
	return story{charts: waitCharts, cause: cause, because: because, counts: countQueue, spent: spent}
}

func missing(cause, because string) story {
	return story{charts: cacheCharts, cause: cause, because: because, counts: countHits, family: misses}
}

// storyOf returns a story for any kind. One that is not listed goes by the finding's own title.
func storyOf(kind string) story {
	switch kind {
	case analysis.ScatteredRouting:
		return story{family: scattering}
	case analysis.HotReplica:
		return story{family: unevenLoad}
	case analysis.DuplicatePrefix:
		return story{family: copies}
	case analysis.SeatBound:
		return waiting("too few may run at once", "Requests queue because max_num_seqs lets no more run.", analysis.CauseNoSeat)
	case analysis.BudgetBound:
		return waiting("each step's tokens run out", "Requests queue because the steps have no tokens left for their prompts.", analysis.CauseTokenBudget)
	case analysis.HeadOfLine:
		return waiting("a long prompt blocks the line", "Short requests wait while one long prompt fills the steps.", analysis.CauseTokenBudget, analysis.CauseBefore)
	case analysis.PriorityInversion:
		return waiting("", "Urgent requests wait for less urgent ones that are already running.")
	case analysis.HeldBack:
		return waiting("", "The engine holds requests back.")
	case analysis.PoolBound:
		s := waiting("the pool is full", "A request starts only when there are blocks for it.", analysis.CauseNoBlocks, analysis.CauseBehind)
		s.counts = countHeld
		return s
	case analysis.PreemptionStorm:
		return story{
			charts: []string{slide.ChartPool, slide.ChartRequests, slide.ChartTTFT}, cause: "running requests outgrow the pool",
			because: "With no block free, a running request is preempted and must compute again.", counts: countPreemptions,
			family: preemptions, spent: []analysis.Cause{analysis.CausePreempted, analysis.CauseRecompute},
		}
	case analysis.DecodeStall:
		return story{
			charts: []string{slide.ChartSteps, slide.ChartTTFT, slide.ChartRequests}, cause: "prefills make steps long",
			because: "Every running request waits for the step that computes a long prompt.", counts: countRunning,
			family: stalls, spent: []analysis.Cause{analysis.CauseDecode},
		}
	case analysis.WastedDrafts:
		return story{
			charts: []string{slide.ChartSteps, slide.ChartRequests}, cause: "most drafts are rejected",
			because: "Every step checks draft tokens that are then thrown away.", counts: countRunning,
			family: stalls, spent: []analysis.Cause{analysis.CauseDecode},
		}
	case analysis.CacheThrash:
		s := missing("the cache forgets too soon", "Prefixes are evicted before they are wanted again.")
		s.counts = countEvictions
		return s
	case analysis.CachingOff:
		return missing("prefix caching is off", "A prompt that repeats an earlier one is computed again.")
	case analysis.DuplicatePrefill:
		return missing("one prefix is computed many times", "Requests start before the prefix that they share has been cached.")
	case analysis.PartEarly:
		return missing("prompts differ near the top", "One changing value makes all the text after it miss the cache.")
	case analysis.SlidingHistory:
		return missing("the history slides", "Dropping the oldest message moves the rest, so it misses the cache.")
	case analysis.PromptsKeptApart:
		return missing("", "Equal prompts may not share their blocks.")
	case analysis.SparseRetention:
		return missing("", "Nothing was kept at the place where prompts part, so their shared start is computed again.")
	}
	return story{charts: waitCharts, counts: countQueue}
}

func describeLoad(m *Moment) string {
	return words.Count(m.Running) + " running and " + words.Count(m.Waiting) + " waiting"
}

func countQueue(m *Moment) (string, []string) {
	return "Here: " + describeLoad(m) + ".", []string{slide.Queue, slide.Running}
}

func countRunning(m *Moment) (string, []string) {
	return "Here: " + words.Count(m.Running) + " running.", []string{slide.Held, slide.Running}
}

func countHeld(m *Moment) (string, []string) {
	return "Here: " + describeLoad(m) + ", in a pool of " + words.Plural(m.Blocks, "block") + ".", []string{slide.Queue, slide.Held, slide.Running}
}

func countPreemptions(m *Moment) (string, []string) {
	return "So far: " + words.Plural(m.Preemptions, "preemption") + ".", []string{slide.Held, slide.Preemptions}
}

func countEvictions(m *Moment) (string, []string) {
	return "Here: " + words.Plural(m.Cached, "block") + " cached, and " + words.Count(m.Evictions) + " evicted so far.", []string{slide.Cached, slide.Evictions}
}

func countHits(m *Moment) (string, []string) {
	if m.PromptTokens == 0 {
		return "", []string{slide.Hits}
	}
	return "The hit rate so far is " + words.Percent(float64(m.HitTokens), float64(m.PromptTokens)) + ".", []string{slide.Hits}
}

// symptom words what a chart shows at a time. ok is false if that is unknown, or is no symptom.
func symptom(series *analysis.Series, chart string, t float64) (title, caption string, ok bool) {
	value := func(key string) (analysis.Number, string) {
		line := lineOf(series, key)
		if line == nil {
			return analysis.Unknown(), ""
		}
		v := slide.ValueAt(series, line, t)
		return v, v.Format(line.Unit)
	}
	around := "round " + words.Clock(t, 1)
	switch chart {
	case slide.ChartTTFT:
		worst, text := value("ttft_max_s")
		return "first tokens come late", "Requests that arrived a" + around + " waited up to " + text + " for their first token.", worst > 0
	case slide.ChartRequests:
		waiting, text := value("waiting")
		return "a queue builds up", "A" + around + ", the queue reaches " + text + ".", waiting > 0
	case slide.ChartPool:
		const nearlyFull = 0.9
		usage, text := value("pool_usage")
		return "memory fills up", "A" + around + ", running requests hold up to " + text + " of the pool.", usage >= nearlyFull
	case slide.ChartHits:
		const poor = 0.8
		rate, text := value("hit_rate")
		return "prompts miss the cache", "Of the prompt tokens that arrived a" + around + ", " + text + " were found in the cache.", rate < poor
	case slide.ChartEvictions:
		rate, text := value("evictions_per_s")
		return "cached blocks are evicted", "A" + around + ", blocks leave the cache at " + text + ".", rate > 0
	case slide.ChartSteps:
		longest, text := value("step_max_s")
		return "some steps are slow", "A" + around + ", one step took " + text + ".", longest > 0
	}
	return "", "", false
}

// spentOn says how a request spent the time of one cause, to follow "It spent 2 s of 3 s".
func spentOn(part *analysis.Part) string {
	switch part.Cause {
	case analysis.CauseNoSeat:
		return "waiting for a running request to end"
	case analysis.CauseNoBlocks:
		return "waiting for free blocks"
	case analysis.CauseBehind:
		return "behind requests that waited for free blocks"
	case analysis.CauseTokenBudget:
		return "waiting for a step with tokens to spare"
	case analysis.CausePrefill:
		return "in its own prefill"
	case analysis.CausePreempted:
		return "preempted, waiting to run again"
	case analysis.CauseRecompute:
		return "computing again what a preemption had thrown away"
	}
	return "like this: " + part.Text
}
