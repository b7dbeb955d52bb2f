package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Seconds writes a duration as a report does.
func Seconds[T ~float64](n T) string { return analysis.Number(n).Format(analysis.UnitSeconds) }

// Count writes a number of things.
func Count[T ~int | ~float64](n T) string { return analysis.Number(n).Format(analysis.UnitCount) }

// Share writes a share of 1 as a percentage.
func Share(n analysis.Number) string { return n.Format(analysis.UnitShare) }

// showLink gives a link's time in full, so that --at and the viewer land on the same event.
func showLink(l analysis.Link) string {
	text := fmt.Sprintf("at %.6f s", l.Time)
	if l.Step != nil {
		text += fmt.Sprintf(", step %d", *l.Step)
	}
	return text
}

func (r *recordingReport) print(p *page) {
	r.printHeader(p, "")
	r.printSaved(p)
	r.printFindings(p, "Findings")
	r.printFigures(p)
	r.printRequests(p)
}

func (r *recordingReport) printFigures(p *page) {
	r.printLatencies(p)
	r.printCache(p)
	if r.CPUTier != nil {
		p.heading("CPU tier")
		p.wrap(2, r.CPUTier.String())
	}
	printDrafts(p, "Speculative decoding", r.Drafts)
	r.printLoad(p)
	printBreakdowns(p, r.Breakdowns)
}

func printDrafts(p *page, title string, d *analysis.Drafts) {
	if d != nil {
		p.heading("%s", title)
		p.wrap(2, d.String())
	}
}

func (r *recordingReport) printRequests(p *page) {
	if len(r.TopRequests) == 0 {
		return
	}
	which := ""
	if r.search != "" {
		which = ", among those that match " + r.search
	}
	p.heading("Requests with the largest %s%s (--request NAME explains one)", r.sortedBy, which)
	keys := []string{"prompt_tokens", "cached_prompt_tokens", "generated_tokens", "ttft_s", "tpot_s", "e2e_s"}
	labels := []string{"prompt", "hit", "output", "TTFT", "TPOT", "end to end"}
	if !slices.Contains(keys, r.sortedBy) && r.sortedBy != "start" {
		keys, labels = append(keys, r.sortedBy), append(labels, r.sortedBy)
	}
	rows := [][]string{slices.Concat([]string{"name", "arrived"}, labels, []string{"TTFT mostly"})}
	if slices.ContainsFunc(r.TopRequests, func(q analysis.Row) bool { return q.ClientID != "" }) {
		rows[0] = append(rows[0], "client's id")
	}
	for _, q := range r.TopRequests {
		row := []string{q.Name, fmt.Sprintf("%.3f", q.Start)}
		for _, key := range keys {
			if strings.HasSuffix(key, "_s") {
				row = append(row, Seconds(q.Figure(key)))
			} else {
				row = append(row, Count(q.Figure(key)))
			}
		}
		rows = append(rows, append(row, cmp.Or(string(q.MainCause), q.Status), q.ClientID))
	}
	p.table("lr"+strings.Repeat("r", len(keys))+"l", rows)
}

func (r *recordingReport) printHeader(p *page, label string) {
	r.printOrigin(p, label)
	if limits := limitsOf(&r.Settings, r.blockContents); limits != "" {
		p.line("  %s", limits)
	}
	r.printExtent(p)
}

func (r *recordingReport) printOrigin(p *page, label string) {
	about := []string{string(r.Source), strings.TrimSpace(r.Engine + " " + cmp.Or(r.EngineVersion, r.Rules)), r.Model}
	p.line("%s%s: %s", label, r.File, strings.Join(slices.DeleteFunc(about, func(s string) bool { return s == "" }), ", "))
}

func limitsOf(set *event.Settings, blockContents string) string {
	var limits []string
	if set.NumBlocks > 0 {
		limits = append(limits, Count(set.NumBlocks)+" blocks of "+blockContents)
	}
	if set.MaxNumSeqs > 0 {
		limits = append(limits, Count(set.MaxNumSeqs)+" seats")
	}
	if set.MaxNumBatchedTokens > 0 {
		limits = append(limits, Count(set.MaxNumBatchedTokens)+" tokens a step")
	}
	if set.NumBlocks > 0 && !set.EnablePrefixCaching {
		limits = append(limits, "prefix caching off")
	}
	return strings.Join(limits, ", ")
}

