package analysis

// Describe returns the distribution of durations that were not read from a recording, by the same rules.
func Describe(seconds []float64, timedBy string) Distribution {
	var s sample
	for _, v := range seconds {
		s.add(Number(v))
	}
	return s.distribution(timedBy)
}
