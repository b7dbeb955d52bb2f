package analysis

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kvreel/kvreel/recorder/event"
)

// ref is a request's index in Analysis.requests. Zero means none, or one that is not known.
type ref int32

// cause is what a request's time went to. The first numCauses match the public Causes.
type cause uint8

const (
	unknown cause = iota
	before
	tokenBudget
	noSeat
	noBlocks
	behind
	blocked
	prefill
	decode
	preempted
	recompute
	numCauses

	// queued is time in the waiting queue, whose causes are the stalls of that time. A queue can hold thousands, so
	// they are kept once for all and not in each request.
	queued
)

// segment is a stretch of a request's life. It lasts until the next one starts.
type segment struct {
	start float64
	other ref // the request responsible
	word  word
	cause cause
}

// tokenRun is count steps, stride apart from first, that each gave the request output.
type tokenRun struct{ first, stride, count int32 }

// request is all that is kept of one request. Times that are unknown, or have not come yet, are NaN.
type request struct {
	handle   int
	id       string
	segments []segment // never empty
	tokens   []tokenRun
	pieces   []piece // the prompt's classes; nil until its first admission
	text     *text
	client   *client

	arrival, firstToken, lastToken, end float64
	admitted                            float64 // first; its start if the recording does not show that
	worstGap                            float32

	row, priority        int32
	promptLen, generated int32
	hit, loaded, ideal   int32 // tokens, at its first admission; hit and ideal are -1 if unknown
	closest              ref   // the latest earlier request with which it shares most
	parted               int32 // how many tokens it shares with closest
	chunks               int32 // steps of prefill
	admittedStep         int32 // of its latest admission
	highWater            int32 // the most tokens it had computed when preempted
	preemptions          []int32

	reason     word
	phase      cause // queued, preempted, prefill, recompute or decode; segments may show something more exact
	counted    bool  // its first admission is in the recording
	partial    bool  // part of its life is not in the recording
	lostTokens bool  // it generated tokens at times that are not in the recording
	lostEnd    bool  // it ended in a gap
}

type text struct {
	prompt string
	pieces []string
	output []Output
}

func (a *Analysis) request(id ref) *request { return a.requests.at(int32(id)) }

func (a *Analysis) byHandle(handle int) *request { return a.request(a.handles.get(handle)) }

func (r *request) start() float64 { return r.segments[0].start }

func (r *request) live() bool { return math.IsNaN(r.end) }

func (r *request) current() cause { return r.segments[len(r.segments)-1].cause }

// endOf returns when r ended, or the latest time if it is live.
func (a *Analysis) endOf(r *request) float64 {
	if r.live() {
		return a.now
	}
	return r.end
}

// enter starts a segment. One of no length is dropped and equal neighbours are joined, so that a cause can be ended
// and begun again at every step without using memory.
func (r *request) enter(s segment) {
	if n := len(r.segments); n > 0 && r.segments[n-1].start >= s.start {
		s.start = r.segments[n-1].start
		r.segments = r.segments[:n-1]
	}
	if n := len(r.segments); n > 0 {
		if last := r.segments[n-1]; last.cause == s.cause && last.other == s.other && last.word == s.word {
			return
		}
	}
	r.segments = append(r.segments, s)
}

func (r *request) setPhase(t float64, phase cause) {
	r.phase = phase
	r.enter(segment{start: t, cause: phase})
}

func (r *request) addOutput(t float64, piece string) {
	if r.text == nil {
		r.text = new(text)
	}
	r.text.output = append(r.text.output, Output{Time: t, Text: piece})
}

// newRequest adds a request whose life is known from start, with that cause.
func (a *Analysis) newRequest(p *event.Request, start float64, c cause) (ref, *request) {
	nan := math.NaN()
	id := ref(a.requests.add(request{
		handle: p.Req, id: p.ID, promptLen: narrow(p.PromptLen), priority: narrow(p.Priority), hit: -1, ideal: -1,
		segments: append(make([]segment, 0, 4), segment{start: start, cause: c}), phase: queued,
		arrival: nan, firstToken: nan, lastToken: nan, end: nan, admitted: start,
	}))
	r := a.request(id)
	if p.Prompt != "" || len(p.Pieces) > 0 {
		r.text = &text{prompt: p.Prompt, pieces: slices.Clone(p.Pieces)}
	}
	a.first = min(a.first, start)
	a.handles.set(p.Req, id)
	r.row = a.rows.place(id, start)
	return id, r
}

func (a *Analysis) arrive(p *event.Request) {
	start, first := a.now, before
	if p.Arrival != nil {
		start = min(start, *p.Arrival)
	}
	if p.Unseen {
		first = unknown
	}
	id, r := a.newRequest(p, start, first)
	if r.partial = p.Unseen; p.Arrival != nil || !p.Unseen {
		r.arrival = start
	}
	if a.hasCauses() {
		a.fresh = append(a.fresh, id)
	} else if !p.Unseen {
		r.setPhase(a.now, queued)
	}
	a.note(note{kind: noteArrive, req: id})
}

func (a *Analysis) finish(id ref, reason string) {
	r := a.request(id)
	r.end, r.reason = a.now, a.intern(reason)
	a.rows.free(r.row, a.now)
	a.endLoss(r, a.now)
	a.note(note{kind: noteFinish, req: id})
}

// completed reports whether r ran to its end, so that its total latency means something.
func (a *Analysis) completed(r *request) bool {
	reason := a.words[r.reason]
	return !r.live() && !r.lostEnd && reason != event.FinishAbort && reason != event.FinishRejected && reason != finishError
}

const finishError = "error"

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

func (a *Analysis) name(id ref) string {
	if id == 0 {
		return "a request that is not in the recording"
	}
	r := a.request(id)
	return Name(r.handle, r.id)
}

func narrow(n int) int32 { return int32(max(math.MinInt32, min(n, math.MaxInt32))) }
