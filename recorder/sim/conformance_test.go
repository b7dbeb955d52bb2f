package sim

import (
	"path/filepath"
	"strings"
	"testing"
)

// TestRecordedAnswers holds the simulator to logs of the real schedulers: testdata/RULES/X.case.json and its log.
func TestRecordedAnswers(t *testing.T) {
	for rules, least := range map[string]int{"0.10": 16, "0.35": 28} {
		logs, _ := filepath.Glob(filepath.Join("testdata", rules, "*.log.jsonl*"))
		if len(logs) < least {
			t.Errorf("testdata/%s has %d logs, not %d", rules, len(logs), least)
		}
		for _, log := range logs {
			name, _, _ := strings.Cut(log, ".log.")
			t.Run(rules+"/"+filepath.Base(name), func(t *testing.T) { compareWithLog(t, rules, name+".case.json", log) })
		}
	}
}
