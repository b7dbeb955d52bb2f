package replay

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kvreel/kvreel/recorder/internal/safe"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// BenchRun is what came of a LongBench schedule.
type BenchRun struct {
	*Run
	bench *Bench
}

const benchColumns = "request_id doc_tokens is_prefix_reuse reuse_prefix_len scheduled_time request_start ttft request_end " +
	"successful vllm_request_id domain difficulty context_token_len cached_tokens error"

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
		})
	}
	out.Flush()
	return out.Error()
}

// ttfts returns, sorted, the times to first text of the requests that succeeded, and the seconds that all took.
func (r *BenchRun) ttfts() (all, fresh, reuse []float64, wall float64) {
	first, last := time.Duration(math.MaxInt64), time.Duration(0)
	for i := range r.results {
		x := &r.results[i]
		if x.sent {
			first, last = min(first, x.start), max(last, x.end)
		}
		if ttft := (x.firstText - x.start).Seconds(); x.succeeded() && r.bench.Specs[i].Source < 0 {
			fresh = append(fresh, ttft)
		} else if x.succeeded() {
			reuse = append(reuse, ttft)
		}
	}
	all = slices.Concat(fresh, reuse)
	slices.Sort(all)
	slices.Sort(reuse)
	slices.Sort(fresh)
	return all, fresh, reuse, max(0, last-first).Seconds()
}

// Summary returns the table of fresh against reuse TTFT.
func (r *BenchRun) Summary() string {
	all, fresh, reuse, wall := r.ttfts()
	sent, _ := r.counts()
	var text strings.Builder
	fmt.Fprintf(&text, "\n=== LONGBENCH V2 REPLAY ===\n  Total requests: %d  Successful: %d\n  Fresh: %d  Reuse: %d\n",
		sent, len(all), len(fresh), len(reuse))
	for i, ttfts := range [][]float64{all, fresh, reuse} {
		if len(ttfts) > 0 {
			fmt.Fprintf(&text, "  %-5s mean TTFT: %.3fs\n", []string{"All", "Fresh", "Reuse"}[i], mean(ttfts))
		}
	}
	if mean(fresh) > 0 && mean(reuse) > 0 {
		fmt.Fprintf(&text, "  TTFT speedup (fresh/reuse): %.2fx\n", mean(fresh)/mean(reuse))
	}
	fmt.Fprintf(&text, "  Wall-clock: %.3fs\n", wall)
	return text.String()
}

// JSON returns the summary as one line of JSON.
func (r *BenchRun) JSON() string {
	all, fresh, reuse, wall := r.ttfts()
	sent, _ := r.counts()
	var summary py.Object
	add := func(key string, value any) {
		if f, isFloat := value.(float64); isFloat {
			value = orNull(f)
		}
		summary = append(summary, py.Member{Key: key, Value: value})
	}
	add("total_requests", sent)
	add("successful", len(all))
	add("fresh_count", len(fresh))
	add("reuse_count", len(reuse))
	add("all_mean_ttft", mean(all))
	add("all_median_ttft", interpolated(all, 0.5))
	add("all_p99_ttft", interpolated(all, 0.99))
	add("fresh_mean_ttft", mean(fresh))
	add("reuse_mean_ttft", mean(reuse))
	add("reuse_p99_ttft", interpolated(reuse, 0.99))
	add("ttft_speedup", mean(fresh)/mean(reuse))
	add("wall_clock_s", wall)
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
	return r.describe(float64(prefix) / float64(max(1, total)))
}
