package experiment

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/workload"
)

// metricsFile is the table of per-request measurements that lies beside a fixture's sidecar.
const metricsFile = "request_metrics.csv"

func (m *Measurements) readMetrics() error {
	f, err := input.Open(m.File)
	if err != nil {
		return err
	}
	defer f.Close()
	table, err := f.Table(func(row input.Row) bool { return row.Has("request_id") && row.Has("ttft_s", "e2e_s") })
	if errors.Is(err, input.ErrNoHeader) {
		return fmt.Errorf("%w: it needs request_id, and ttft_s or e2e_s", err)
	} else if err != nil {
		return err
	}
	table.Learn([]string{"e2e_s", "ttft_s"}, nil)
	skipped, first := 0, error(nil)
	for n := 0; ; n++ {
		if err := input.CheckUnusable(skipped, n-skipped, first); err != nil {
			return err
		}
		row, err := table.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			if err = m.addRow(row); err != nil {
				err = &input.Error{File: m.File, Line: row.Line, Err: err}
			}
		} else if !errors.Is(err, input.ErrMalformed) && !errors.Is(err, input.ErrTruncated) {
			return err
		}
		if err != nil {
			if skipped++; skipped == 1 {
				first = err
			}
		}
		if errors.Is(err, input.ErrTruncated) {
			break
		}
	}
	if m.leftOut > 0 {
		m.Warnings = append(m.Warnings, fmt.Sprintf("%s of measurements left out: their requests failed or were aborted", digits.Plural(m.leftOut, "row")))
	}
	m.leftOut += skipped
	if skipped > 0 {
		m.Warnings = append(m.Warnings, fmt.Sprintf("%d rows of measurements were left out; the first: %v", skipped, first))
	}
	return nil
}

func (m *Measurements) addRow(row input.Row) error {
	id := row.Get("request_id")
	place, known := m.places[id.Label()]
	if !known {
		return id.Errorf("is not in the workload")
	}
	// The times of a request that timed out are the timeout's, and not the engine's.
	if figure.EndingOf(strings.ToLower(row.Get("finish_reason").Label())) != figure.Completed || !row.Get("error").Empty() {
		m.leftOut++
		return nil
	}
	r := measured{place: place}
	for i, column := range []string{"ttft_s", "tpot_s", "e2e_s"} {
		if cell := row.Get(column); !cell.Empty() {
			seconds, err := cell.Float()
			if err != nil {
				return err
			} else if seconds < 0 || seconds > workload.MaxSeconds {
				return cell.Errorf("is not a time that a request could take")
			}
			r.latency[i] = seconds
		}
	}
	if r.latency == (latency{}) {
		return id.Errorf("has no times")
	}
	m.requests = append(m.requests, r)
	return nil
}

func hasMeasured(w *workload.Workload) bool {
	return slices.ContainsFunc(w.Requests, func(r workload.Request) bool { return r.Measured != nil })
}

// takeMeasured takes the latencies that the workload's own file gave.
func (m *Measurements) takeMeasured() {
	m.leftOut = m.workload.SkippedRows()
	for place := range m.workload.Requests {
		r := &m.workload.Requests[place]
		if r.Measured == nil {
			m.leftOut++
			continue
		}
		l := latency{r.Measured.TTFT, 0, r.Measured.E2E}
		if r.OutputLength > 1 && r.Measured.E2E > r.Measured.TTFT {
			l[1] = (r.Measured.E2E - r.Measured.TTFT) / float64(r.OutputLength-1)
		}
		m.requests = append(m.requests, measured{place, l})
	}
}