func (r *recordingReport) printExtent(p *page) {
	when := fmt.Sprintf("%s, from %.3f s", Seconds(r.Duration), r.Range.From)
	if r.StartUTC != "" {
		when += " (" + r.StartUTC + ")"
	}
	var statuses []string
	for _, status := range slices.Sorted(maps.Keys(r.Statuses)) {
		statuses = append(statuses, status+" "+Count(r.Statuses[status]))
	}
	p.line("  %s; steps %s; requests %s", when, Count(r.Steps), Count(r.Requests))
	if len(statuses) > 0 {
		p.line("  by status: %s", strings.Join(statuses, ", "))
	}
	for _, caveat := range r.Caveats {
		p.wrap(2, caveat)
	}
}

// printSaved says why an always-on recorder saved the file, if one did.
func (r *recordingReport) printSaved(p *page) {
	if r.Saved != nil {
		p.heading("Why it was saved")
		p.wrap(2, whySaved(r.Saved))
	}
}

func (r *recordingReport) printFindings(p *page, title string) {
	p.heading("%s", title)
	if len(r.Findings) == 0 && (r.Source == event.Observed || r.Source == event.Imported) {
		p.line("  Unknown: findings need causes, which an %s recording does not have.", r.Source)
	} else if len(r.Findings) == 0 {
		p.line("  None.")
	}
	for i, f := range r.Findings {
		example := f.Example.Name
		if f.In != nil {
			example = f.In.FullName
		}
		p.line("  %d. %s (%s, %s)", i+1, f.Title, example, showLink(f.Link))
		p.wrap(5, f.Evidence)
		p.wrap(5, f.Advice)
	}
	if all := r.Trials.Combined; all != nil {
		p.heading("Advised flags, simulated together")
		for _, line := range all.Instructions() {
			p.line("  %s", line)
		}
		p.line("")
		p.shifts("now", "advised", all.Figures)
	}
	if len(r.Trials.Basis) > 0 {
		p.line("")
		p.wrap(2, strings.Join(r.Trials.Basis, " "))
	}
}

func (r *recordingReport) printLatencies(p *page) {
	p.heading("Latency")
	rows := [][]string{{"", "timed by", "count", "mean", "p50", "p95", "p99", "max"}}
	add := func(label string, d analysis.Distribution) {
		if d.Count > 0 {
			rows = append(rows, []string{
				label, d.TimedBy, Count(d.Count),
				Seconds(d.Mean), Seconds(d.P50), Seconds(d.P95), Seconds(d.P99), Seconds(d.Max),
			})
		} else {
			rows = append(rows, []string{label, d.TimedBy, "0", "unknown"})
		}
	}
	add("TTFT", r.TTFT)
	add("TPOT", r.TPOT)
	add("ITL", r.ITL)
	add("end to end", r.E2E)
	if r.Source != event.Observed {
		add("queue", r.Queue)
		add("step", r.Step)
	}
	if c := r.Client; c != nil {
		add("TTFT", c.TTFT)
		add("TPOT", c.TPOT)
		add("ITL", c.ITL)
		add("end to end", c.E2E)
	}
	p.table("llr", rows)
	if leftOut, _ := r.LeftOut(); leftOut != "" {
		p.wrap(2, leftOut)
	}
	if c := r.Client; c != nil && c.Failed > 0 {
		p.line("  %s of the client's %s requests failed.", Count(c.Failed), Count(c.Requests))
	}
	if c := r.Client; c != nil && c.Aborted > 0 {
		p.line("  %s of the client's %s requests were aborted.", Count(c.Aborted), Count(c.Requests))
	}
	if len(r.TTFTCauses) > 0 {
		p.heading("Where the mean TTFT went")
		rows = nil
		for _, c := range r.TTFTCauses {
			rows = append(rows, []string{Seconds(c.Seconds), Share(c.Share), c.Label})
		}
		p.table("rrl", rows)
	}
}

