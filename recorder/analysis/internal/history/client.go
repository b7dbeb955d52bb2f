package history

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Client is a request as the load driver timed it.
type Client struct {
	figure.Request // its CachedTokens are as reported; see History.ClientFigures

	ID, Label, Reason, Failure string
	Due                        float64
	Gaps                       []float32 // seconds from each token to the next; 0 for those that came together
	IDs                        event.IDs
	Req                        Ref
}

// Metric holds the readings of one of the server's metrics, in time order.
type Metric struct{ Times, Values []float64 }

// The server's metrics that the analysis reads.
const (
	MetricRunning     = "num_requests_running"
	MetricWaiting     = "num_requests_waiting"
	MetricUsage       = "kv_cache_usage_perc"
	MetricPreemptions = "num_preemptions_total"
	MetricQueries     = "prefix_cache_queries_total"
	MetricHits        = "prefix_cache_hits_total"
)

// TokenTimes yields the time of each token.
func (c *Client) TokenTimes(yield func(float64) bool) {
	t := c.FirstToken
	if math.IsNaN(t) || !yield(t) {
		return
	}
	for _, gap := range c.Gaps {
		if t = min(t+float64(gap), c.LastToken); !yield(t) {
			return
		}
	}
}
