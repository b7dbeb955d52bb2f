package supervise

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAFaultThatRepeatsDoesNotFloodTheLog(t *testing.T) {
	var lines []string
	q := quietLog{log: func(line string) { lines = append(lines, line) }, most: 3}
	start := time.Now()
	for second := range 2 * 3600 {
		now := start.Add(time.Duration(second) * time.Second)
		q.say(fmt.Sprintf("a gap at %d.5 s", second), now)
		if second == 100 {
			q.say("the disk is full", now)
		}
	}
	if len(lines) != 7 || !strings.Contains(lines[2], "left out") || lines[3] != "the disk is full" || lines[4] != "a gap at 3600.5 s" {
		t.Errorf("%q", lines)
	}
}
