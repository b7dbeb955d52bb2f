package analysis

import "github.com/kvreel/kvreel/recorder/internal/figure"

// Describe returns the distribution of durations that were not read from a recording, by the same rules.
func Describe(seconds []float64, timedBy string) Distribution {
	var s figure.Sample
	for _, v := range seconds {
		s.Add(v)
	}
	return distributionOf(&s, timedBy)
}
