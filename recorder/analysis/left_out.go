package analysis

import (
	"strings"

	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// LeftOut says which requests the end-to-end time and the hit rate leave out, in sentences that belong beside those
// figures. A sentence is empty if its figure has every request.
func (s *Summary) LeftOut() (endToEnd, hitRate string) {
	var counts []string
	for _, c := range []struct {
		n    int
		what string
	}{
		{s.Failed, "failed"}, {s.Aborted, "aborted"}, {s.Rejected, "rejected"}, {s.Clipped, "clipped by max_model_len"},
		{s.Unfinished, "unfinished"}, {s.EndUnknown, "whose end is unknown"},
	} {
		if c.n > 0 {
			counts = append(counts, digits.Count(c.n)+" "+c.what)
		}
	}
	if len(counts) > 0 {
		endToEnd = "Requests with no end-to-end time: " + strings.Join(counts, ", ") + "."
	}
	if s.HitsUnknown > 0 && s.HitRate.Known() {
		hitRate = "The hit rate leaves out " + digits.Plural(s.HitsUnknown, "request") + " with no count of cached tokens."
	}
	return endToEnd, hitRate
}
