package sched

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/internal/kvcache"
)

// Request is one request. The caller fills in the exported fields before Add.
type Request struct {
	// The fields that every step reads come first, to share a cache line.
	granted int // in the step being scheduled
	pending int // tokens that steps in flight may yield: vLLM's output placeholders
	drafts  int // that its next step is to verify
	endAt   int // the length at which it ends
	status  status
	// prefilling says that its latest step did not reach its last token.
	prefilling bool
	kv         kvcache.Sequence

	Handle    int
	PromptLen int
	MaxTokens int
	Priority  int
	Arrival   float64 // orders requests of one priority; Handle breaks ties
	// ID, if set, is vLLM's id, and says that a tie in Arrival is a true one, as among the n samples of one prompt.
	// Such requests wait in the order of their ids, and the one that has run longest is preempted first.
	ID string
	// IDs holds the identities of its full blocks, generated ones too. They may be appended to until they are needed.
	IDs      event.IDs
	NoLookup bool
	// Patient leaves the request to wait, as vLLM would, when it outgrows the pool. The caller must then abort it.
	Patient bool

	reason    string // why it ends at endAt
	cached    int    // prompt tokens hit at its first admission
	loaded    int    // and those loaded from the CPU tier
	admitted  bool   // at least once
	preempted bool   // at least once
	padded    bool   // its drafts only fill a step up to the size of the others
	// stalls counts how often it was preempted with nobody else running, at a length of stalledAt.
	stalls, stalledAt int
	transfer          *transfer // nil unless the engine offloads
}

type status uint8

const (
	waiting status = iota
	running
	finished
)

// Generated returns the number of tokens that the request has generated.
func (r *Request) Generated() int { return r.kv.Tokens - r.PromptLen }

// Cached returns the prompt tokens that it hit in the pool at its first admission, and whether it has been admitted.
func (r *Request) Cached() (tokens int, admitted bool) { return r.cached, r.admitted }

// Loaded returns the prompt tokens that it had loaded from the CPU tier at its first admission.
func (r *Request) Loaded() int { return r.loaded }

// Finished reports whether the request has ended, for any reason.
func (r *Request) Finished() bool { return r.status == finished }

// Reason returns why a finished request ended, as in event.OpFinish.
func (r *Request) Reason() string { return r.reason }

// StopAfter makes the model's n-th token a stop token, unless the request ends before that. Call it after Add.
func (r *Request) StopAfter(n int) {
	if r.PromptLen+n <= r.endAt {
		r.endAt, r.reason = r.PromptLen+n, event.FinishStop
	}
}

// LimitDrafts leaves the request at most that many drafts for its next step, as a grammar does under sync scheduling.
func (r *Request) LimitDrafts(n int) { r.drafts = min(r.drafts, n) }

// byPriority orders the waiting queue under the priority policy.
func byPriority(a, b *Request) int {
	return cmp.Or(byUrgency(a, b), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Handle, b.Handle))
}

// byUrgency puts last the request that the priority policy would preempt. It leaves true ties alone.
func byUrgency(a, b *Request) int {
	order := cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Arrival, b.Arrival))
	if order == 0 && a.ID == "" && b.ID == "" {
		return cmp.Compare(a.Handle, b.Handle)
	}
	return order
}

// queue is the waiting queue, in serving order. Changes near its head do not move the rest.
type queue struct {
	items []*Request
	head  int
	// holding is how many at its front hold blocks, for a load from the CPU tier.
	holding int
}

func (q *queue) all() []*Request { return q.items[q.head:] }

func (q *queue) len() int { return len(q.items) - q.head }

func (q *queue) insert(at int, r *Request) {
	if q.head > 0 && at < q.len()/2 {
		q.head--
		copy(q.all(), q.all()[1:at+1])
		q.all()[at] = r
		return
	}
	if q.head > q.len() {
		q.items, q.head = slices.Delete(q.items, 0, q.head), 0
	}
	q.items = slices.Insert(q.items, q.head+at, r)
}

func (q *queue) remove(at int) {
	if at < q.holding {
		q.holding--
	}
	copy(q.all()[1:], q.all()[:at])
	q.all()[0] = nil
	q.head++
}
