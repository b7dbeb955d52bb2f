package query

// The keys of the figures that findings name.
const (
	KeyMeanTTFT    = "ttft_mean_s"
	KeyShortTTFT   = "ttft_short_mean_s"
	KeyPreemptions = "preemptions"
	KeyHitRate     = "hit_rate"
)
