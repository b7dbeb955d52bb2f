package experiment

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// sweepColumn is a figure in the CSV and, if it has a heading, in the table.
type sweepColumn struct {
	key, heading, unit string
	of                 func(*SweepResult) analysis.Number
}

func (s *Sweep) columns() []sweepColumn {
	type row = *SweepResult
	type number = analysis.Number
	const count, seconds, rate, share = analysis.UnitCount, analysis.UnitSeconds, analysis.UnitRate, analysis.UnitShare
	only := func(heading string, shown func(row) bool) string {
		if slices.ContainsFunc(s.valid(), func(r *SweepRow) bool { return shown(r.SweepResult) }) {
			return heading
		}
		return ""
	}
	first := s.valid()[0]
	several := func(r row) bool { return r.Replicas != nil }
	perGPU := only("tokens a GPU", func(r row) bool { return (several(r) || several(first.SweepResult)) && r.GPUs != first.GPUs })
	all := []sweepColumn{
		{"num_blocks", only("blocks", func(r row) bool { return r.NumBlocks != first.NumBlocks }), count, func(r row) number { return number(r.NumBlocks) }},
		{"block_size", only("of tokens", func(r row) bool { return r.BlockSize != first.BlockSize }), count, func(r row) number { return number(r.BlockSize) }},
		{"arrival_rate", only("arrivals", func(r row) bool { return r.ArrivalRate.Known() && r.ArrivalRate != first.ArrivalRate }), rate,
			func(r row) number { return r.ArrivalRate }},
		{"requests", "", count, func(r row) number { return number(r.Requests) }},
		{"completed", "", count, func(r row) number { return number(r.Completed) }},
		{"rejected", only("rejected", func(r row) bool { return r.Rejected > 0 }), count, func(r row) number { return number(r.Rejected) }},
		{"duration_s", "", seconds, func(r row) number { return r.Duration }},
		{"requests_per_s", "", rate, func(r row) number { return r.RequestRate }},
		{"generated_tokens_per_s", "tokens", rate, func(r row) number { return r.TokenThroughput }},
		{"generated_tokens_per_gpu_s", perGPU, rate, func(r row) number { return r.TokenThroughput / number(r.GPUs) }},
		{"ttft_mean_s", "TTFT mean", seconds, func(r row) number { return r.TTFT.Mean }},
		{"ttft_p50_s", "", seconds, func(r row) number { return r.TTFT.P50 }},
		{"ttft_p99_s", "TTFT p99", seconds, func(r row) number { return r.TTFT.P99 }},
		{"tpot_mean_s", "TPOT mean", seconds, func(r row) number { return r.TPOT.Mean }},
		{"tpot_p50_s", "", seconds, func(r row) number { return r.TPOT.P50 }},
		{"tpot_p99_s", "", seconds, func(r row) number { return r.TPOT.P99 }},
		{"e2e_mean_s", "E2E mean", seconds, func(r row) number { return r.E2E.Mean }},
		{"e2e_p50_s", "", seconds, func(r row) number { return r.E2E.P50 }},
		{"e2e_p99_s", "", seconds, func(r row) number { return r.E2E.P99 }},
		{"hit_rate", "hit rate", share, func(r row) number { return r.HitRate }},
		{"loaded_rate", only("loaded", func(r row) bool { return r.offloads }), share, func(r row) number { return r.LoadedRate }},
		{"busiest_share", only("busiest", several), share, func(r row) number { return cmp.Or(r.BusiestShare, 1) }},
		{"preemptions", "preempted", count, func(r row) number { return number(r.Preemptions) }},
		{"slo_attainment", only("in SLO", func(r row) bool { return r.Attainment.Known() }), share, func(r row) number { return r.Attainment }},
		{"goodput_per_s", only("goodput", func(r row) bool { return r.Goodput.Known() }), rate, func(r row) number { return r.Goodput }},
		{maxRateKey, only("max rate", func(r row) bool { return r.MaxRate.Known() }), rate, func(r row) number { return r.MaxRate }},
		{"clipped", only("clipped", func(r row) bool { return r.Clipped > 0 }), count, func(r row) number { return number(r.Clipped) }},
		{"aborted", only("aborted", func(r row) bool { return r.Aborted > 0 }), count, func(r row) number { return number(r.Aborted) }},
	}
	return slices.DeleteFunc(all, func(c sweepColumn) bool {
		return slices.ContainsFunc(s.Axes, func(axis Axis) bool { return axis.Setting == c.key })
	})
}

const maxRateKey = "max_arrival_rate"