func (r *recordingReport) printCache(p *page) {
	p.heading("Prefix cache: %s prompt tokens, at first admission", Count(r.PromptTokens))
	var rows [][]string
	for _, c := range r.PromptClasses {
		rows = append(rows, []string{Count(c.Tokens), Share(c.Share), c.Label})
	}
	p.table("rrl", rows)
	p.line("  Hit rate %s; by the engine's own counters %s; with an unlimited cache %s.",
		Share(r.HitRate), Share(r.EngineHitRate), Share(r.IdealHitRate))
	if age := r.EvictedAge; age.Count > 0 {
		p.wrap(2, fmt.Sprintf("Evicted blocks: %s, a median of %s after their last use%s.", Count(age.Count), Seconds(age.P50), ofUnknownAge(r.EvictedUnknownAge)))
	}
	if resets := r.DescribeResets(); resets != "" {
		p.wrap(2, resets)
	}
	if _, leftOut := r.LeftOut(); leftOut != "" {
		p.wrap(2, leftOut)
	}
	if len(r.Prefixes) > 0 && r.Source != event.Imported {
		p.line("  In the cache at the end of the recording:")
		for _, prefix := range r.Prefixes {
			p.line("    %s", prefix.Text)
		}
	}
}

func ofUnknownAge(blocks analysis.Number) string {
	if blocks > 0 {
		return ", and " + Count(blocks) + " more of unknown age"
	}
	return ""
}

func (r *recordingReport) printLoad(p *page) {
	p.heading("Load")
	p.line("  Generated tokens: %s, %s. Completed requests: %s, %s.", Count(r.GeneratedTokens),
		r.TokenThroughput.Format(analysis.UnitRate), Count(r.Completed), r.RequestRate.Format(analysis.UnitRate))
	p.line("  At most: %s running, %s waiting, %s of the pool in use.", Count(r.PeakRunning), Count(r.PeakWaiting), Share(r.PeakUsage))
	var limits []string
	for _, l := range r.Limits {
		limits = append(limits, l.Label+" "+Share(l.Share))
	}
	if len(limits) > 0 {
		p.line("  Steps in which a limit stopped admission: %s.", strings.Join(limits, ", "))
	}
	if r.Preemptions == 0 {
		p.line("  Preemptions: 0.")
		return
	}
	p.line("  Preemptions: %s; tokens recomputed: %s; time lost: %s.", Count(r.Preemptions), Count(r.RecomputedTokens), Seconds(r.PreemptionLoss))
	for _, cost := range r.WorstPreemptions {
		p.wrap(4, showLink(cost.Link)+": "+cost.Text)
	}
}

// shifts prints figures before and after, under those two headings.
func (p *page) shifts(before, after string, all []analysis.Shift) {
	rows := [][]string{{"", before, after, "change"}}
	for _, s := range all {
		rows = append(rows, []string{s.Label, s.A.Format(s.Unit), s.B.Format(s.Unit), s.String()})
	}
	p.table("lrrl", rows)
}

func (r *comparisonReport) print(p *page) {
	r.A.printHeader(p, "A  ")
	r.B.printHeader(p, "B  ")
	p.heading("Figures")
	p.wrap(2, r.Conclusion)
	for _, caveat := range r.Caveats {
		p.wrap(2, caveat)
	}
	p.line("")
	p.shifts("A", "B", r.Figures)
	p.heading("What differs")
	rows := [][]string{{"", "", "A", "B"}}
	for _, d := range r.Differences {
		rows = append(rows, []string{d.Group, d.Name, d.A, d.B})
	}
	if len(r.Differences) == 0 {
		rows = [][]string{{"Nothing in version, settings or workload."}}
	}
	p.table("l", rows)
	p.heading("The slowest requests, by cause")
	p.shifts("A", "B", append([]analysis.Shift{r.Slowest}, r.SlowestCauses...))
	r.A.printFindings(p, "Findings in A")
	r.B.printFindings(p, "Findings in B")
}
