package query

import "github.com/kvreel/kvreel/recorder/internal/figure"

// The keys of the figures that findings name.
var (
	KeyMeanTTFT    = figure.MeanTTFT.Key
	KeyShortTTFT   = figure.ShortTTFT.Key
	KeyUrgentTTFT  = figure.UrgentTTFT.Key
	KeyWorstGap    = figure.WorstGap.Key
	KeyPreemptions = figure.Preemptions.Key
	KeyHitRate     = figure.HitRate.Key
)
