package replay

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/safe"
	"github.com/kvreel/kvreel/recorder/workload/prompt"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// TraceRun is what came of a replay.
type TraceRun struct {
	*Run
	trace      *Trace
	vocabulary prompt.Vocabulary
	model      string
	known      map[string]any // the settings that the engine reported
	order      []int          // each result's place in the workload
	estimates  []prompt.Reuse // in the workload's order
}

const traceColumns = "request_id scheduled_arrival_s arrival_delay_s input_length requested_output_length effective_output_length " +
	"generated_output_tokens ttft_s tpot_s e2e_s finish_reason prefix_query_blocks_est prefix_hit_blocks_est prefix_query_tokens_est " +
	"prefix_hit_tokens_est prefix_block_hit_ratio_est prefix_token_hit_ratio_est cached_tokens engine_request_id error"

// byID returns the places of the results that were sent: numbered requests by their number, and then the others.
func (r *TraceRun) byID() []int {
	var numbered, named []int
	numbers := make([]int64, len(r.results))
	for i := range r.results {
		var err error
		if numbers[i], err = strconv.ParseInt(r.trace.Workload.Requests[r.order[i]].ID, 10, 64); !r.results[i].sent {
			continue
		} else if err == nil {
			numbered = append(numbered, i)
		} else {
			named = append(named, i)
		}
	}
	slices.SortStableFunc(numbered, func(a, b int) int { return cmp.Compare(numbers[a], numbers[b]) })
	return append(numbered, named...)
}

// writeCSV writes request_metrics.csv: a row for each request that was sent.
func (r *TraceRun) writeCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	out.UseCRLF = true
	_ = out.Write(strings.Fields(traceColumns)) // Error reports any failure
	n := strconv.Itoa
	for _, i := range r.byID() {
		x, request, e := &r.results[i], &r.trace.Workload.Requests[r.order[i]], r.estimates[r.order[i]]
		measured, generated := x.measured(), n(x.generated)
		if x.uncounted {
			generated = ""
		}
		due := r.trace.seconds(request.Arrival, request.ArrivalStep)
		if r.trace.Workload.Clients.React() {
			due = x.due.Seconds()
		}
		_ = out.Write([]string{
			safe.Cell(request.ID), py.Repr(due), py.Repr((x.start - x.due).Seconds()),
			n(request.InputLength), n(request.OutputLength), n(r.trace.outputLength(request)), generated,
			secondsCell(measured.TTFT()), secondsCell(measured.TPOT()), secondsCell(measured.E2E()), safe.Cell(x.finishReason()),
			n(e.QueryBlocks), n(e.HitBlocks), n(e.QueryTokens), n(e.HitTokens),
			py.Repr(e.BlockRatio()), py.Repr(e.TokenRatio()), countCell(x.cached), safe.Cell(cmp.Or(x.engineID, x.serverID)), errorCell(x.err),
		})
	}
	out.Flush()
	return out.Error()
}

// Invocation is what summary.json repeats of how the replay was asked for.
type Invocation struct {
	Workload  string // as it was named
	Model     string // "" for the name that the server gives it
	TimeScale float64
	// Settings holds the engine flags' values by vLLM's names. Those that the engine reported replace them.
	Settings map[string]any
}

type traceTotals struct {
	*figure.Tally
	prompt   int // tokens of the requests that did not fail
	estimate prompt.Reuse
}

func (r *TraceRun) totals() traceTotals {
	t := traceTotals{Tally: r.tally()}
	for i := range r.results {
		if r.results[i].sent {
			t.estimate.Add(r.estimates[r.order[i]])
		}
		if r.results[i].succeeded() {
			t.prompt += r.trace.Workload.Requests[r.order[i]].InputLength
		}
	}
	return t
}

func distribution(sample *figure.Sample, ranks map[string]float64) map[string]any {
	d, sorted := map[string]any{"mean": orNull(sample.Mean())}, sample.Sorted()
	for name, p := range ranks {
		d[name] = orNull(sorted.QuantileBelow(p))
	}
	return d
}

