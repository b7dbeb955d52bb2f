package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// mostExplained is how many requests an answer explains, of those that one id names.
const mostExplained = 256

// traceReport lists the requests of one trace.
type traceReport struct {
	TraceID string `json:"trace_id"`
	Total   int    `json:"total"`
	// Requests are in the order of their arrival. There are at most mostExplained.
	Requests []*requestReport `json:"requests"`
}

// isOfTrace reports whether the request was found by its trace id, which may be part of a traceparent.
func (r *requestReport) isOfTrace(id string) bool {
	return r.TraceID != "" && strings.Contains(strings.ToLower(id), r.TraceID)
}

func byArrival(x, y *requestReport) int {
	return cmp.Or(cmp.Compare(x.StartUTC, y.StartUTC), cmp.Compare(x.Start, y.Start))
}

func listTrace(traceID string, found []*requestReport, total int) *traceReport {
	slices.SortStableFunc(found, byArrival)
	return &traceReport{traceID, total, found}
}

func (r *traceReport) print(p *page) {
	p.line("Trace %s has %s requests (--request NAME explains one)", r.TraceID, Count(r.Total))
	printMatches(p, r.Requests, r.Total)
}

// printMatches lists the first requests of a total, with their files if they are of several.
func printMatches(p *page, requests []*requestReport, total int) {
	rows := [][]string{{"name", "arrived", "prompt", "output", "TTFT", "end to end", "TTFT mostly", "status"}}
	several := slices.ContainsFunc(requests, func(r *requestReport) bool { return r.File != requests[0].File })
	if several {
		rows[0] = append(rows[0], "in")
	}
	for _, r := range requests {
		row := []string{
			r.Name + r.inRun(), fmt.Sprintf("%.3f", r.Start), Count(r.PromptTokens), Count(r.GeneratedTokens),
			Seconds(r.TTFT), Seconds(r.E2E), string(cmp.Or(r.MainCause, analysis.CauseUnknown)), r.Status,
		}
		if several {
			row = append(row, r.File)
		}
		rows = append(rows, row)
	}
	if !several {
		requests[0].printSource(p, "They are")
	}
	p.line("")
	p.table("lrrrrrl", rows)
	if total > len(requests) {
		p.line("  and %s more; --search ID --csv - lists all of a recording's", Count(total-len(requests)))
	}
}
