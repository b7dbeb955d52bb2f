package draft

import (
	"encoding/json"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
)

func TestOnlyAWholeNameIsReplaced(t *testing.T) {
	for _, c := range [][3]string{
		{"req-9", "req-9 waited for req-98. req-9's prompt was evicted, unlike req-9.", "This one waited for req-98. This one's prompt was evicted, unlike this one."},
		{"A", "A waited. A step takes 1 s.", "A waited. A step takes 1 s."},
	} {
		if got := unnamed(c[1], c[0], "this one"); got != c[2] {
			t.Errorf("%q became %q", c[1], got)
		}
	}
}

func TestChangesTogetherGetNoSlideIfOneOfThemIsAll(t *testing.T) {
	const combined = `{"trials":{"combined":{"flags":"--max-num-seqs 8","settings":{"max_num_seqs":"8"}}}}`
	d := Draft{Facts: &Facts{}, Advice: new(experiment.Advice), fixes: map[string]int{},
		Figures: map[string][]analysis.Shift{"max_num_seqs=8": {{Key: "e2e_mean_s", A: 2, B: 1}}}}
	if err := json.Unmarshal([]byte(combined), d.Advice); err != nil {
		t.Fatal(err)
	}
	d.tellFix("A fix", d.Advice.Combined.Flags, d.Advice.Combined.Settings, "e2e_mean_s", 0, "")
	if d.tellAllFixes(); len(d.cues) != 1 {
		t.Errorf("the cues are %+v", d.cues)
	}
}
