package follow

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Request is one request, as far as it has come.
type Request struct {
	figure.Request
	Handle int    // 0 in an observed recording
	Name   string // event.Request.Name, or the client's id
	// Start is its arrival or, if that is unknown, when it was first seen. A request belongs to the range that has this.
	Start float64
	// Admitted is the time of its first admission, or NaN if that was not seen.
	Admitted float64
	// Status is its finish reason or, once the Follower is closed, what it was doing when the recording stopped.
	Status string
	// Left is when it left the engine, or NaN. After a stop string, that is later than its End.
	Left float64
	// Told is set when the recording is a cut that stopped first, and only says what became of the request.
	Told bool

	client    *event.Client // without its token times; nil until its line has come
	maxTokens int
	hasRun    bool     // it has been admitted, in sight or not
	preempted bool     // imported: a line has listed it as preempted
	outputs   []output // since it was last out of sight; kept only while it is live
}

// output is the tokens that one step gave a request.
type output struct {
	time   float64
	tokens int
}

// give counts tokens that came at a time.
func (r *Request) give(at float64, tokens int) {
	if r.GeneratedTokens == 0 {
		r.FirstToken = at
	}
	r.GeneratedTokens += tokens
	r.LastToken = at
	r.outputs = append(r.outputs, output{at, tokens})
}

// skipTo counts tokens that came at times that are unknown.
func (r *Request) skipTo(generated int) {
	r.GeneratedTokens, r.LastToken, r.outputs = generated, math.NaN(), nil
}

// takeBack drops the latest tokens, which followed a stop string and were never delivered.
func (r *Request) takeBack(tokens int) {
	tokens = min(tokens, r.GeneratedTokens-1)
	if tokens <= 0 {
		return
	}
	r.GeneratedTokens -= tokens
	r.LastToken = math.NaN()
	for i := len(r.outputs) - 1; i >= 0 && tokens >= 0; i-- {
		tokens -= r.outputs[i].tokens
		if tokens < 0 {
			r.LastToken = r.outputs[i].time
		}
	}
}

// Life returns what a cut says of the request. The result shares no memory with it.
func (r *Request) Life() *event.Life {
	known := func(t float64) *float64 {
		if math.IsNaN(t) {
			return nil
		}
		return &t
	}
	l := &event.Life{
		Req: r.Handle, Start: r.Start, Unseen: math.IsNaN(r.Arrival), Admitted: known(r.Admitted), Loaded: r.Loaded,
		FirstToken: known(r.FirstToken), LastToken: known(r.LastToken), End: known(r.End),
		PromptLen: r.PromptTokens, MaxTokens: r.maxTokens, Generated: r.GeneratedTokens,
		Status: r.Status, Lost: r.Ending == figure.EndUnknown && r.Status == "",
	}
	if r.CachedTokens >= 0 {
		l.Cached = new(r.CachedTokens)
	}
	return l
}

// FromLife returns the request that a Life describes, in a recording with this header.
func FromLife(l *event.Life, h *event.Header) *Request {
	orNaN := func(t *float64) float64 {
		if t == nil {
			return math.NaN()
		}
		return *t
	}
	r := &Request{
		Request: figure.Arrived(l.Start, l.PromptLen), Handle: l.Req, Start: l.Start,
		Admitted: orNaN(l.Admitted), Status: l.Status, maxTokens: l.MaxTokens,
	}
	r.Loaded = min(l.Loaded, l.PromptLen)
	r.FirstToken, r.LastToken, r.GeneratedTokens = orNaN(l.FirstToken), orNaN(l.LastToken), l.Generated
	if l.Unseen {
		r.Arrival = math.NaN()
	}
	if l.Cached != nil {
		r.CachedTokens = min(*l.Cached, l.PromptLen-r.Loaded)
	}
	if l.End != nil {
		r.Finish(*l.End, l.Status, figure.Limits{MaxTokens: l.MaxTokens, MaxModelLen: h.Settings.MaxModelLen})
	}
	if l.Lost {
		r.Lose(r.End)
	}
	r.Left = r.End
	return r
}

// Client returns a request as the load driver timed it. Its CachedTokens are -1 if the stream reported none; see
// figure.CachedByClient.
func Client(c *event.Client) figure.Request {
	r := figure.Arrived(c.Sent, max(0, c.PromptLen))
	end := max(c.End, c.Sent)
	if len(c.TokenTimes) > 0 {
		r.FirstToken = max(c.TokenTimes[0], c.Sent)
		r.LastToken = r.FirstToken
		for _, t := range c.TokenTimes {
			r.LastToken = max(r.LastToken, t)
		}
		end = max(end, r.LastToken)
	}
	r.GeneratedTokens, r.Uncounted = max(0, c.Generated), c.Uncounted
	if c.Cached != nil {
		r.CachedTokens = max(0, min(*c.Cached, r.PromptTokens))
	}
	r.Finish(end, c.Reason, figure.Limits{})
	if c.Error != "" {
		r.Ending = figure.Failed
	}
	return r
}
