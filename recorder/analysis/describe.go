package analysis

import "github.com/kvreel/kvreel/recorder/analysis/internal/query"

// Describe returns the distribution of durations that were not read from a recording, by the same rules.
func Describe(seconds []float64, timedBy string) Distribution {
	var s query.Sample
	for _, v := range seconds {
		s.Add(float64(v))
	}
	return distributionOf(&s, timedBy)
}