// summary returns the text of summary.json.
func (r *TraceRun) summary(call Invocation, csvPath string, failure error) []byte {
	t, load := r.totals(), r.checkLoad()
	sent, failed := r.counts()
	ranks := map[string]float64{"p50": 0.5, "p95": 0.95}
	summary := map[string]any{
		"status": "pass", "fixture_dir": call.Workload, "request_metrics_csv": csvPath, "recordings": r.Recordings,
		"model": cmp.Or(call.Model, r.model), "cuda_visible_devices": os.Getenv("CUDA_VISIBLE_DEVICES"),
		"time_scale": call.TimeScale, "max_output_tokens": nil,
		"arrivals": r.trace.Workload.DescribeClients(r.trace.Workload.Clients),
		"rows":     sent, "failed_requests": failed, "skipped_rows": r.trace.skipped + r.trace.Workload.SkippedRows(),
		"aborted_requests": t.Endings[figure.Aborted], "wrong_length_requests": load.wrongLength, "uncounted_requests": load.uncounted,
		"warnings": load.warnings(),
		"synthetic_replay": map[string]any{
			"semantics": "Prompts are made-up token ids, the same for the same hash id. " +
				"They have the trace's timing, lengths and shared prefixes, and none of its content.",
			"seed": r.trace.Seed, "vocab_size": r.vocabulary.Size,
			"special_token_ids_excluded": slices.Compact(slices.Sorted(slices.Values(r.vocabulary.Special))),
		},
		"wall_time_s": t.Busy.To, "requests_per_second": orNull(t.RequestRate()),
		"total_prompt_tokens": t.prompt, "prompt_tokens_per_second": orNull(t.Busy.Rate(t.prompt)),
		"total_generated_tokens": t.GeneratedTokens, "generated_tokens_per_second": orNull(t.TokenRate()),
		"ttft_s": distribution(&t.TTFT, ranks), "tpot_s": distribution(&t.TPOT, ranks), "e2e_s": distribution(&t.E2E, ranks),
		"arrival_delay_s": distribution(r.lateness(), map[string]float64{"p50": 0.5, "p95": 0.95, "p99": 0.99, "max": 1}),
		"estimated_prefix_reuse": map[string]any{
			"query_blocks": t.estimate.QueryBlocks, "hit_blocks": t.estimate.HitBlocks, "block_hit_ratio": t.estimate.BlockRatio(),
			"query_tokens": t.estimate.QueryTokens, "hit_tokens": t.estimate.HitTokens, "token_hit_ratio": t.estimate.TokenRatio(),
		},
		"measured_prefix_reuse": nil,
	}
	if r.trace.MaxOutputTokens > 0 {
		summary["max_output_tokens"] = r.trace.MaxOutputTokens
	}
	if load.uncounted > 0 {
		summary["total_generated_tokens"], summary["generated_tokens_per_second"] = nil, nil
	}
	if t.PromptTokens > 0 {
		summary["measured_prefix_reuse"] = map[string]any{
			"query_tokens": t.PromptTokens, "hit_tokens": t.CachedTokens, "token_hit_ratio": t.HitRate(), "source": r.reuseFrom,
		}
	}
	unverified := []string{}
	for _, name := range slices.Sorted(maps.Keys(call.Settings)) {
		if summary[name] = r.known[name]; summary[name] == nil {
			summary[name], unverified = call.Settings[name], append(unverified, name)
		}
	}
	summary["unverified_settings"] = unverified
	if failure != nil {
		summary["status"], summary["error"] = "fail", failure.Error()
	}
	return append(py.Dumps(summary, py.Style{Indent: 2, SortKeys: true}), '\n')
}

// Describe returns a few lines for a person.
func (r *TraceRun) Describe() string {
	t := r.totals()
	sent, failed := r.counts()
	text := fmt.Sprintf("%d of %d requests succeeded in %.1f s\n", sent-failed, len(r.results), t.Busy.To) + r.describe(t.estimate.TokenRatio())
	for _, warning := range r.checkLoad().warnings() {
		text += "warning: " + warning + "\n"
	}
	return text
}
