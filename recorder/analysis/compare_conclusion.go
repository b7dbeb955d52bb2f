package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// headlines are the figures that a conclusion prefers to name. The others repeat these, or swing widely on a few requests.
var headlines = []string{
	figure.MeanTTFT.Key, figure.P99TTFT.Key, figure.MeanTPOT.Key, figure.MeanE2E.Key, figure.HitRate.Key,
	figure.Completions.Key, "generated_tokens_per_s",
}

// conclude sums up the verdicts of a comparison between so many requests.
func conclude(figures []Shift, inA, inB int) string {
	switch {
	case inA == 0 && inB == 0:
		return "There is no verdict: no request arrived here in A or B."
	case inA == 0:
		return "There is no verdict: no request arrived here in A."
	case inB == 0:
		return "There is no verdict: no request arrived here in B."
	}
	var judged, withheld []Shift
	var reasons []string
	for _, s := range figures {
		switch {
		case s.NoVerdict != "":
			withheld = append(withheld, s)
			if !slices.Contains(reasons, s.NoVerdict) {
				reasons = append(reasons, s.NoVerdict)
			}
		case s.Change != "" && figure.Phrase(s.Key) != "":
			judged = append(judged, s)
		}
	}
	why := strings.Join(reasons, "; ")
	if len(judged) == 0 {
		return "There is no verdict: " + cmp.Or(why, "no figure is known of both") + "."
	}
	var clauses []string
	for _, verdict := range []string{better, worse} {
		if clause := describeVerdict(judged, verdict); clause != "" {
			clauses = append(clauses, clause)
		}
	}
	text := "B is " + strings.Join(clauses, ", but ")
	switch {
	case len(clauses) == 0:
		text = "B is within 2% of A on " + digits.Plural(len(judged), "figure")
	case len(clauses) == 1 && len(withheld) == 0 && strings.HasPrefix(clauses[0], better):
		text += ", and worse on none"
	case len(clauses) == 1 && len(withheld) == 0:
		text += ", and better on none"
	}
	if len(withheld) > 0 {
		text += fmt.Sprintf(", with no verdict on %d (%s)", len(withheld), why)
	}
	return text + "."
}

// describeVerdict counts the figures that have a verdict, and names the most telling. It is empty if none has it.
func describeVerdict(figures []Shift, verdict string) string {
	those := slices.DeleteFunc(slices.Clone(figures), func(s Shift) bool { return s.Verdict != verdict })
	if len(those) == 0 {
		return ""
	}
	weight := func(s Shift) float64 {
		share := math.Abs(float64(s.B-s.A)) / float64(max(s.A, s.B)) // at most 1
		if slices.Contains(headlines, s.Key) {
			return 1 + share
		}
		return share
	}
	lead := slices.MaxFunc(those, func(s, t Shift) int { return cmp.Compare(weight(s), weight(t)) })
	named := fmt.Sprintf("%s (%s)", figure.Phrase(lead.Key), lead.Change)
	if len(those) == 1 {
		return verdict + " on " + named
	}
	return fmt.Sprintf("%s on %d figures, such as %s", verdict, len(those), named)
}
