package figure

// Name is what a figure is called where two runs are compared, be they recordings or trials of advice.
type Name struct {
	Key, Label string
	Unit       string // as analysis.Number.Format takes it
	Better     int    // 1 if more is better, and -1 if less is
}

// The figures that both kinds of comparison have.
var (
	MeanTTFT    = Name{"ttft_mean_s", "TTFT, mean", "s", -1}
	P99TTFT     = Name{"ttft_p99_s", "TTFT, p99", "s", -1}
	ShortTTFT   = Name{"ttft_short_mean_s", "TTFT of short prompts, mean", "s", -1}
	UrgentTTFT  = Name{"ttft_urgent_mean_s", "TTFT of urgent requests, mean", "s", -1}
	MeanTPOT    = Name{"tpot_mean_s", "TPOT, mean", "s", -1}
	WorstGap    = Name{"itl_worst_mean_s", "Longest gap of a request, mean", "s", -1}
	MeanE2E     = Name{"e2e_mean_s", "End to end, mean", "s", -1}
	P99E2E      = Name{"e2e_p99_s", "End to end, p99", "s", -1}
	HitRate     = Name{"hit_rate", "Hit rate", "share", 1}
	ReuseRate   = Name{"reuse_rate", "Prompt tokens hit or loaded", "share", 1}
	Preemptions = Name{"preemptions", "Preemptions", "count", -1}
	Completions = Name{"completed", "Requests completed", "count", 1}
	// BusiestShare is the share of a run's requests that its busiest engine got. More is not worse in itself.
	BusiestShare = Name{"busiest_share", "Busiest replica's share", "share", 0}
)

var phrases = map[string]string{
	MeanTTFT.Key: "mean TTFT", P99TTFT.Key: "p99 TTFT", "ttft_p50_s": "median TTFT", "ttft_p95_s": "p95 TTFT",
	ShortTTFT.Key: "short prompts' mean TTFT", UrgentTTFT.Key: "urgent requests' mean TTFT",
	MeanTPOT.Key: "mean TPOT", "tpot_p99_s": "p99 TPOT", "itl_p99_s": "p99 ITL", WorstGap.Key: "a request's longest gap between tokens",
	MeanE2E.Key: "mean end-to-end time", P99E2E.Key: "p99 end-to-end time", "generated_tokens_per_s": "throughput",
	HitRate.Key: "hit rate", Preemptions.Key: "preemptions", "recomputed_tokens": "recomputed tokens", Completions.Key: "completed requests",
	ReuseRate.Key: "the share of prompt tokens hit or loaded", BusiestShare.Key: "the busiest replica's share",
}

// Phrase returns what a sentence calls the figure with that key. Every figure that can be better or worse has one.
func Phrase(key string) string { return phrases[key] }

// Symptoms holds the figures that show a harm which the means over all requests and tokens hide.
type Symptoms struct {
	// A short prompt has at most ShortPrompt tokens to compute. An urgent request has a priority below LeastUrgent.
	ShortPrompt, LeastUrgent int

	ShortTTFT, UrgentTTFT Sample
	WorstGap              Sample // each request's longest time between two tokens
}

// ShortPrompt returns the most tokens that a prompt may have left to compute and be called short: half a step's,
// up to a size that any GPU computes quickly. Without chunked prefill, a step's budget is the model's whole length.
func ShortPrompt(maxNumBatchedTokens int) int { return min(maxNumBatchedTokens/2, 4096) }

// Add counts a request. worstGap is 0 if it had fewer than two outputs.
func (s *Symptoms) Add(ttft, worstGap float64, tokensToCompute, priority int) {
	if tokensToCompute <= s.ShortPrompt {
		s.ShortTTFT.Add(ttft)
	}
	if priority < s.LeastUrgent {
		s.UrgentTTFT.Add(ttft)
	}
	if worstGap > 0 {
		s.WorstGap.Add(worstGap)
	}
}
