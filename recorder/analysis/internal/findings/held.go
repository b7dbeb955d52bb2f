package findings

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
)

// holds lists the rarer reasons for which an engine keeps requests waiting. None of them is simulated.
var holds = []struct {
	cause       history.Cause
	title, what string
	setting     string // that bears on it; empty if none does
}{
	{history.Paused, "The engine was paused", "while the engine was paused", ""},
	{history.PrefillInterval, "Prefill is throttled", "for a step in which prefill_schedule_interval allows a prefill", "prefill_schedule_interval"},
	{history.Microbatch, "The pipeline's micro-batches are full", "for room in a micro-batch, which is smaller than the token budget", "pp_microbatch_min_tokens"},
	{history.EncoderBudget, "Encoder-bound", "for the budget or the cache of the multimodal encoder", "encoder_cache_size"},
	{history.MaxLoRAs, "Too few LoRA slots", "for a slot for their LoRA adapter", "max_loras"},
}

// heldBack has a finding for each of the holds.
func (w *waits) heldBack() (findings []Finding) {
	for _, hold := range holds {
		t, found := weigh(w.h, w.within, w.held[hold.cause], amongArrivals(w.h))
		if !found {
			continue
		}
		advice := "Something asked the engine to pause, as for an update of its weights. Send requests elsewhere meanwhile."
		if hold.setting != "" {
			advice = bearing(w.h, hold.setting)
		}
		findings = append(findings, w.finding(&t, Finding{
			Kind: HeldBack, Title: hold.title, Figure: query.KeyMeanTTFT, Evidence: w.tell(&t, "request", hold.what), Advice: advice,
		}, hold.cause)...)
	}
	return findings
}
