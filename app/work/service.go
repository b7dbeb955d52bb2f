// Package work is what the viewer's Web Worker does: it reads whole recordings, keeps their analyses and answers the
// page's questions. It has no browser code.
package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
)

// File is a file that the page has passed on.
type File interface {
	io.ReaderAt
	Open() (io.ReadCloser, error)
}

// Call is a message from the page.
type Call struct {
	Method     string          `json:"method"`
	Recordings []int           `json:"recordings"` // those it is about, by the numbers that the page gave them
	Args       json.RawMessage `json:"args"`
	File       File            `json:"-"`
}

// Reply is a message to the page. A call gets any number with More set, and then one without.
type Reply struct {
	Body  []byte // JSON
	Data  []byte // part of a file
	Error string
	More  bool
	// Paced asks that sending it return only once the page has handled it, so that such replies cannot pile up.
	Paced bool
	// Reached is, in a call's last reply, a time up to which all its recordings had been read when the call began.
	Reached float64
}

// Method names a call that takes A and is answered with R. allMethods says by what.
type Method[A, R any] struct{ Name string }

// job is a call being answered.
type job struct {
	Call
	*Service
	send func(Reply)
}

// Service holds the open recordings. The zero value is ready to use.
type Service struct {
	mu         sync.Mutex // guards the map and every analysis in it
	recordings map[int]*recording
	loading    int // how many are being read or made
	runs       []*joined

	listing sync.Once
	methods methods
}

// Handle answers a call, which may take long. Calls may overlap.
func (s *Service) Handle(call Call, send func(Reply)) {
	var reply Reply
	defer func() {
		if thrown := recover(); thrown != nil { // one file must not take the others down
			reply = Reply{Error: fmt.Sprintf("kvreel failed (%v); please report this, with the file if you can share it", thrown)}
		}
		send(reply)
	}()
	reply.Reached = s.reached(call.Recordings)
	result, err := s.answerer(call.Method)(&job{call, s, send})
	if err != nil {
		reply.Error = err.Error()
	}
	if reply.Body, err = json.Marshal(result); err != nil {
		reply.Error = err.Error()
	}
}

// reached returns the earliest time at which the reading of some recordings stands, or if all have ended the latest end.
func (s *Service) reached(ids []int) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	var reading, ends []float64
	for _, id := range ids {
		if r := s.recordings[id]; r != nil && r.analysis != nil {
			_, to := r.analysis.Extent()
			ends = append(ends, to)
			if !r.ended {
				reading = append(reading, to)
			}
		}
	}
	switch {
	case len(reading) > 0:
		return slices.Min(reading)
	case len(ends) > 0:
		return slices.Max(ends)
	}
	return 0
}

// sendMore sends a reply that is not the last. Its value must be one that JSON can hold.
func (j *job) sendMore(value any) {
	body, _ := json.Marshal(value)
	j.send(Reply{Body: body, More: true})
}

var errClosed = errors.New("the recording is closed")

// find returns the call's nth recording. The caller holds the lock.
func (j *job) find(n int) (*recording, error) {
	if n < len(j.Recordings) {
		if r := j.recordings[j.Recordings[n]]; r != nil && r.analysis != nil {
			return r, nil
		}
	}
	return nil, errClosed
}

// get returns the call's nth recording, which may be a trace and so have no analysis.
func (j *job) get(n int) (*recording, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if n < len(j.Recordings) && j.recordings[j.Recordings[n]] != nil {
		return j.recordings[j.Recordings[n]], nil
	}
	return nil, errClosed
}

func (j *job) locked(f func() error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return f()
}

// Close forgets a recording, and stops reading it.
var Close = Method[struct{}, struct{}]{"close"}

func (j *job) close(_ struct{}) (struct{}, error) {
	return struct{}{}, j.locked(func() error {
		for _, id := range j.Recordings {
			if r := j.recordings[id]; r != nil {
				r.cancel()
			}
			delete(j.recordings, id)
		}
		j.forgetRuns(j.Recordings)
		return nil
	})
}

// pacer lets a long loop share the worker's one thread with messages and timers.
type pacer struct {
	ctx   context.Context
	next  time.Time
	steps int // the events of steps that paceAfter has seen
}

func (p *pacer) pace() error {
	const slice = 80 * time.Millisecond
	if now := time.Now(); now.After(p.next) {
		if !p.next.IsZero() {
			time.Sleep(time.Millisecond)
		}
		p.next = now.Add(slice)
		return p.ctx.Err()
	}
	return nil
}

// paceAfter is pace for a loop over events. In a browser, reading the clock takes as long as folding a usual step, so
// it is read for only some of those.
func (p *pacer) paceAfter(e *event.Event) error {
	const stepsBetween = 32
	switch e.Payload.(type) {
	case *event.Schedule, *event.Complete:
		if p.steps++; p.steps%stepsBetween != 0 {
			return nil
		}
	}
	return p.pace()
}

// yielded paces a loop that ends by its own context, and reports whether a slice of time has just passed.
func (p *pacer) yielded() bool {
	before := p.next
	return p.pace() == nil && p.next != before
}
