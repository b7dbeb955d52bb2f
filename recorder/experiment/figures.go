package experiment

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/sim"
)

// Figures sum up a simulation. They equal those of analysis.Summary for its recording.
type Figures struct {
	Requests  int `json:"requests"`
	Completed int `json:"completed"`
	Rejected  int `json:"rejected"` // they can never fit, and are in no latency
	// Clipped requests lost ClippedTokens of their output to max_model_len. They and the Aborted have no end-to-end time.
	Clipped       int `json:"clipped"`
	ClippedTokens int `json:"clipped_tokens"`
	Aborted       int `json:"aborted"`
	Preemptions   int `json:"preemptions"`

	Duration        analysis.Number       `json:"duration_s"`
	HitRate         analysis.Number       `json:"hit_rate"`
	RequestRate     analysis.Number       `json:"requests_per_s"`
	TokenThroughput analysis.Number       `json:"generated_tokens_per_s"`
	TTFT            analysis.Distribution `json:"ttft_s"`
	TPOT            analysis.Distribution `json:"tpot_s"`
	E2E             analysis.Distribution `json:"e2e_s"`

	// LoadedPromptTokens came from the CPU tier, and are not hits. LoadedRate is their share of the prompt tokens, and
	// ReuseRate that and HitRate together.
	LoadedPromptTokens int             `json:"loaded_prompt_tokens"`
	LoadedRate         analysis.Number `json:"loaded_rate"`
	ReuseRate          analysis.Number `json:"reuse_rate"`

	// Replicas is absent for one engine, and so is BusiestShare, the share of requests that went to the replica with most.
	Replicas     []ReplicaFigures `json:"replicas,omitempty"`
	BusiestShare analysis.Number  `json:"busiest_share,omitzero"`

	// Arrivals says in words which kind of arrival was used.
	Arrivals string `json:"arrivals"`

	// Warnings say why the figures may not be what was meant.
	Warnings []string `json:"warnings,omitempty"`

	busy figure.Span // from the first arrival to the last end
}

// ReplicaFigures sum up one engine of several.
type ReplicaFigures struct {
	Name        string                `json:"name"`
	Requests    int                   `json:"requests"`
	Share       analysis.Number       `json:"share"` // of the run's requests
	Preemptions int                   `json:"preemptions"`
	HitRate     analysis.Number       `json:"hit_rate"`
	TTFT        analysis.Distribution `json:"ttft_s"`
}

// SimulateReplicas runs a simulation until it ends, ctx is done or an Emit fails, and sums it up. There is an Emit for each
// of the simulation's Headers, which gets the events that follow it, or none. progress gets the requests that have
// finished, and may be nil. All are called on the caller's goroutine.
func SimulateReplicas(ctx context.Context, s *sim.Simulation, emits []sim.Emit, progress func(done, total int64)) (*Figures, sim.Summary, error) {
	var replicas []figure.Tally
	if s.Config.Replicas > 1 {
		replicas = make([]figure.Tally, s.Config.Replicas)
	}
	var tally figure.Tally
	clippedTokens, measured := 0, *s
	measured.OnFinish = func(o sim.Outcome) {
		if s.OnFinish != nil {
			s.OnFinish(o)
		}
		r := s.Figures(o)
		tally.Add(r)
		if replicas != nil {
			replicas[o.Replica].Add(r)
		}
		if r.Ending == figure.Clipped {
			clippedTokens += s.Workload.Requests[o.Place].OutputLength - o.Generated
		}
		if progress != nil {
			progress(int64(tally.Requests), int64(len(s.Workload.Requests)))
		}
	}
	summaries, err := measured.RunReplicas(ctx, emits)
	summary := sim.Total(summaries)
	if err != nil {
		return nil, summary, err
	}
	f := &Figures{
		Requests: tally.Requests, Completed: tally.Endings[figure.Completed], Rejected: tally.Endings[figure.Rejected],
		Clipped: tally.Endings[figure.Clipped], ClippedTokens: clippedTokens, Aborted: tally.Endings[figure.Aborted],
		Preemptions: summary.Preemptions, Duration: analysis.Number(max(event.Round(summary.Seconds), tally.Busy.To) - tally.Busy.From),
		HitRate: analysis.Number(tally.HitRate()), RequestRate: analysis.Number(tally.RequestRate()), TokenThroughput: analysis.Number(tally.TokenRate()),
		TTFT: describe(&tally.TTFT), TPOT: describe(&tally.TPOT), E2E: describe(&tally.E2E), busy: tally.Busy,
		LoadedPromptTokens: tally.LoadedTokens, LoadedRate: analysis.Number(tally.LoadedRate()), ReuseRate: analysis.Number(tally.ReuseRate()),
	}
	if replicas != nil {
		f.addReplicas(s.Config.Headers(""), replicas, summaries)
	}
	f.Arrivals = s.Workload.DescribeClients(*cmp.Or(s.Clients, &s.Workload.Clients))
	if f.Rejected > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s of %s can never fit, and were rejected; the first: %s. They are in no latency.",
			digits.Count(f.Rejected), digits.Plural(f.Requests, "request"), summary.FirstRejected))
	}
	if f.Clipped > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s of %s were clipped at a max_model_len of %s, and lost %s. They have no end-to-end time.",
			digits.Count(f.Clipped), digits.Plural(f.Requests, "request"), digits.Count(s.Config.MaxModelLen), digits.Plural(clippedTokens, "output token")))
	}
	return f, summary, nil
}

func (f *Figures) addReplicas(headers []*event.Header, tallies []figure.Tally, summaries []sim.Summary) {
	for rank, h := range headers {
		tally := &tallies[rank]
		share := analysis.Number(figure.Ratio(float64(tally.Requests), float64(f.Requests)))
		f.BusiestShare = max(f.BusiestShare, share)
		f.Replicas = append(f.Replicas, ReplicaFigures{
			Name: fleet.Name(h), Requests: tally.Requests, Share: share, Preemptions: summaries[rank].Preemptions,
			HitRate: analysis.Number(tally.HitRate()), TTFT: describe(&tally.TTFT),
		})
	}
}

func describe(s *figure.Sample) analysis.Distribution {
	d := s.Describe()
	return analysis.Distribution{
		TimedBy: analysis.ByEngine, Count: d.Count, Mean: analysis.Number(d.Mean), P50: analysis.Number(d.P50), P90: analysis.Number(d.P90),
		P95: analysis.Number(d.P95), P99: analysis.Number(d.P99), Max: analysis.Number(d.Max),
	}
}
