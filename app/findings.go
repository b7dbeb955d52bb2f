//go:build js

package app

import (
	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func (p *page) renderFindings(s *session, digest *work.Digest) []any {
	scope := either(p.view.HasRange(), "in the selected range", "in the whole recording")
	heading := div("heading", tag("h2", "", "Findings"), span("muted clip", either(s.done, scope, "so far")))
	if digest == nil {
		return []any{heading, para("muted", "The analysis is on the way.")}
	}
	sum := &digest.Summary
	notEnded, noHitCount := sum.LeftOut()
	resets := sum.DescribeResets()
	latency := func(d *analysis.Distribution) string { return d.P50.Format("s") + " / " + d.P99.Format("s") }
	shares := make([]share, len(sum.PromptClasses))
	for i, c := range sum.PromptClasses {
		shares[i] = share{string(c.Class), float64(c.Tokens)}
	}
	return []any{heading, div("scroll", attr{"tabindex", "0"},
		div("", attr{"id", "findings"}, p.renderAdvice(s, digest.Findings)),
		div("heading", tag("h3", "grow", "Latency, p50 / p99, timed by the "+sum.TTFT.TimedBy), button("link", shows("tab=table&sort=-ttft_s"), "Worst TTFTs")),
		tag("dl", "figures", attr{"id", "summary"},
			figure("TTFT", latency(&sum.TTFT)), figure("TPOT", latency(&sum.TPOT)), figure("End to end", latency(&sum.E2E)),
			figure("Requests", words.Count(sum.Requests)), figure("Output", sum.TokenThroughput.Format(analysis.UnitCount)+" tokens/s"),
			figure("Preemptions", sum.Preemptions.Format(analysis.UnitCount)),
		),
		only(notEnded != "", para("muted", notEnded)),
		tag("h3", "", "Prompt tokens reused"),
		tag("dl", "figures",
			figure("At first admission", sum.HitRate.Format(analysis.UnitShare)),
			figure("By the engine's counter", sum.EngineHitRate.Format(analysis.UnitShare)),
			figure("With an unlimited cache", sum.IdealHitRate.Format(analysis.UnitShare)),
		),
		only(noHitCount != "", para("muted", noHitCount)),
		bar("", float64(sum.PromptTokens), shares...),
		div("legend", each(sum.PromptClasses, func(_ int, c *analysis.ClassShare) goapp.UI {
			return key(string(c.Class), c.Label+" "+c.Share.Format(analysis.UnitShare))
		})),
		only(resets != "", para("", resets)),
		paragraphs("muted", sum.Caveats),
	)}
}
