package replay

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/safe"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// BenchRun is what came of a LongBench schedule.
type BenchRun struct {
	*Run
	bench *Bench
}

const benchColumns = "request_id doc_tokens is_prefix_reuse reuse_prefix_len scheduled_time request_start ttft request_end " +
	"successful vllm_request_id domain difficulty context_token_len cached_tokens error sent_early"

func pyBool(b bool) string {
	if b {
		return "True"
	}
	return "False"
}

func (r *BenchRun) unix(t time.Duration) string {
	return py.Repr(float64(r.start.Add(t).UnixMicro()) / 1e6)
}

// WriteCSV writes a row for each request that was sent, in the order of dispatch.
func (r *BenchRun) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write(strings.Fields(benchColumns)) // Error reports any failure
	records, n := r.bench.Data.Records, strconv.Itoa
	fraction := "" // pandas writes a column of whole numbers as floats once it has an empty cell
	if len(r.bench.Specs) > len(records) {
		fraction = ".0"
	}
	for i, spec := range r.bench.Specs {
		x := &r.results[i]
		if !x.sent {
			continue
		}
		ttft := -1.0
		if x.firstText > 0 {
			ttft = (x.firstText - x.start).Seconds()
		}
		var domain, difficulty, tokens string
		if record := &records[spec.Record]; spec.ID == spec.Record {
			domain, difficulty, tokens = safe.Cell(record.Domain), safe.Cell(record.Difficulty), n(record.Tokens)+fraction
		}
		_ = out.Write([]string{
			n(spec.ID), n(spec.Tokens), pyBool(spec.Source >= 0), n(spec.Prefix), py.Repr(spec.Time), r.unix(x.start), py.Repr(ttft), r.unix(x.end),
			pyBool(x.succeeded()), safe.Cell(x.serverID), domain, difficulty, tokens, countCell(x.cached), errorCell(x.err),
			pyBool(x.sentEarly),
		})
	}
	out.Flush()
	return out.Error()
}

// benchTimes holds the times to first text of the requests that succeeded.
type benchTimes struct {
	all, fresh, reuse figure.Sample
	wall              float64 // seconds from the first request's start to the last one's end
}

func (r *BenchRun) times() *benchTimes {
	busy := r.tally().Busy
	t := &benchTimes{wall: busy.To - busy.From}
	for i := range r.results {
		x := &r.results[i]
		if !x.succeeded() {
			continue
		}
		ttft := (x.firstText - x.start).Seconds()
		t.all.Add(ttft)
		if r.bench.Specs[i].Source < 0 {
			t.fresh.Add(ttft)
		} else {
			t.reuse.Add(ttft)
		}
	}
	return t
}

// Summary returns the table of fresh against reuse TTFT.
func (r *BenchRun) Summary() string {
	t := r.times()
	sent, _ := r.counts()
	var text strings.Builder
	fmt.Fprintf(&text, "\n=== LONGBENCH V2 REPLAY ===\n  Total requests: %d  Successful: %d\n  Fresh: %d  Reuse: %d\n",
		sent, t.all.Count(), t.fresh.Count(), t.reuse.Count())
	for i, ttfts := range []*figure.Sample{&t.all, &t.fresh, &t.reuse} {
		if ttfts.Count() > 0 {
			fmt.Fprintf(&text, "  %-5s mean TTFT: %.3fs\n", []string{"All", "Fresh", "Reuse"}[i], ttfts.Mean())
		}
	}
	if t.fresh.Mean() > 0 && t.reuse.Mean() > 0 {
		fmt.Fprintf(&text, "  TTFT speedup (fresh/reuse): %.2fx\n", t.fresh.Mean()/t.reuse.Mean())
	}
	fmt.Fprintf(&text, "  Wall-clock: %.3fs\n", t.wall)
	return text.String()
}

// JSON returns the summary as one line of JSON.
func (r *BenchRun) JSON() string {
	t := r.times()
	sent, _ := r.counts()
	var summary py.Object
	add := func(key string, value any) {
		if f, isFloat := value.(float64); isFloat {
			value = orNull(f)
		}
		summary = append(summary, py.Member{Key: key, Value: value})
	}
	add("total_requests", sent)
	add("successful", t.all.Count())
	add("fresh_count", t.fresh.Count())
	add("reuse_count", t.reuse.Count())
	add("all_mean_ttft", t.all.Mean())
	add("all_median_ttft", t.all.Sorted().Quantile(0.5))
	add("all_p99_ttft", t.all.Sorted().Quantile(0.99))
	add("fresh_mean_ttft", t.fresh.Mean())
	add("reuse_mean_ttft", t.reuse.Mean())
	add("reuse_p99_ttft", t.reuse.Sorted().Quantile(0.99))
	add("ttft_speedup", t.fresh.Mean()/t.reuse.Mean())
	add("wall_clock_s", t.wall)
	if early := r.sentEarly(); early > 0 {
		add("reuse_sent_early", early)
	}
	return string(py.Dumps(summary, py.Style{})) + "\n"
}

// Describe returns a few lines for a person, beyond the summary.
func (r *BenchRun) Describe() string {
	prefix, total := 0, 0
	for i, spec := range r.bench.Specs {
		if r.results[i].sent {
			prefix, total = prefix+spec.Prefix, total+spec.Tokens
		}
	}
	text := r.describe(float64(prefix) / float64(max(1, total)))
	if early := r.sentEarly(); early > 0 {
		text += fmt.Sprintf("warning: %d of %d reuse requests were sent while their document was still being read, so their TTFT "+
			"includes that reading and the speed-up understates the cache; --max-concurrency 1 measures the cache alone\n",
			early, r.times().reuse.Count())
	}
	return text
}

// markSentEarly finds the reuse requests that set out before the request whose prefix they reuse had its first token.
func (r *BenchRun) markSentEarly() {
	specs := r.bench.Specs
	prefixReady := make(map[int]time.Duration, len(specs)) // by request id
	for i := range specs {
		// A source is always sent before those that reuse it.
		x, inherited := &r.results[i], prefixReady[specs[i].Source]
		x.sentEarly = x.sent && x.start < inherited
		prefixReady[specs[i].ID] = max(inherited, x.firstToken)
	}
}

// sentEarly counts those of them that are in the summary.
func (r *BenchRun) sentEarly() (count int) {
	for i := range r.results {
		if x := &r.results[i]; x.sentEarly && x.succeeded() {
			count++
		}
	}
	return count
}
