package history

import (
	"iter"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

// Ref is a request's index in History.Requests. Zero means none, or one that is not known. A negative one ended
// before the recording, and has only an Outline.
type Ref int32

// Segment is a stretch of a request's life. It lasts until the next one starts.
type Segment struct {
	Start float64
	Other Ref // the request responsible
	Word  Word
	Cause Cause
}

// TokenRun is Count steps, Stride apart from the index First, that each gave the request output.
type TokenRun struct{ First, Stride, Count int32 }

// Last returns the index of the run's last step.
func (t TokenRun) Last() int32 { return t.First + t.Stride*(t.Count-1) }

// Resume is an output whose predecessor is not among the request's TokenRuns. It begins a run.
type Resume struct {
	Step   int32
	Before float64 // the time of that predecessor, or NaN
}

// Request is all that is kept of one request. Times that are unknown, or have not come yet, are NaN.
type Request struct {
	Handle    int
	ID        string
	TraceID   string
	Segments  []Segment // never empty
	Tokens    []TokenRun
	Pieces    []Piece    // the prompt's classes; nil until its first admission
	Like      *Like      // nil unless its sketch shows content of an earlier prompt after they part
	Shortfall *Shortfall // nil unless its hit fell short on an engine with cache groups or a CPU tier
	Checks    []Check    // one for each output, if the engine speculates
	Salt      int        // the serial number of its cache salt, or 0
	LoRA      int        // the same for its adapter
	LoRAName  string
	Resumes   []Resume // nil unless LostTokens
	Text      *Text
	Client    *Client
	Half      *event.Half     // nil unless another engine did its prefill or its decode
	Later     *follow.Request // what a cut says became of it after the cut's end

	Arrival, FirstToken, LastToken, End float64
	Admitted                            float64 // first; its start if the recording does not show that
	WorstGap                            float32

	Row, Priority        int32
	PromptLen, Generated int32
	MaxTokens            int32 // 0 if unknown
	Hit, Loaded, Ideal   int32 // tokens, at its first admission; Hit and Ideal are -1 if unknown
	Closest              Ref   // the latest earlier request with which it shares most
	Parted               int32 // how many tokens it shares with Closest
	Chunks               int32 // steps of prefill
	AdmittedStep         int32 // of its latest admission
	HighWater            int32 // the most tokens it had computed when preempted
	Preemptions          []int32
	// OutputSizes holds how many tokens each of its latest eight outputs had, the latest in the lowest byte.
	OutputSizes uint64

	Reason     Word
	Phase      Cause // queued, preempted, prefill, recompute or decode; segments may show something more exact
	Counted    bool  // its first admission is in the recording
	Sketched   bool  // its Salt and LoRA are known
	NoLookup   bool  // it may not use the prefix cache
	Partial    bool  // part of its life is not in the recording
	LostTokens bool  // it generated tokens at times that are not in the recording
	LostEnd    bool  // it ended in a gap
	// UnseenHighWater is the most tokens that it can have computed before a preemption that came before the recording.
	UnseenHighWater int32
}

// Output is a piece of generated text.
type Output struct {
	Time float64
	Text string
}

// Text is a request's text, in a recording that has it.
type Text struct {
	Prompt string
	Pieces []string
	Output []Output
}

// Request returns a request, or a placeholder for one that is not in the recording.
func (h *History) Request(id Ref) *Request { return h.Requests.At(int32(max(id, 0))) }

// ByHandle returns the request that last had a handle, or a placeholder.
func (h *History) ByHandle(handle int) *Request { return h.Request(h.Handles.Get(handle)) }

// Start returns r's arrival, or when it was first seen if that is unknown.
func (r *Request) Start() float64 { return r.Segments[0].Start }

// Live reports whether r has not ended.
func (r *Request) Live() bool { return math.IsNaN(r.End) }

// Current returns the cause of r's latest segment.
func (r *Request) Current() Cause { return r.Segments[len(r.Segments)-1].Cause }

// EndOf returns when r ended, or the latest time if it is live.
func (h *History) EndOf(r *Request) float64 {
	if r.Live() {
		return h.Now
	}
	return r.End
}

// Enter starts a segment. One of no length is dropped and equal neighbours are joined, so that a cause can be ended
// and begun again at every step without using memory.
func (r *Request) Enter(s Segment) {
	if n := len(r.Segments); n > 0 && r.Segments[n-1].Start >= s.Start {
		s.Start = r.Segments[n-1].Start
		r.Segments = r.Segments[:n-1]
	}
	if n := len(r.Segments); n > 0 {
		if last := r.Segments[n-1]; last.Cause == s.Cause && last.Other == s.Other && last.Word == s.Word {
			return
		}
	}
	r.Segments = append(r.Segments, s)
}

// SetPhase puts r in a phase from time t on.
func (r *Request) SetPhase(t float64, phase Cause) {
	r.Phase = phase
	r.Enter(Segment{Start: t, Cause: phase})
}

// AddOutput appends to r's generated text.
func (r *Request) AddOutput(t float64, piece string) {
	if r.Text == nil {
		r.Text = new(Text)
	}
	r.Text.Output = append(r.Text.Output, Output{Time: t, Text: piece})
}

// Finish reasons that no engine's event has.
const (
	FinishError = "error" // the client's request failed
	// FinishStopOrAbort is an abort that may have been vLLM's front end ending the request on a stop string.
	FinishStopOrAbort = figure.StopOrAbort
)

// Name returns what sentences call a request: its id if that is short, or else "r-" and its handle.
// An id that is a bare number would read as a count, so it gets "req-" before it.
func Name(handle int, id string) string {
	switch {
	case id == "" || utf8.RuneCountInString(id) > 16:
		return "r-" + strconv.Itoa(handle)
	case strings.Trim(id, "0123456789") == "":
		return "req-" + id
	}
	return id
}

// Narrow returns the int32 nearest to n. A file may hold any number.
func Narrow(n int) int32 { return int32(max(math.MinInt32, min(n, math.MaxInt32))) }

// SegmentsOf yields r's segments, each with its end.
func (h *History) SegmentsOf(r *Request) iter.Seq2[Segment, float64] {
	return h.SegmentsWithin(r, r.Start(), h.EndOf(r))
}

// SegmentsWithin yields r's segments, cut to a stretch of its life.
func (h *History) SegmentsWithin(r *Request, from, to float64) iter.Seq2[Segment, float64] {
	return func(yield func(Segment, float64) bool) {
		first := max(0, FirstWhere(len(r.Segments), func(i int) bool { return r.Segments[i].Start > from })-1)
		for i := first; i < len(r.Segments) && (i == first || r.Segments[i].Start < to); i++ {
			s, end := r.Segments[i], to
			s.Start = max(s.Start, from)
			if i+1 < len(r.Segments) {
				end = min(end, r.Segments[i+1].Start)
			}
			if !yield(s, end) {
				return
			}
		}
	}
}

// Within yields the requests that arrived in a range, in the order in which the recording has them.
func (h *History) Within(within Range) iter.Seq2[Ref, *Request] {
	return func(yield func(Ref, *Request) bool) {
		for id := Ref(1); id < Ref(h.Requests.Len); id++ {
			if r := h.Request(id); within.Has(r.Start()) && !yield(id, r) {
				return
			}
		}
	}
}

// TTFT returns the time to a first token that the recording's own events show, so that every second of it has a cause.
// The figure that users see is History.Figures(r).TTFT().
func (r *Request) TTFT() float64 { return r.FirstToken - r.Arrival }

// TokensOf returns how many of the prompt's tokens had a fate.
func (r *Request) TokensOf(f Fate) int { return TokensOf(r.Pieces, f) }

// TokensOf returns how many of some pieces' tokens had a fate.
func TokensOf(pieces []Piece, f Fate) int {
	n := 0
	for _, p := range pieces {
		if p.Fate == f {
			n += int(p.Tokens)
		}
	}
	return n
}

// OutputTimes yields each time at which r had output.
func (h *History) OutputTimes(r *Request) iter.Seq[float64] {
	if h.Observed() && r.Client != nil {
		return r.Client.TokenTimes
	}
	return func(yield func(float64) bool) {
		for _, run := range r.Tokens {
			for i := range run.Count {
				if !yield(h.Steps.At(run.First + i*run.Stride).End) {
					return
				}
			}
		}
	}
}

// TokenBefore returns the time of the output before the one that begins a run at a step, given that of the run before.
func (r *Request) TokenBefore(step int32, previousRun float64) float64 {
	for _, resume := range r.Resumes {
		if resume.Step == step {
			return resume.Before
		}
	}
	return previousRun
}

// TokensToCompute returns how much of the prompt was neither hit nor loaded.
func (r *Request) TokensToCompute() int32 { return r.PromptLen - max(r.Hit, 0) - r.Loaded }

// UsualPhase returns what r does when it runs and has nothing to recompute.
func (r *Request) UsualPhase() Cause {
	if r.Generated > 0 {
		return Decode
	}
	return Prefill
}
