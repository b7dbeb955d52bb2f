package draft

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// spoken is what a caption calls each figure that can be better or worse, for an audience that knows no abbreviation.
var spoken = map[string]string{
	"ttft_mean_s": "mean time to first token", "ttft_p50_s": "median time to first token",
	"ttft_p95_s": "95th-percentile time to first token", "ttft_p99_s": "99th-percentile time to first token",
	"ttft_short_mean_s": "a short prompt's time to first token", "ttft_urgent_mean_s": "an urgent request's time to first token",
	"tpot_mean_s": "mean time per output token", "tpot_p99_s": "99th-percentile time per output token",
	"itl_p99_s": "the 99th-percentile gap between tokens", "itl_worst_mean_s": "the average reply's longest pause",
	"e2e_mean_s": "mean time to a whole reply", "e2e_p99_s": "99th-percentile time to a whole reply",
	"generated_tokens_per_s": "throughput", "hit_rate": "the hit rate", "preemptions": "the number of preemptions",
	"recomputed_tokens": "the number of recomputed tokens", "completed": "the number of completed requests",
	"busiest_share": "the busiest replica's share of the requests",
	"reuse_rate":    "the share of prompt tokens hit or loaded",
}

func phraseFor(s *analysis.Shift) string { return cmp.Or(spoken[s.Key], s.Label) }

// tellAllFixes shows the changes together, unless one of them is already all of them. It goes by the time to a whole
// reply, which weighs their gains against their prices.
func (d *Draft) tellAllFixes() {
	all := d.Advice.Combined
	if _, shown := d.fixes[slide.Try(all.Settings)]; !shown {
		d.tellFix("All together", all.Changes(), all.Settings, "e2e_mean_s", d.cues[len(d.cues)-1].Time, "Use "+all.Changes()+".")
	}
}

// tellFix shows a change before and after, with one figure in the spotlight. A change gets one slide, however much it mends.
func (d *Draft) tellFix(title, flags string, settings map[string]string, key string, t float64, advice string) {
	try := slide.Try(settings)
	if place, shown := d.fixes[try]; shown {
		d.note("The change of “" + d.cues[place].Title + "” mends this too, so it gets no second slide. " + advice)
		return
	}
	figures := d.Figures[try]
	i := slices.IndexFunc(figures, func(s analysis.Shift) bool { return s.Key == key && s.A.Known() && s.B.Known() })
	if i < 0 {
		d.note(advice)
		return
	}
	s := &figures[i]
	v := showing(slide.Change, slide.Flags, slide.Figure(key))
	v.Try = try
	caption := capitalized(phraseFor(s)) + " goes from " + s.A.Format(s.Unit) + " to " + s.B.Format(s.Unit)
	shown := slide.NewOutcome(nil, figures, v.Spot).Figures
	if worse := slices.IndexFunc(shown, func(s analysis.Shift) bool { return s.Verdict == "worse" }); worse >= 0 {
		v.Spot += "," + slide.Worse
		title, caption = title+", at a price", caption+", but "+phraseFor(&shown[worse])+" gets worse"
	}
	notes := []string{advice, describeWorse(figures)}
	if strings.Contains(flags, "--kv-cache-dtype fp8") && settings["kv_cache_dtype"] == "" {
		caption += ". Simulated as a larger pool, without fp8's faster reads."
		notes = append(notes, "The picture simulates fp8 only as more blocks, with unchanged step times. An fp8 cache is also read "+
			"faster, so the real time per token may be better than is shown.")
	} else {
		caption += ". This is a simulation of the same requests."
	}
	d.fixes[try] = len(d.cues)
	d.add(t, title+": "+flags, caption, v, append(notes, d.Advice.Basis...)...)
}

// describeWorse gives the picture's whole list, which may be longer than the advice's.
func describeWorse(figures []analysis.Shift) string {
	var worse []string
	for i := range figures {
		if s := &figures[i]; s.Verdict == "worse" {
			worse = append(worse, phraseFor(s)+", from "+s.A.Format(s.Unit)+" to "+s.B.Format(s.Unit))
		}
	}
	if worse == nil {
		return ""
	}
	return "The picture compares more figures than the advice does. All that get worse in it: " + strings.Join(worse, "; ") + "."
}
