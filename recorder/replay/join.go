package replay

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/kvreel/kvreel/recorder/event"
)

// match is the engine's side of one of the driver's requests.
type match struct {
	handle
	engineID string
	cached   *int         // tokens reused at its first admission
	held     *event.Event // the client's event, while the tap has yet to report the request
}

type handle struct{ rank, req int }

// joiner ties the driver's requests to those that a tap reports. Either side may come first.
type joiner struct {
	write func(rank int, e *event.Event)

	mu      sync.Mutex
	matches map[string]*match // by the driver's id
	queued  map[handle]*match // those that have yet to be admitted
}

func newJoiner(write func(int, *event.Event)) *joiner {
	return &joiner{write: write, matches: map[string]*match{}, queued: map[handle]*match{}}
}

// expect announces a request that is about to be sent.
func (j *joiner) expect(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.matches[id] = &match{}
}

// clientIDs returns the ids from which vLLM could have made this one: cmpl-ID-0 or chatcmpl-ID,
// to which newer versions add a hyphen and 8 random characters.
func clientIDs(engineID string) (ids []string) {
	forms := []string{engineID}
	if cut := len(engineID) - 9; cut > 0 && engineID[cut] == '-' {
		forms = append(forms, engineID[:cut])
	}
	for _, form := range forms {
		if id, isChat := strings.CutPrefix(form, "chatcmpl-"); isChat {
			ids = append(ids, id)
		} else if id, isText := strings.CutPrefix(form, "cmpl-"); isText && strings.HasSuffix(id, "-0") {
			ids = append(ids, id[:len(id)-2])
		}
	}
	return ids
}

// see takes an event that the tap has written.
func (j *joiner) see(rank int, e *event.Event) {
	switch p := e.Payload.(type) {
	case *event.Request:
		j.arrive(rank, p)
	case *event.Schedule:
		for i := range p.Ops {
			if op := &p.Ops[i]; op.Kind == event.OpAdmit {
				j.admit(handle{rank, op.Req}, op.Tokens+op.Loaded)
			}
		}
	}
}

func (j *joiner) arrive(rank int, r *event.Request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, id := range clientIDs(r.ID) {
		if m := j.matches[id]; m != nil && m.req == 0 {
			m.handle, m.engineID = handle{rank, r.Req}, strings.Clone(r.ID)
			j.queued[m.handle] = m
			j.release(m)
			return
		}
	}
}

func (j *joiner) admit(h handle, cached int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if m := j.queued[h]; m != nil {
		m.cached = &cached
		delete(j.queued, h)
	}
}

// add takes the client's event for an expected request. Unless the server refused the request,
// the event is held until the tap has reported it.
func (j *joiner) add(e *event.Event, refused bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	m := j.matches[e.Payload.(*event.Client).ID]
	if m.held = e; m.req != 0 || refused {
		j.release(m)
	}
}

func (j *joiner) release(m *match) {
	if m.held != nil {
		m.held.Payload.(*event.Client).Req = m.req
		j.write(m.rank, m.held)
		m.held = nil
	}
}

// flush writes the events of requests that the tap never reported.
func (j *joiner) flush() {
	j.mu.Lock()
	defer j.mu.Unlock()
	var left []*match
	for _, m := range j.matches {
		if m.held != nil {
			left = append(left, m)
		}
	}
	slices.SortFunc(left, func(a, b *match) int { return cmp.Compare(a.held.Time, b.held.Time) })
	for _, m := range left {
		j.release(m)
	}
}

// find returns what the tap saw of a request; its req is 0 if that is nothing.
func (j *joiner) find(id string) match {
	j.mu.Lock()
	defer j.mu.Unlock()
	if m := j.matches[id]; m != nil {
		return *m
	}
	return match{}
}
