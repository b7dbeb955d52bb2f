package report

import "github.com/kvreel/kvreel/recorder/analysis"

// longestLabel is how many characters of an adapter's name a table shows.
const longestLabel = 40

func printBreakdowns(p *page, all []analysis.Breakdown) {
	for _, b := range all {
		p.heading("By %s (--search %s lists a row's requests)", b.Label, b.Groups[0].Search)
		rows := [][]string{{"", "requests", "TTFT p50", "p99", "TPOT p50", "ITL p99", "hit", "preempted", "TTFT mostly"}}
		for _, g := range b.Groups {
			cause := string(analysis.CauseUnknown)
			if g.MainCause != nil {
				cause = string(g.MainCause.Cause)
			}
			rows = append(rows, []string{
				shorten(g.Label), Count(g.Requests), Seconds(g.TTFT.P50), Seconds(g.TTFT.P99), Seconds(g.TPOT.P50), Seconds(g.ITL.P99),
				Share(g.HitRate), Count(g.Preemptions), cause,
			})
		}
		p.table("lrrrrrrrl", rows)
		if b.Caveat != "" {
			p.wrap(2, b.Caveat)
		}
	}
}

// shorten keeps a label's end, where the names of adapters tend to differ.
func shorten(label string) string {
	if letters := []rune(label); len(letters) > longestLabel {
		return "…" + string(letters[len(letters)-longestLabel+1:])
	}
	return label
}
