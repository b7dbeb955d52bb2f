package replay

import (
	"math"
	"strconv"

	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/safe"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// measured describes a request that was sent, on the run's clock.
func (r *result) measured() figure.Request {
	m := figure.Arrived(r.start.Seconds(), r.promptLen)
	m.GeneratedTokens, m.Uncounted = r.generated, r.uncounted
	if r.generated > 0 {
		m.FirstToken, m.LastToken = r.firstToken.Seconds(), r.lastToken.Seconds()
	}
	if r.cached != nil {
		m.CachedTokens = *r.cached
	}
	m.Finish(r.end.Seconds(), r.finishReason(), figure.Limits{})
	return m
}

func (r *result) finishReason() string {
	if r.err != nil {
		return "error"
	}
	return r.reason
}

// orNull returns a figure for JSON, which has no NaN.
func orNull(f float64) any {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil
	}
	return f
}

func secondsCell(seconds float64) string {
	if math.IsNaN(seconds) {
		return ""
	}
	return py.Repr(seconds)
}

func countCell(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

func errorCell(err error) string {
	if err == nil {
		return ""
	}
	return safe.Cell(err.Error())
}
