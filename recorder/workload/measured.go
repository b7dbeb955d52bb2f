package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/input"
)

// This file reads the formats that say how long each request took.

// Measured is how long a request took when its file was made, in seconds from when it was sent.
type Measured struct {
	TTFT float64
	E2E  float64 // 0 if unknown
}

// benchServe is what `vllm bench serve --save-result --save-detailed` writes: one object, with a list for each figure.
var benchServe = format{
	name:   "bench-serve",
	is:     func(row input.Row) bool { return hasAll(row, []string{"input_lens", "output_lens"}) },
	unit:   "s",
	input:  []string{"input_lens"},
	output: []string{"output_lens"},
	expand: readBenchmark,
}

var errFailed = errors.New("says that the request failed")

func readBenchmark(rd *reader, file input.Row) error {
	if rd.rows > 0 {
		return errors.New("a second benchmark's result begins here, as --append-result writes it; give each a file of its own")
	}
	rows, err := transpose(file, "input_lens", "output_lens", "start_times", "queue_times", "ttfts", "itls", "latencies", "errors")
	if err != nil {
		return err
	}
	c := &rd.w.Clients
	if c.MaxConcurrency, err = optionalInt(file.Get("max_concurrency")); err != nil || c.MaxConcurrency < 0 {
		return fmt.Errorf("max_concurrency is %s: it must be a number of requests, or null", input.Quote(file.Get("max_concurrency").Text()))
	}
	rate, notFinite := file.Get("request_rate").Float()
	rd.timed = len(rows) > 0 && rows[0].Has("start_times")
	if c.SelfTimed = notFinite == nil && rd.timed; notFinite == nil && !rd.timed {
		rd.w.notef("the benchmark sent %g requests a second, but this release of vLLM did not save when", rate)
		rd.timesLost = true
	}
	for _, row := range rows {
		if cell := row.Get("errors"); cell.Text() != "" {
			rd.rows++
			err = rd.leaveOut(&input.CellError{Column: cell.Name, Text: cell.Text(), Problem: errFailed})
		} else {
			_, err = rd.take(row, func(r *Request) error { return rd.timeBenchmarked(row, r) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// transpose makes a row of the n-th items of those lists that the file has. The first must be there.
func transpose(file input.Row, names ...string) ([]input.Row, error) {
	var rows []input.Row
	for k, name := range names {
		if file.Get(name).Empty() && k > 0 {
			continue
		}
		items := slices.Collect(file.Get(name).Items())
		if k == 0 {
			rows = make([]input.Row, len(items))
		}
		if len(items) != len(rows) {
			return nil, fmt.Errorf("%s has %s and %s has %d: each list must have one for each request", name, count(len(items), "value"), names[0], len(rows))
		}
		for i, item := range items {
			item.Name = name
			rows[i].Cells = append(rows[i].Cells, item)
		}
	}
	return rows, nil
}

func (rd *reader) timeBenchmarked(row input.Row, r *Request) (err error) {
	if rd.timed {
		if r.Arrival, err = rd.clock.seconds(row.Get("start_times")); err != nil {
			return err
		}
	}
	held, heldErr := secondsOf(row.Get("queue_times"), "s")
	if rd.w.Clients.SelfTimed { // it was due before a slot came free
		r.Arrival -= held
	}
	ttft, ttftErr := secondsOf(row.Get("ttfts"), "s")
	e2e, e2eErr := secondsOf(row.Get("latencies"), "s")
	if !row.Has("latencies") && row.Has("itls") {
		e2e, e2eErr = addGaps(ttft, row.Get("itls"), "s")
	}
	if ttft > 0 && !rd.timesLost {
		r.Measured = &Measured{ttft, e2e}
	}
	return cmp.Or(heldErr, ttftErr, e2eErr)
}

func addGaps(seconds float64, gaps input.Cell, unit string) (float64, error) {
	for item := range gaps.Items() {
		gap, err := secondsOf(item, unit)
		if err != nil {
			return 0, err
		}
		seconds += gap
	}
	return seconds, nil
}

// vcr is the trace of github.com/neuralmagic/vllm-vcr: an optional line of meta, and then requests in the order of their ends.
var vcr = format{
	name:      "vcr",
	is:        func(row input.Row) bool { return hasAll(row, []string{"prompt_tokens", "output_tokens", "ttft_ms"}) },
	unit:      "ms",
	blockSize: 16,
	input:     []string{"prompt_tokens"},
	output:    []string{"output_tokens"},
	hashes:    []string{"block_hashes"},
	expand:    readVCRLine,
}

func readVCRLine(rd *reader, row input.Row) error {
	if row.Get("meta").IsObject() {
		return rd.readVCRMeta(row.Get("meta"))
	}
	if rd.rows == 0 {
		rd.clock.unit, rd.timed = cmp.Or(rd.clock.unit, "ms"), row.Has("arrival_ms")
		rd.timesLost = !rd.timed
	}
	_, err := rd.take(row, func(r *Request) (err error) {
		if rd.timed {
			if r.Arrival, err = rd.clock.seconds(row.Get("arrival_ms")); err != nil {
				return err
			}
		}
		m, err := vcrLatency(row, r.OutputLength)
		if reason := row.Get("finish_reason").Label(); m.TTFT > 0 && rd.timed && reason != "abort" && reason != "error" {
			r.Measured = &m
		}
		return err
	})
	return err
}

func vcrLatency(row input.Row, outputLength int) (m Measured, err error) {
	if m.TTFT, err = secondsOf(row.Get("ttft_ms"), "ms"); err != nil {
		return m, err
	}
	switch {
	case !row.Get("itl_ms").Empty():
		m.E2E, err = addGaps(m.TTFT, row.Get("itl_ms"), "ms")
	case row.Get("itl_summary").IsObject():
		summary, summaryErr := row.Get("itl_summary").Row()
		mean, meanErr := secondsOf(summary.Get("mean_ms"), "ms")
		gaps, countErr := tokensOf(summary.Get("count"))
		m.E2E, err = m.TTFT+float64(mean*float64(gaps)), cmp.Or(summaryErr, meanErr, countErr)
	case outputLength == 1:
		m.E2E = m.TTFT
	}
	return m, err
}

func (rd *reader) readVCRMeta(cell input.Cell) error {
	meta, err := cell.Row()
	if err != nil {
		return err
	}
	config := map[string]any{}
	if model := meta.Get("model").Label(); model != "" {
		config["model"] = model
	}
	for key, setting := range map[string]string{"tp": "tensor_parallel_size", "max_num_seqs": "max_num_seqs"} {
		if n, err := meta.Get(key).Int(); err == nil && n > 0 {
			config[setting] = n
		}
	}
	rd.w.Config, err = json.Marshal(config)
	return cmp.Or(err, rd.declareBlockSize(meta.Get("block_size")))
}
