package profile

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Summary returns the profile as text for people. It holds nothing that the trace wrote.
func (p *Profile) Summary() string {
	var text strings.Builder
	if len(p.cohort) == 0 {
		return fmt.Sprintf("The study leaves none of the %s requests.\n", commas(len(p.workload.Requests)))
	}
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	p.writeTotals(out)
	p.writeDistributions(out)
	p.writeCaches(out)
	p.writeThresholds(out)
	out.Flush()
	return text.String()
}

func (p *Profile) writeTotals(out io.Writer) {
	n, generated, conversations := len(p.cohort), 0, map[int]bool{}
	for _, m := range p.cohort {
		if generated += p.outputTokens(m); m.Session != "" {
			conversations[m.conversation] = true
		}
	}
	fmt.Fprintf(out, "Requests: %s", commas(n))
	if all := len(p.workload.Requests); n < all {
		fmt.Fprintf(out, " of %s", commas(all))
	}
	if span := p.cohort[n-1].Arrival - p.cohort[0].Arrival; span > 0 {
		fmt.Fprintf(out, " over %.1f s, %.3g a second", span, float64(n)/span)
	}
	fmt.Fprintf(out, "\nTokens: %s in and %s out; a request has %.0f and %.0f on average\n",
		commas(p.promptTokens), commas(generated), ratio(p.promptTokens, n), ratio(generated, n))
	if len(conversations) > 0 {
		fmt.Fprintf(out, "Conversations: %s\n", commas(len(conversations)))
	}
	if p.full.multiTurn > 0 {
		fmt.Fprintf(out, "Requests after a first turn: %s\n", percent(p.full.multiTurn, n))
	}
}

func (p *Profile) writeDistributions(out io.Writer) {
	fmt.Fprint(out, "\n\t")
	for _, q := range quantiles {
		fmt.Fprint(out, q.name, "\t")
	}
	tokens := func(f float64) string { return commas(int(f)) }
	for _, row := range []struct {
		name   string
		values distribution
		format func(float64) string
	}{
		{"input tokens", p.full.input, tokens}, {"output tokens", p.full.output, tokens},
		{"arrival gap, s", p.full.gaps, func(f float64) string { return fmt.Sprintf("%.3f", f) }},
	} {
		fmt.Fprint(out, "\n", row.name, "\t")
		for _, q := range quantiles {
			fmt.Fprint(out, row.format(row.values[q.name].(float64)), "\t")
		}
	}
	fmt.Fprintln(out)
}

func (p *Profile) writeCaches(out io.Writer) {
	if p.workload.HashBlockSize == 0 {
		fmt.Fprintln(out, "\nPrefix reuse is unknown: this workload has no hash ids.")
		return
	}
	b, unlimited := &p.full.membership, p.caches[len(p.caches)-1]
	fmt.Fprint(out, "\nReuse if nothing is ever evicted:\n\tof tokens\tof blocks\t\n")
	fmt.Fprintf(out, "true prefixes\t%s\t%s\t\n", percent(unlimited.tokens, p.promptTokens), percent(unlimited.blocks, b.blocks))
	fmt.Fprintf(out, "leading ids seen before\t%s\t%s\t\n", percent(b.leadingTokens, p.promptTokens), percent(b.leadingBlocks, b.blocks))
	fmt.Fprintf(out, "any id seen before\t\t%s\t\n", percent(b.anywhere, b.blocks))

	fmt.Fprintf(out, "\nHit rate of an LRU prefix cache, in blocks of %d tokens:\nblocks\ttokens\thit rate\t\n", p.blockSize)
	for i, h := range p.caches {
		size := commas(h.capacity)
		if i == len(p.caches)-1 {
			size = "all " + size
		}
		bar := strings.Repeat("#", int(40*ratio(h.tokens, p.promptTokens)+0.5))
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", size, commas(h.capacity*p.blockSize), percent(h.tokens, p.promptTokens), strings.TrimRight("  "+bar, " "))
	}
}

func (p *Profile) writeThresholds(out io.Writer) {
	fmt.Fprint(out, "\nsampling_u below\trequests\tinput p50\toutput p50\t\n")
	for i, s := range p.below {
		fmt.Fprintf(out, "%v\t%s\t%s\t%s\t\n", p.thresholds[i], commas(s.requests),
			commas(int(s.input["p50"].(float64))), commas(int(s.output["p50"].(float64))))
	}
}

func percent(part, whole int) string { return fmt.Sprintf("%.1f%%", 100*ratio(part, whole)) }

func commas(n int) string { return digits.Group(strconv.Itoa(n)) }
