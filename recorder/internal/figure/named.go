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
	Preemptions = Name{"preemptions", "Preemptions", "count", -1}
	Completions = Name{"completed", "Requests completed", "count", 1}
)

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
