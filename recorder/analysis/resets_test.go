package analysis_test

import (
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
)

func TestResetsAreToldFromEvictions(t *testing.T) {
	a := engineFixture(t, "reset", nil)
	for within, want := range map[analysis.Range]string{
		{}:                      "6 resets of the prefix cache cost 4,000 prompt tokens (40.7%)",
		{From: 1.081, To: 1.2}:  "An earlier reset of the prefix cache cost 800 prompt tokens",
		{From: 1.23, To: 1.279}: "1 reset of the prefix cache cost these requests no prompt tokens",
	} {
		s := a.Summary(within)
		wantWords(t, s.DescribeResets(), want)
	}
	if s := engineFixture(t, "chat", nil).Summary(analysis.Range{}); s.CacheResets != 0 || s.ResetPromptTokens != 0 || s.DescribeResets() != "" {
		t.Errorf("with no reset: %v, %v, %q", s.CacheResets, s.ResetPromptTokens, s.DescribeResets())
	}
}
