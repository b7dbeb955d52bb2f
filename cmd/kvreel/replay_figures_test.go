package main

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

func TestReplaySummaryAgreesWithItsReport(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("case.json", `{"config":{"block_size":4},"requests":[
		{"id":"a","arrival_step":0,"hash_ids":[1],"input_length":4,"output_length":5},
		{"id":"b","arrival_step":0,"hash_ids":[2],"input_length":4,"output_length":5000,"abort_step":2},
		{"id":"c","arrival_step":0,"hash_ids":[3],"input_length":4,"output_length":5000,"abort_step":3}]}`)
	d.run(0, "replay case.json -o out --vocab-size 32000 --step-time 0.05 --base-url", (&clienttest.Server{TokenGap: 5 * time.Millisecond}).Start(t))
	var summary struct {
		Aborted int                   `json:"aborted_requests"`
		TTFT    analysis.Distribution `json:"ttft_s"`
		TPOT    analysis.Distribution `json:"tpot_s"`
		E2E     analysis.Distribution `json:"e2e_s"`
	}
	d.must(json.Unmarshal([]byte(d.read("out/summary.json")), &summary))
	d.run(0, "report out/events.jsonl.zst --json")
	var report analysis.Summary
	d.must(json.Unmarshal(d.stdout.Bytes(), &report))
	if summary.Aborted != 2 || report.Aborted != 2 || report.E2E.Count != 1 {
		t.Errorf("summary.json has %d aborted, and the report %+v", summary.Aborted, report)
	}
	for name, means := range map[string][2]analysis.Number{
		"TTFT": {summary.TTFT.Mean, report.TTFT.Mean}, "TPOT": {summary.TPOT.Mean, report.TPOT.Mean}, "end to end": {summary.E2E.Mean, report.E2E.Mean},
	} {
		if !(math.Abs(float64(means[0]-means[1])) < 2e-6) { // a recording keeps microseconds
			t.Errorf("%s is %v in summary.json, and %v in the report", name, means[0], means[1])
		}
	}
}
