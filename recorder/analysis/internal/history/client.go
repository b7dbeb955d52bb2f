package history

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
)

// Client is a request as the load driver timed it.
type Client struct {
	ID, Label, Reason, Failure string
	Due, Sent, End             float64
	FirstToken, LastToken      float64   // NaN if none came
	Gaps                       []float32 // seconds from each token to the next; 0 for those that came together
	PromptLen, Generated       int32
	Cached                     int32 // -1 if the server did not say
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

func (c *Client) Latencies() (ttft, tpot, e2e float64) {
	ttft, tpot, e2e = float64(c.FirstToken-c.Sent), math.NaN(), math.NaN()
	if c.Failure == "" {
		if e2e = c.End - c.Sent; c.Generated > 1 {
			tpot = (c.LastToken - c.FirstToken) / float64(c.Generated-1)
		}
	}
	return ttft, tpot, e2e
}
