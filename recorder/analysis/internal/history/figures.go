package history

import "github.com/kvreel/kvreel/recorder/internal/figure"

// Figures returns what the figures need of r, as far as the recording's own events show it.
func (h *History) Figures(r *Request) figure.Request {
	if h.Observed() && r.Client != nil {
		return h.ClientFigures(r.Client)
	}
	f := figure.Arrived(r.Arrival, int(r.PromptLen))
	f.FirstToken, f.LastToken, f.GeneratedTokens, f.CachedTokens = r.FirstToken, r.LastToken, int(r.Generated), int(r.Hit)
	switch {
	case r.LostEnd:
		f.Lose(r.End)
	case !r.Live():
		f.FinishInEngine(r.End, h.Words[r.Reason], figure.Limits{MaxTokens: int(r.MaxTokens), MaxModelLen: h.Header.Settings.MaxModelLen})
	}
	return f
}

// ClientFigures returns what the figures need of a request as the load driver timed it.
func (h *History) ClientFigures(c *Client) figure.Request {
	f := c.Request
	f.CachedTokens = figure.CachedByClient(f.CachedTokens, f.Ending, h.ClientsCached)
	return f
}

// Completed reports whether r ran to its end, so that its total latency means something.
func (h *History) Completed(r *Request) bool { return h.Figures(r).Ending == figure.Completed }
