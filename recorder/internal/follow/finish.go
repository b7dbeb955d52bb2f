package follow

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Reason returns how far a finish op's reason can be believed. vLLM's front end ends a request on a stop string by
// aborting it: the first release's tap took every such end for an abort, and a later one says when it cannot tell.
func Reason(h *event.Header, reason string, generated int) string {
	if (reason == event.FinishAbort && h.GuessesCauses() && generated > 0) || (reason == "unknown" && h.Engine == "vllm") {
		return figure.StopOrAbort
	}
	return reason
}

func (f *Follower) finishOp(r *Request, op *event.Op) {
	reason := Reason(f.state.Header, op.Reason, r.GeneratedTokens)
	if reason == event.FinishStop {
		r.takeBack(op.Tokens)
	}
	if reason != figure.StopOrAbort {
		f.finish(r, f.state.Time, reason)
		return
	}
	const mostUndelivered = 64 // outputs; the front end is a step or two behind the engine
	r.outputs = slices.Clone(r.outputs[max(0, len(r.outputs)-mostUndelivered):])
	r.Left, r.Status = f.state.Time, reason
	r.Finish(r.Left, reason, figure.Limits{})
	delete(f.live, r.Handle)
	f.doubtful[r.Handle] = r
	f.believeClient(r)
}

func (f *Follower) finish(r *Request, at float64, reason string) {
	r.Left, r.Status = at, reason
	r.FinishInEngine(at, reason, figure.Limits{MaxTokens: r.maxTokens, MaxModelLen: f.state.Header.Settings.MaxModelLen})
	f.report(r)
}

func (f *Follower) addClient(c *event.Client) {
	if f.state.Header.Source == event.Observed {
		timed := Client(c)
		f.report(&Request{Request: timed, Name: c.ID, Start: c.Sent, Admitted: math.NaN(), Left: timed.End, Status: c.Reason})
		return
	}
	said := &event.Client{Reason: c.Reason, Error: c.Error, Generated: c.Generated}
	if r := f.live[c.Req]; r != nil {
		r.client = said
	} else if r := f.doubtful[c.Req]; r != nil {
		r.client = said
		f.believeClient(r)
	}
}

// believeClient settles how a doubtful request ended, once its client has said.
func (f *Follower) believeClient(r *Request) {
	switch c := r.client; {
	case c == nil:
	case c.Error != "" || c.Reason != event.FinishStop:
		f.finish(r, r.Left, event.FinishAbort)
	default:
		if c.Generated > 0 {
			r.takeBack(r.GeneratedTokens - c.Generated)
		}
		f.finish(r, r.Left, event.FinishStop)
	}
}
