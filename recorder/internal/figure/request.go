// Package figure defines every figure that kvreel gives about requests: the latencies, the hit rate, the rates and the
// percentiles. Each command, and the viewer, describes its requests as Requests and takes its figures from here.
// docs/reference/figures.md says the same for users.
//
// Times are in seconds. A figure that is unknown is NaN.
package figure

import "math"

// Ending is how a request ended.
type Ending uint8

// The endings. Only a Completed request has an end-to-end time, and counts in the request rate.
const (
	Unfinished Ending = iota // it was still live when the recording stopped
	Completed
	Aborted    // its client gave up
	Rejected   // it could never fit
	Failed     // an error or a timeout
	Clipped    // max_model_len cut its output short
	EndUnknown // it ended in a gap, or for a reason that the recorder could not tell
)

// StopOrAbort is the finish reason of a request that the front end aborted, as it also does on finding a stop string.
const StopOrAbort = "stop_or_abort"

// EndingOf returns the ending of a request that finished for one of vLLM's reasons, or another engine's own.
func EndingOf(reason string) Ending {
	switch reason {
	case "abort":
		return Aborted
	case "rejected":
		return Rejected
	case "error":
		return Failed
	case StopOrAbort:
		return EndUnknown
	}
	return Completed
}

// Limits are the lengths, in tokens, at which a request's output stops. Zero means that a limit is unknown.
type Limits struct{ MaxTokens, MaxModelLen int }

// Request is what the figures need to know of one request. Times that are unknown, or have not come, are NaN.
type Request struct {
	// Arrival is when the engine's front end received it or, by a client's clock, when it was sent.
	Arrival, FirstToken, LastToken, End float64
	Ending                              Ending
	PromptTokens, GeneratedTokens       int
	// CachedTokens is how much of the prompt was hit at the first admission, or -1 if that is unknown or never came.
	CachedTokens int
	// Loaded is how much more of it a KV connector supplied then, as from the CPU tier.
	Loaded int
	// Uncounted says that GeneratedTokens is only a lower bound: a stream's chunks, from a server that gave no count.
	Uncounted bool
}

// Arrived returns a request of which only the arrival and the prompt's length are known.
func Arrived(at float64, promptTokens int) Request {
	nan := math.NaN()
	return Request{Arrival: at, FirstToken: nan, LastToken: nan, End: nan, PromptTokens: promptTokens, CachedTokens: -1}
}

// Finish ends the request, whose tokens have all been counted.
func (r *Request) Finish(at float64, reason string, limits Limits) {
	r.End, r.Ending = at, EndingOf(reason)
	full := limits.MaxModelLen > 0 && r.PromptTokens+r.GeneratedTokens >= limits.MaxModelLen
	if reason == "length" && full && r.GeneratedTokens < limits.MaxTokens {
		r.Ending = Clipped
	}
}

// FinishInEngine is Finish by an engine's clock. The front end finds a stop string, and the engine hears of it a step or
// more later, so a request that stops has ended with the last token that it delivered.
func (r *Request) FinishInEngine(at float64, reason string, limits Limits) {
	r.Finish(at, reason, limits)
	if reason == "stop" && r.LastToken < at {
		r.End = r.LastToken
	}
}

// Lose ends a request that ended in a gap, some time before at.
func (r *Request) Lose(at float64) { r.End, r.Ending, r.LastToken = at, EndUnknown, math.NaN() }

// TTFT is the time from arrival to the first token. A request that was given up later still has one, since leaving it
// out would hide the slow. A rejected request has none: what it generated before it outgrew the pool served nobody.
func (r Request) TTFT() float64 {
	if r.Ending == Rejected {
		return math.NaN()
	}
	return r.FirstToken - r.Arrival
}

// TPOT is the time from the first token to the last, over the number of tokens after the first.
func (r Request) TPOT() float64 {
	if (r.Ending != Completed && r.Ending != Clipped && r.Ending != EndUnknown) || r.GeneratedTokens < 2 || r.Uncounted {
		return math.NaN()
	}
	return (r.LastToken - r.FirstToken) / float64(r.GeneratedTokens-1)
}

// E2E is the time from arrival to the end.
func (r Request) E2E() float64 {
	if r.Ending != Completed {
		return math.NaN()
	}
	return r.End - r.Arrival
}

// ITL is the gap between two tokens of a request, unless they came together: those are one output, as vLLM counts them.
func ITL(gap float64) float64 {
	if gap <= 0 {
		return math.NaN()
	}
	return gap
}

// CachedByClient returns a request's CachedTokens from what its stream reported, which is -1 for nothing. vLLM 0.10.2
// leaves the count out when it is zero, so silence means zero if the server has reported a count for any request. The
// count comes at the end of a stream, so the silence of one that did not get there means nothing.
func CachedByClient(reported int, ending Ending, serverReports bool) int {
	if reported < 0 && serverReports && ending == Completed {
		return 0
	}
	return reported
}