// WriteCSV writes a line for each row. An unknown figure is empty, and an unbounded rate is "inf".
func (s *Sweep) WriteCSV(w io.Writer) error {
	// Scripts may read columns by position, so these are there only when they say something, and then last.
	place := func(c sweepColumn) int {
		return slices.Index([]string{"clipped", "aborted", "loaded_rate", "block_size", "busiest_share", "generated_tokens_per_gpu_s"}, c.key)
	}
	rare := func(c sweepColumn) bool { return place(c) >= 0 }
	columns, header := slices.DeleteFunc(s.columns(), func(c sweepColumn) bool { return rare(c) && c.heading == "" }), s.cells(nil)
	slices.SortStableFunc(columns, func(a, b sweepColumn) int { return place(a) - place(b) })
	at := len(header)
	for _, c := range columns {
		header = append(header, c.key)
		if !rare(c) {
			at++
		}
	}
	lines := [][]string{slices.Insert(header, at, "best", "error")}
	for _, row := range s.Rows {
		line := s.cells(row)
		for _, c := range columns {
			text := ""
			if r := row.SweepResult; r != nil && r.Unbounded && c.key == maxRateKey {
				text = "inf"
			} else if r != nil && c.of(r).Known() {
				number, _ := c.of(r).MarshalJSON() // it never fails
				text = string(number)
			}
			line = append(line, text)
		}
		lines = append(lines, slices.Insert(line, at, strconv.FormatBool(row == s.Best), row.Error))
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// cells returns a row's value on each axis, or with no row their names.
func (s *Sweep) cells(row *SweepRow) (cells []string) {
	for _, axis := range s.Axes {
		if row == nil {
			cells = append(cells, axis.Setting)
		} else {
			cells = append(cells, row.Settings[axis.Setting])
		}
	}
	return cells
}

// Table returns the rows as aligned text, with a star on the best.
func (s *Sweep) Table() string {
	var text strings.Builder
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	columns, header := slices.DeleteFunc(s.columns(), func(c sweepColumn) bool { return c.heading == "" }), s.cells(nil)
	for _, c := range columns {
		header = append(header, c.heading)
	}
	fmt.Fprint(out, strings.Join(header, "\t"), "\t\n")
	for _, row := range s.Rows {
		line, remark := s.cells(row), ""
		for _, c := range columns {
			line = append(line, row.format(c))
		}
		switch {
		case row == s.Best:
			remark = "  *"
		case row.Error != "":
			remark = "  refused"
		case row.TooFew:
			remark = "  not enough"
		}
		fmt.Fprint(out, strings.Join(line, "\t"), "\t", remark, "\n")
	}
	out.Flush()
	return text.String()
}

func (r *SweepRow) format(c sweepColumn) string {
	switch {
	case r.SweepResult == nil || !c.of(r.SweepResult).Known():
		return "-"
	case c.key == maxRateKey && r.Unbounded:
		return "any"
	case c.key == maxRateKey && r.MaxRate == 0:
		return "none"
	}
	return c.of(r.SweepResult).Format(c.unit)
}

// label names a row by its settings, with or without its load.
func (s *Sweep) label(row *SweepRow, withLoad bool) string {
	var parts []string
	for _, axis := range s.Axes {
		if withLoad || axis.Setting != Load {
			parts = append(parts, axis.Setting+"="+row.Settings[axis.Setting])
		}
	}
	if len(parts) == 0 {
		return "these settings"
	}
	return strings.Join(parts, ", ")
}

// variesClients reports whether the rows differ in their clients. The fewest then have the best latency, which says little.
func (s *Sweep) variesClients() bool {
	return slices.ContainsFunc(s.Axes, func(axis Axis) bool { return slices.Contains(clientSettings, axis.Setting) })
}

// Conclusions says in sentences which rows are best, what went wrong in any, and what all of them rest on.
func (s *Sweep) Conclusions() (lines []string) {
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	lines = s.replicaConclusions()
	switch best := s.Best; {
	case s.findsReplicas():
	case best == nil && slices.ContainsFunc(s.valid(), func(row *SweepRow) bool { return row.Goodput > 0 }):
		say("No request meets %s, but with settings that clip more of the output.", s.SLO)
	case best == nil && s.SLO != nil:
		say("No request meets %s.", s.SLO)
	case best == nil:
		say("No request ran to its end.")
	case s.SLO != nil:
		say("Best goodput under %s: %s, with %s; %s of requests meet the limits.",
			s.SLO, best.Goodput.Format(analysis.UnitRate), s.label(best, true), best.Attainment.Format(analysis.UnitShare))
	case s.variesClients():
		fastest := slices.MaxFunc(s.valid(), func(a, b *SweepRow) int { return cmp.Compare(a.TokenThroughput, b.TokenThroughput) })
		say("Best mean end-to-end time: %s, with %s. Most generated tokens: %s, with %s. Give --slo to rank by goodput.",
			best.E2E.Mean.Format(analysis.UnitSeconds), s.label(best, true), fastest.TokenThroughput.Format(analysis.UnitRate), s.label(fastest, true))
	default:
		say("Best mean end-to-end time: %s, with %s. Give --slo to rank by goodput.", best.E2E.Mean.Format(analysis.UnitSeconds), s.label(best, true))
	}
	if !s.findsReplicas() && slices.ContainsFunc(s.valid(), func(row *SweepRow) bool { return row.MaxRate.Known() }) {
		share, row := analysis.Number(s.SLO.Attainment).Format(analysis.UnitShare), s.Strongest
		switch {
		case row == nil:
			say("At no arrival rate do %s of requests meet the limits.", share)
		case row.Unbounded:
			say("With %s the limits are met even if all requests come at once: the workload is too small to find a highest rate.", s.label(row, false))
		default:
			say("Highest arrival rate at which %s meet the limits: %s, with %s. It holds for a burst as long as this workload; a longer one may queue more.",
				share, row.MaxRate.Format(analysis.UnitRate), s.label(row, false))
		}
	}
	said := map[string]bool{}
	for _, row := range s.Rows {
		problems := []string{row.Error}
		if row.SweepResult != nil {
			problems = row.Warnings
		}
		for _, problem := range problems {
			if !said[problem] {
				say("With %s: %s", s.label(row, true), problem)
			}
			said[problem] = true
		}
	}
	if s.Fidelity != nil {
		lines = append(lines, s.Fidelity.Verdict)
	}
	return append(lines, s.Notes...)
}
